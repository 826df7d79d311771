"""The filter stage: the rules that an ad must pass, whichever strategy proposed it.

A filter is a function `refusal(ad, visit)` in a file of this package. It returns None to keep the
ad, or the name of the rule that drops it, which `explain=true` shows.
"""

from collections.abc import Callable
from importlib import import_module

from adtarget.decision.visit import Visit
from adtarget.domain.ads import Ad

# The files, in the order in which they are tried.
_FILES = (
    "excluded",
    "duplicate",
    "video",
    "industry",
    "size",
    "schedule",
    "merchant",
    "credit",
    "floor",
    "campaign",
    "place",
    "degraded",
    "daily_cap",
    "budget",
    "bought",
    "slot",
)
_FILTERS: list[Callable[[Ad, Visit], str | None]] = [
    import_module(f"{__name__}.{file}").refusal for file in _FILES
]


def first_refusal(ad: Ad, visit: Visit) -> str | None:
    for refusal in _FILTERS:
        if rule := refusal(ad, visit):
            return rule
    return None
