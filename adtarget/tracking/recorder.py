"""Records events: the ledger first, and then what derives from it.

A duplicate runs the later steps too, which is how a retry finishes a half-done write.
"""

from collections.abc import Sequence

from adtarget.domain.events import Event
from adtarget.privacy.veil import Veil
from adtarget.sketches.collector import Collector
from adtarget.store.base import Store
from adtarget.tables.ledger import Ledger, Stored
from adtarget.tracking.arrivals import Arrival, Reception
from adtarget.tracking.billing import Biller
from adtarget.tracking.histories import Histories


class Recorder:
    def __init__(
        self,
        store: Store,
        ledger: Ledger,
        reception: Reception,
        veil: Veil,
        histories: Histories,
        biller: Biller,
        live: Collector,
    ) -> None:
        self._store = store
        self._ledger = ledger
        self._reception = reception
        self._veil = veil
        self._histories = histories
        self._biller = biller
        self._live = live

    def record(self, events: Sequence[Event]) -> list[Stored]:
        """Record events as they happen."""
        return self.admit([self._reception.receive(event) for event in events])

    def admit(self, arrivals: Sequence[Arrival]) -> list[Stored]:
        self._ledger.mark_days(arrival.event.time for arrival in arrivals)
        with self._store.grouped():
            stored = self._store.each(self._append, arrivals)
            self._histories.remember(stored)
            self._histories.count_impressions(stored)
            # In order, so that of two clicks in a batch it is the later that is the repeat.
            stored = [self._biller.bill(*pair) for pair in zip(arrivals, stored, strict=True)]
        self._live.note(stored)
        return stored

    def replay(self, events: Sequence[Event]) -> list[Stored]:
        """Record events from a file, which bills no one."""
        events = [self._reception.prepare(event) for event in events]
        self._ledger.mark_days(event.time for event in events)
        with self._store.grouped():
            stored = self._ledger.append_history(events, self._veil.event)
            self._histories.remember(stored)
        self._live.note(stored)
        self._live.save()
        return stored

    def _append(self, arrival: Arrival) -> Stored:
        return self._ledger.append_live(arrival.event, self._veil.event)
