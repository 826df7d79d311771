"""The API's fields and their values in plain words, for pages that show a record as it was."""

import re
from typing import Any

from adtarget.web.console.filters import formatted
from adtarget.web.console.pages import routes
from adtarget.web.console.wording import plain

_LABELS = {
    "title": "Headline",
    "url": "Landing page",
    "html": "HTML",
    "ipArea": "Area",
    "ipCountry": "Country",
    "userId": "Last signed in as",
}
_PRICES = ("adMoney", "price", "budget", "dailyBudget", "monthlyBudget", "minCpc", "minCpm")
_KINDS = dict.fromkeys(_PRICES, "price") | dict.fromkeys(("start", "end", "created"), "time")


@routes.app_template_filter()
def field_label(name: str) -> str:
    """Any other name is split at its capitals: `ageGroup` is "Age group"."""
    return _LABELS.get(name) or re.sub(r"(?<=[a-z])(?=[A-Z])", " ", plain(name)).capitalize()


@routes.app_template_filter()
def field_value(value: Any, name: str = "") -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        return " ".join(f"{key}: {field_value(inner)}" for key, inner in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(field_value, value))
    return formatted(value, _KINDS.get(name, "text"))
