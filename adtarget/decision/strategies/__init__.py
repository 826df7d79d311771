"""The source stage: strategies propose ads, best first. Each has a file in this package."""

from pkgutil import resolve_name
from random import Random

from adtarget.catalogue.search import Search
from adtarget.decision.strategies.base import Strategy
from adtarget.domain.settings import Settings
from adtarget.visitors.erasure_filter import ErasureFilter

# Each is a file, and the class in it.
_CLASSES = (
    "industry:SameIndustry",
    "popular:Popular",
    "next:Next",
    "related:Related",
    "bought_with:BoughtWith",
    "interests:Interests",
    "neighbours:Neighbours",
    "ratings:Ratings",
    "friends:Friends",
    "text:Text",
    "attributes:Attributes",
    "best:Best",
)


def all_strategies(
    settings: Settings, search: Search, erasures: ErasureFilter, random: Random
) -> dict[str, Strategy]:
    by_name: dict[str, Strategy] = {}
    for path in _CLASSES:
        strategy = resolve_name(f"{__name__}.{path}")(settings, search, erasures, random, by_name)
        by_name[strategy.name] = strategy
    return by_name
