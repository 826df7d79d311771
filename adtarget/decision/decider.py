"""A decision: read the visitor, and then run four stages: source, filter, score and select."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple, Protocol

from adtarget.billing.spending import Spending
from adtarget.catalogue.index import Catalogue
from adtarget.decision.experiment import arm_of
from adtarget.decision.filters import first_refusal
from adtarget.decision.scoring import by_score
from adtarget.decision.selection import EXPLAINED, select
from adtarget.decision.snapshots.snapshot import Snapshot
from adtarget.decision.strategies.base import Candidate, Strategy
from adtarget.decision.strategies.fallback import most_profitable
from adtarget.decision.visit import AdRequest, Visit
from adtarget.domain import times
from adtarget.domain.errors import Invalid
from adtarget.domain.history import History
from adtarget.domain.places import Place
from adtarget.domain.records import NewerRecord
from adtarget.domain.settings import Settings
from adtarget.domain.visitors import user_key
from adtarget.storage.stores.base import StoreUnavailable

_READ_SECONDS = 0.2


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
        """Gather what is known of the visitor. This is a decision's only read of the store."""
        now = self.clock.now()
        visit = Visit(
            request,
            now,
            self.current.snapshot,
            self.clock.day(now),
            self.locate,
            self.spending.account_of,
        )
        if not visit.is_known:
            return visit
        address, user = request.ip, request.user_id and user_key(request.user_id)
        if self.settings.experiment and not request.strategy:
            visit.arm = arm_of(user or address or "", self.settings.experiment)
        try:
            histories = self.users.get([key for key in (address, user) if key], _READ_SECONDS)
        except (StoreUnavailable, NewerRecord):
            visit.degraded = True
            return visit
        visit.address, visit.user = histories.get(address or ""), histories.get(user or "")
        visit.shared = visit.address is not None and visit.address.is_shared(
            self.settings.shared_users
        )
        if days := self.settings.interest_days:
            visit.since = visit.now - int(days * times.DAY)
        if self.settings.bought_days:
            visit.bought_since = visit.now - self.settings.bought_days * times.DAY
        visit.find_last_click(self.catalogue)
        return visit

    def choose(self, visit: Visit) -> Decision:
        request = visit.request
        strategy = self.strategy(request.strategy or visit.arm or self.settings.strategy)
        visit.strategy = strategy.name
        dropped: dict[str, str] = {}
        ads = []
        if not visit.degraded:
            ads = self._run_stages(strategy.propose(visit, self.catalogue), visit, dropped)
        if not ads and request.fallback:
            ads = self._run_stages(most_profitable(visit, self.catalogue), visit, dropped)
        return Decision(visit, ads[request.offset :], dropped)

    def strategy(self, name: str, asked_by: str = "strategy") -> Strategy:
        if name not in self.strategies:
            raise Invalid(asked_by, f"must be one of {', '.join(self.strategies)}", name)
        return self.strategies[name]

    def _run_stages(
        self, source: Iterator[Candidate], visit: Visit, dropped: dict[str, str]
    ) -> list[Candidate]:
        eligible = _filtered(source, visit, dropped)
        ranked = by_score(eligible, visit, self.random)
        return select(ranked, visit)


def _filtered(
    source: Iterator[Candidate], visit: Visit, dropped: dict[str, str]
) -> Iterator[Candidate]:
    for candidate in source:
        if not (rule := first_refusal(candidate.ad, visit)):
            yield candidate
        elif visit.request.explain and len(dropped) < EXPLAINED:
            dropped[candidate.ad.id] = rule
