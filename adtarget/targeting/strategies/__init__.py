"""The strategies, one to a file."""

from adtarget.targeting.strategies.base import Strategy
from adtarget.targeting.strategies.industry import SameIndustry


def all_strategies() -> dict[str, Strategy]:
    return {strategy.name: strategy for strategy in (SameIndustry(),)}
