"""Read the visitor, let a strategy propose, drop what is not eligible, and cut to the limit."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from heapq import nsmallest
from itertools import islice
from random import Random
from typing import NamedTuple, Protocol

from adtarget.catalogue.index import Catalogue
from adtarget.catalogue.spending import Spending
from adtarget.domain import times
from adtarget.domain.errors import Invalid
from adtarget.domain.history import History
from adtarget.domain.places import Place
from adtarget.domain.visitors import user_key
from adtarget.settings import Settings
from adtarget.snapshots.snapshot import Snapshot
from adtarget.store.base import StoreAway
from adtarget.targeting.eligibility import Eligibility
from adtarget.targeting.experiment import arm_of
from adtarget.targeting.strategies.base import Candidate, Strategy
from adtarget.targeting.strategies.fallback import Fallback
from adtarget.targeting.visit import Ask, Visit

_READ_SECONDS = 0.2
_ROTATED = 10_000
_EXPLAINED = 1000
_FALLBACK = Fallback()


class Visitors(Protocol):
    def get(self, keys: Collection[str], timeout: float | None) -> Mapping[str, History]: ...


class HasSnapshot(Protocol):
    snapshot: Snapshot | None


class Decision(NamedTuple):
    visit: Visit
    ads: list[Candidate]
    dropped: dict[str, str]
    """Under `explain`, the rule that dropped each ad."""


@dataclass(frozen=True, slots=True)
class Decider:
    users: Visitors
    catalogue: Catalogue
    spending: Spending
    strategies: Mapping[str, Strategy]
    holder: HasSnapshot
    locate: Callable[[str], Place]
    settings: Settings
    clock: times.Clock
    random: Random = field(default_factory=Random)

    def __post_init__(self) -> None:
        self.strategy(self.settings.strategy, "ADTARGET_STRATEGY")
        for name, _ in self.settings.experiment:
            self.strategy(name, "ADTARGET_EXPERIMENT")

    def decide(self, ask: Ask) -> Decision:
        return self.choose(self.visit(ask))

    def visit(self, ask: Ask) -> Visit:
        """The one read of the store."""
        visit = Visit(ask, self.clock.now(), self.holder.snapshot, locate=self.locate)
        if not visit.is_known:
            return visit
        address, user = ask.ip, ask.user_id and user_key(ask.user_id)
        if self.settings.experiment and not ask.strategy:
            visit.arm = arm_of(user or address or "", self.settings.experiment)
        try:
            histories = self.users.get([key for key in (address, user) if key], _READ_SECONDS)
        except StoreAway:
            visit.degraded = True
            return visit
        visit.address, visit.user = histories.get(address or ""), histories.get(user or "")
        visit.shared = visit.address is not None and visit.address.is_shared(self.settings.crowd)
        if days := self.settings.interest_days:
            visit.since = visit.now - int(days * times.DAY)
        visit.find_last_click(self.catalogue)
        return visit

    def choose(self, visit: Visit) -> Decision:
        ask = visit.ask
        strategy = self.strategy(ask.strategy or visit.arm or self.settings.strategy)
        rules = Eligibility(visit, self.spending, self.clock)
        dropped: dict[str, str] = {}
        ads = [] if visit.degraded else self._best(strategy, visit, rules, dropped)
        if not ads and ask.fallback:
            ads = self._best(_FALLBACK, visit, rules, dropped)
        return Decision(visit, ads[ask.offset :], dropped)

    def strategy(self, name: str, asked_by: str = "strategy") -> Strategy:
        if name not in self.strategies:
            raise Invalid(asked_by, f"must be one of {', '.join(self.strategies)}", name)
        return self.strategies[name]

    def _best(
        self, strategy: Strategy, visit: Visit, rules: Eligibility, dropped: dict[str, str]
    ) -> list[Candidate]:
        ask = visit.ask

        def eligible() -> Iterator[Candidate]:
            for candidate in strategy.propose(visit, self.catalogue):
                if not (rule := rules.refusal(candidate.ad)):
                    yield candidate
                elif ask.explain and len(dropped) < _EXPLAINED:
                    dropped[candidate.ad.id] = rule

        wanted = ask.offset + ask.limit
        if ask.rotate:
            return nsmallest(wanted, islice(eligible(), _ROTATED), key=self._draw)
        return list(islice(eligible(), wanted + _EXPLAINED * ask.explain))[:wanted]

    def _draw(self, candidate: Candidate) -> float:
        """The smallest of these make a weighted sample without replacement."""
        weight = float(candidate.ad.money) if candidate.score is None else candidate.score
        return self.random.expovariate(max(weight, 1e-9))
