"""The strategies, one to a file."""

from adtarget.targeting.strategies.base import Strategy
from adtarget.targeting.strategies.bought_with import BoughtWith
from adtarget.targeting.strategies.industry import SameIndustry
from adtarget.targeting.strategies.related import Related


def all_strategies() -> dict[str, Strategy]:
    return {strategy.name: strategy for strategy in (SameIndustry(), Related(), BoughtWith())}
