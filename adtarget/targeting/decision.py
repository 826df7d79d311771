"""Read the visitor, let a strategy propose, drop what is not eligible, and cut to the limit."""

from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple

from adtarget.catalogue.index import Catalogue
from adtarget.domain import times
from adtarget.domain.errors import Invalid
from adtarget.domain.visitors import user_key
from adtarget.settings import Settings
from adtarget.store.base import StoreAway
from adtarget.tables.users import Users
from adtarget.targeting.strategies.base import Candidate, Strategy
from adtarget.targeting.strategies.fallback import Fallback
from adtarget.targeting.visit import Ask, LastClick, Visit

_READ_SECONDS = 0.2


class Decision(NamedTuple):
    ads: list[Candidate]
    last_click: LastClick | None
    degraded: bool


class Decider:
    def __init__(
        self,
        users: Users,
        catalogue: Catalogue,
        strategies: Mapping[str, Strategy],
        settings: Settings,
        clock: times.Clock,
    ) -> None:
        self._users = users
        self._catalogue = catalogue
        self._strategies = strategies
        self._settings = settings
        self._clock = clock
        self._strategy(settings.strategy, "ADTARGET_STRATEGY")

    def decide(self, ask: Ask) -> Decision:
        strategy = self._strategy(ask.strategy or self._settings.strategy, "strategy")
        visit = Visit(ask, self._clock.now())
        try:
            self._read_visitor(visit)
            degraded = False
        except StoreAway:
            degraded = True
        ads = self._eligible(strategy, visit)
        if not ads and ask.fallback:
            ads = self._eligible(Fallback(), visit)
        return Decision(ads[ask.offset :], visit.last_click, degraded)

    def _strategy(self, name: str, asked_by: str) -> Strategy:
        if name not in self._strategies:
            raise Invalid(asked_by, f"must be one of {', '.join(self._strategies)}", name)
        return self._strategies[name]

    def _read_visitor(self, visit: Visit) -> None:
        address, user = visit.ask.ip, visit.ask.user_id and user_key(visit.ask.user_id)
        histories = self._users.get([key for key in (address, user) if key], _READ_SECONDS)
        visit.address, visit.user = histories.get(address or ""), histories.get(user or "")
        if days := self._settings.interest_days:
            visit.since = visit.now - int(days * times.DAY)
        visit.find_last_click(self._catalogue)

    def _eligible(self, strategy: Strategy, visit: Visit) -> list[Candidate]:
        ask = visit.ask
        proposed = strategy.propose(visit, self._catalogue)
        eligible = (
            candidate
            for candidate in proposed
            if candidate.ad.id not in ask.excluded and candidate.ad.status != "paused"
        )
        return list(islice(eligible, ask.offset + ask.limit))
