"""The base of the console's forms. The `input` macro in `macros.html` renders their fields."""

from typing import Any

from flask_wtf import FlaskForm
from werkzeug import Response
from wtforms import StringField
from wtforms.validators import InputRequired

from adtarget.domain.errors import Invalid
from adtarget.domain.fields import Field
from adtarget.web.console.pages import render_page


class Form(FlaskForm):
    class Meta:
        csrf = False  # The token is checked in session.py, before any view runs.

    def add_error(self, error: Invalid) -> None:
        """Show an error from the domain's own validation on the field that it names."""
        self[error.field].errors = [error.reason]

    def render(self, template: str, status: int = 200, **values: Any) -> Response:
        """The form's page. If a field has an error, the page names it and has status 422."""
        if invalid := next((field for field in self if field.errors), None):
            status, values["problem"] = 422, f"{invalid.label.text} {invalid.errors[0]}."
        return render_page(template, status, form=self, **values)


def text_input(field: Field, label: str, required: bool = False) -> StringField:
    """An input for one of the domain's fields, with the field's API description as its hint."""
    hint = field.about.replace("`", "")
    if field.json_type == "array":
        hint += " Separate with commas."
    return StringField(label, [InputRequired("is required")] if required else [], description=hint)
