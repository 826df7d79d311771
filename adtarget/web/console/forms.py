"""Forms in sections, which keep what was typed. The macros `form` and `input` draw them.

KeyForm = form_of(Section("New key", name=Text("Name", required=True)))

form = KeyForm()
if request.method == "POST":
    with form.catching():
        create(**form.values())
        return redirect_to("keys")
return form.render("keys")
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from flask_wtf import FlaskForm
from werkzeug import Response

from adtarget.domain.errors import Invalid
from adtarget.domain.fields import Field
from adtarget.web.console.inputs import Names, Text
from adtarget.web.console.pages import render_page
from adtarget.web.console.wording import plain
from adtarget.web.errors import status_of


class Section:
    def __init__(self, title: str, about: str = "", folded: bool = False, /, **inputs: Any) -> None:
        """A `folded` one starts closed, unless one of its inputs is filled in."""
        self.title = title
        self.about = about
        self.folded = folded
        self.inputs = inputs


class Form(FlaskForm):
    """Give `data`, as the API would answer, to fill it in. A POST fills it with what was sent."""

    class Meta:
        csrf = False  # The token is checked in session.py, before any view runs.

    sections: Sequence[Section] = ()
    problem: str | None = None
    status_code = 200

    def inputs_of(self, section: Section) -> list[Text]:
        return [self[name] for name in section.inputs if name in self]

    def values(self, names: Iterable[str] | None = None) -> dict[str, Any]:
        """As the API takes them. Every input that cannot be read is marked before this raises."""
        read, errors = {}, []
        for name in [one.name for one in self if not one.locked] if names is None else names:
            try:
                read[name] = self[name].value()
            except ValueError as error:
                self[name].errors = [str(error)]
                errors.append(Invalid(name, str(error)))
        if errors:
            raise errors[0]
        return read

    def lock(self, reasons: Mapping[str, str]) -> None:
        for name in reasons.keys() & self.data.keys():
            self[name].locked = reasons[name]
            self[name].data = self[name].text_of(self[name].object_data)

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Show a refusal from the block on the input that it names."""
        try:
            yield
        except Invalid as error:
            self.add_error(error)

    def add_error(self, error: Invalid) -> None:
        self.status_code, self.problem = status_of(error), plain(str(error))
        if (name := error.field.partition(".")[0]) in self:
            self[name].errors = [error.reason]
            self.problem = f"{self[name].label.text} {plain(error.reason)}"

    def refuse(self, problem: str, status: int = 409) -> None:
        self.problem, self.status_code = problem, status

    def render(self, template: str, status: int | None = None, /, **values: Any) -> Response:
        values = {"form": self, "problem": self.problem} | values
        return render_page(template, status or self.status_code, **values)


def form_of(*sections: Section, fields: Mapping[str, Field] | None = None) -> type[Form]:
    """Each of the domain's `fields` that no section names gets a plain input in a last one."""
    inputs = {name: one for section in sections for name, one in section.inputs.items()}
    others = {
        name: (Names if field.json_type == "array" else Text)(
            field.attribute.replace("_", " ").capitalize(), field.about.replace("`", "")
        )
        for name, field in (fields or {}).items()
        if name not in inputs
    }
    if others:
        sections = (*sections, Section("More", "", True, **others))
    return type("SectionedForm", (Form,), {"sections": sections, **inputs, **others})
