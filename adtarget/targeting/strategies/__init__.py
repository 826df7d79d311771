"""The strategies, one to a file."""

from random import Random

from adtarget.catalogue.search import Search
from adtarget.privacy.veil import Veil
from adtarget.settings import Settings
from adtarget.targeting.strategies.attributes import Attributes
from adtarget.targeting.strategies.base import Strategy
from adtarget.targeting.strategies.best import Best
from adtarget.targeting.strategies.bought_with import BoughtWith
from adtarget.targeting.strategies.friends import Friends
from adtarget.targeting.strategies.industry import SameIndustry
from adtarget.targeting.strategies.interests import Interests
from adtarget.targeting.strategies.neighbours import Neighbours
from adtarget.targeting.strategies.next import Next
from adtarget.targeting.strategies.popular import Popular
from adtarget.targeting.strategies.ratings import Ratings
from adtarget.targeting.strategies.related import Related
from adtarget.targeting.strategies.text import Text


def all_strategies(
    settings: Settings, search: Search, veil: Veil, random: Random
) -> dict[str, Strategy]:
    simple: list[Strategy] = [
        *(SameIndustry(), Popular(), Next(), Related(), BoughtWith(), Interests(), Neighbours()),
        Ratings(settings.rating_distance, settings.good_rating, veil),
        *(Friends(), Text(search), Attributes()),
    ]
    by_name = {strategy.name: strategy for strategy in simple}
    return by_name | {"best": Best(by_name, settings.profit_weight, settings.exploration, random)}
