"""Reads the query string of every route, and warns of whatever in it the route will not use.

Views find the parameters in `request.args`, spelled as they were declared. An empty one is absent.
"""

from collections.abc import Callable, Collection
from functools import wraps
from typing import Any, TypeVar, cast
from urllib.parse import parse_qs

from flask import current_app, g, request
from werkzeug.datastructures import ImmutableMultiDict

from adtarget.domain.errors import Invalid, shorten
from adtarget.domain.warnings import warn, warn_unknown

View = TypeVar("View", bound=Callable[..., Any])


def takes(
    *single: str, repeatable: Collection[str] = (), lenient: Collection[str] = ()
) -> Callable[[View], View]:
    """Declare a view's parameters. A view that declares none takes none.

    A bad value is ignored with a warning, and not refused, if the parameter is `lenient` or is sent
    in another letter case. Earlier releases ignored those, so programs may be sending them.
    """

    def declare(view: View) -> View:
        @wraps(view)
        def without_bad_lenient(**path: Any) -> Any:
            forgiven = {*lenient, *g.get("respelled", ())}
            while True:
                try:
                    return view(**path)
                except Invalid as error:
                    if error.field not in forgiven or request.method == "POST":
                        raise
                    warn(f"{error}, so it was ignored")
                    forgiven.remove(error.field)
                    kept = request.args.to_dict(flat=False)
                    del kept[error.field]
                    request.args = ImmutableMultiDict(kept)

        vars(without_bad_lenient).update(
            parameters={name.lower(): name for name in (*single, *repeatable)},
            repeatable=repeatable,
        )
        return cast(View, without_bad_lenient)

    return declare


def read() -> None:
    if not (request.query_string and request.endpoint):
        return
    view = current_app.view_functions[request.endpoint]
    declared: dict[str, str] = getattr(view, "parameters", {})
    sent = parse_qs(request.query_string.decode(errors="replace"), keep_blank_values=True)
    given: dict[str, list[str]] = {}
    for spelling, values in sent.items():
        if (name := declared.get(spelling.lower())) is None:
            warn_unknown("parameter", spelling, declared.values())
        elif filled := list(filter(None, values)):
            # The declared spelling comes first, so that it wins where one value is taken.
            others = given.get(name, [])
            given[name] = filled + others if spelling == name else others + filled
    for name, values in given.items():
        if len(set(values)) > 1 and name not in getattr(view, "repeatable", ()):
            warn(f'the parameter "{name}" takes one value, so only "{shorten(values[0])}" was used')
    g.respelled = {name for name in given if not any(sent.get(name, ()))}
    request.args = ImmutableMultiDict(given)
