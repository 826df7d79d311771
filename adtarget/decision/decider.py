"""Read the visitor, let a strategy propose, drop what is not eligible, and cut to the limit."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from heapq import nsmallest
from itertools import islice
from random import Random
from typing import NamedTuple, Protocol

from adtarget.billing.spending import Spending
from adtarget.catalogue.index import Catalogue
from adtarget.decision.eligibility import Eligibility
from adtarget.decision.experiment import arm_of
from adtarget.decision.snapshots.snapshot import Snapshot
from adtarget.decision.strategies.base import Candidate, Strategy
from adtarget.decision.strategies.fallback import Fallback
from adtarget.decision.visit import AdRequest, Visit
from adtarget.domain import times
from adtarget.domain.errors import Invalid
from adtarget.domain.history import History
from adtarget.domain.places import Place
from adtarget.domain.settings import Settings
from adtarget.domain.visitors import user_key
from adtarget.storage.stores.base import StoreUnavailable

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
    current: HasSnapshot
    locate: Callable[[str], Place]
    settings: Settings
    clock: times.Clock
    random: Random = field(default_factory=Random)

    def __post_init__(self) -> None:
        self.strategy(self.settings.strategy, "ADTARGET_STRATEGY")
        for name, _ in self.settings.experiment:
            self.strategy(name, "ADTARGET_EXPERIMENT")

    def decide(self, request: AdRequest) -> Decision:
        return self.choose(self.visit(request))

    def visit(self, request: AdRequest) -> Visit:
        """The one read of the store."""
        visit = Visit(request, self.clock.now(), self.current.snapshot, locate=self.locate)
        if not visit.is_known:
            return visit
        address, user = request.ip, request.user_id and user_key(request.user_id)
        if self.settings.experiment and not request.strategy:
            visit.arm = arm_of(user or address or "", self.settings.experiment)
        try:
            histories = self.users.get([key for key in (address, user) if key], _READ_SECONDS)
        except StoreUnavailable:
            visit.degraded = True
            return visit
        visit.address, visit.user = histories.get(address or ""), histories.get(user or "")
        visit.shared = visit.address is not None and visit.address.is_shared(
            self.settings.shared_users
        )
        if days := self.settings.interest_days:
            visit.since = visit.now - int(days * times.DAY)
        visit.find_last_click(self.catalogue)
        return visit

    def choose(self, visit: Visit) -> Decision:
        request = visit.request
        strategy = self.strategy(request.strategy or visit.arm or self.settings.strategy)
        rules = Eligibility(visit, self.spending, self.clock)
        dropped: dict[str, str] = {}
        ads = [] if visit.degraded else self._best(strategy, visit, rules, dropped)
        if not ads and request.fallback:
            ads = self._best(_FALLBACK, visit, rules, dropped)
        return Decision(visit, ads[request.offset :], dropped)

    def strategy(self, name: str, asked_by: str = "strategy") -> Strategy:
        if name not in self.strategies:
            raise Invalid(asked_by, f"must be one of {', '.join(self.strategies)}", name)
        return self.strategies[name]

    def _best(
        self, strategy: Strategy, visit: Visit, rules: Eligibility, dropped: dict[str, str]
    ) -> list[Candidate]:
        request = visit.request

        def eligible() -> Iterator[Candidate]:
            for candidate in strategy.propose(visit, self.catalogue):
                if not (rule := rules.refusal(candidate.ad)):
                    yield candidate
                elif request.explain and len(dropped) < _EXPLAINED:
                    dropped[candidate.ad.id] = rule

        wanted = request.offset + request.limit
        if request.rotate:
            return nsmallest(wanted, islice(eligible(), _ROTATED), key=self._draw)
        return list(islice(eligible(), wanted + _EXPLAINED * request.explain))[:wanted]

    def _draw(self, candidate: Candidate) -> float:
        """The smallest of these make a weighted sample without replacement."""
        weight = float(candidate.ad.money) if candidate.score is None else candidate.score
        return self.random.expovariate(max(weight, 1e-9))
