"""Records events: the ledger first, and then what derives from it.

A duplicate runs the later steps too, which is how a retry finishes a half-done write.
"""

from collections.abc import Sequence

from adtarget.domain.events import Event
from adtarget.store.base import Store
from adtarget.tables.ledger import Ledger, Stored
from adtarget.tracking.geoip import Locator
from adtarget.tracking.histories import Histories


class Recorder:
    def __init__(
        self, store: Store, ledger: Ledger, histories: Histories, locator: Locator
    ) -> None:
        self._store = store
        self._ledger = ledger
        self._histories = histories
        self._locator = locator

    def record(self, events: Sequence[Event]) -> list[Stored]:
        """Record events as they happen."""
        events = [self._locator.placed(event) for event in events]
        with self._store.grouped():
            stored = self._store.each(self._ledger.append_live, events)
            self._histories.remember(stored)
        return stored

    def replay(self, events: Sequence[Event]) -> list[Stored]:
        """Record events from a file."""
        events = [self._locator.placed(event) for event in events]
        with self._store.grouped():
            stored = self._ledger.append_history(events)
            self._histories.remember(stored)
        return stored
