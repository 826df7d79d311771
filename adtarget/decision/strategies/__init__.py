"""The strategies, one to a file."""

from random import Random

from adtarget.catalogue.search import Search
from adtarget.decision.strategies.attributes import Attributes
from adtarget.decision.strategies.base import Strategy
from adtarget.decision.strategies.best import Best
from adtarget.decision.strategies.bought_with import BoughtWith
from adtarget.decision.strategies.friends import Friends
from adtarget.decision.strategies.industry import SameIndustry
from adtarget.decision.strategies.interests import Interests
from adtarget.decision.strategies.neighbours import Neighbours
from adtarget.decision.strategies.next import Next
from adtarget.decision.strategies.popular import Popular
from adtarget.decision.strategies.ratings import Ratings
from adtarget.decision.strategies.related import Related
from adtarget.decision.strategies.text import Text
from adtarget.domain.settings import Settings
from adtarget.visitors.erasure_filter import ErasureFilter


def all_strategies(
    settings: Settings, search: Search, erasures: ErasureFilter, random: Random
) -> dict[str, Strategy]:
    simple: list[Strategy] = [
        *(SameIndustry(), Popular(), Next(), Related(), BoughtWith(), Interests(), Neighbours()),
        Ratings(settings.rating_distance, settings.good_rating, erasures),
        *(Friends(), Text(search), Attributes()),
    ]
    by_name = {strategy.name: strategy for strategy in simple}
    return by_name | {"best": Best(by_name, settings.profit_weight, settings.exploration, random)}
