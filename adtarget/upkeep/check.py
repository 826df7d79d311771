"""Compares the derived rows with the ledger, and mends them."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from adtarget.domain import times
from adtarget.tables.ledger import Ledger, Stored
from adtarget.tables.users import Users
from adtarget.tracking.histories import Histories

_BATCH = 20_000
_IN_FLIGHT = 10 * times.SECOND


@dataclass(slots=True)
class Findings:
    events: int = 0
    visitors: int = 0
    typed: int = 0
    """Rows whose latest click was typed in the shell. The ledger lacks it, and it is kept."""
    wrong_rows: set[str] = field(default_factory=set)

    @property
    def clean(self) -> bool:
        return not self.wrong_rows


class Checker:
    def __init__(
        self, ledger: Ledger, users: Users, histories: Histories, clock: times.Clock
    ) -> None:
        self._ledger = ledger
        self._users = users
        self._histories = histories
        self._clock = clock

    def check(self, repair: bool) -> Findings:
        findings = Findings()
        events = self._ledger.scan()
        while batch := list(islice(events, _BATCH)):
            findings.events += len(batch)
            findings.wrong_rows |= self._check_rows(batch, repair)
        for _, history in self._users.scan():
            findings.visitors += 1
            findings.typed += history.is_typed
        return findings

    def _check_rows(self, batch: Sequence[Stored], repair: bool) -> set[str]:
        """A row is right if merging its events into it would change nothing."""
        keys, change = self._histories.additions(batch)
        wrong = self._users.would_change(keys, change)
        if wrong and any(self._clock.now() - stored.arrived < _IN_FLIGHT for stored in batch):
            # An event may be between the ledger and its row.
            time.sleep(0.5)
            wrong = self._users.would_change(wrong, change)
        if repair:
            self._users.change(wrong, change)
        return wrong
