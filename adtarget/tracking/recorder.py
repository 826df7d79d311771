"""Records events: the ledger first, and then what derives from it.

A duplicate runs the later steps too, which is how a retry finishes a half-done write.
"""

from collections.abc import Sequence

from adtarget.billing.biller import Biller
from adtarget.domain.events import Event, IncomingEvent
from adtarget.storage.stores.base import Store
from adtarget.storage.tables.ledger import Ledger, StoredEvent
from adtarget.tracking.enricher import EventEnricher
from adtarget.tracking.sketches.collector import SketchCollector
from adtarget.visitors.erasure_filter import ErasureFilter
from adtarget.visitors.histories import HistoryWriter


class Recorder:
    def __init__(
        self,
        store: Store,
        ledger: Ledger,
        enricher: EventEnricher,
        erasures: ErasureFilter,
        histories: HistoryWriter,
        biller: Biller,
        collector: SketchCollector,
    ) -> None:
        self._store = store
        self._ledger = ledger
        self._enricher = enricher
        self._erasures = erasures
        self._histories = histories
        self._biller = biller
        self._collector = collector

    def record(self, events: Sequence[Event]) -> list[StoredEvent]:
        """Record events as they happen."""
        return self.record_enriched([self._enricher.receive(event) for event in events])

    def record_enriched(self, batch: Sequence[IncomingEvent]) -> list[StoredEvent]:
        self._ledger.mark_days(incoming.event.time for incoming in batch)
        with self._store.grouped():
            stored = self._store.each(self._append, batch)
            self._histories.remember(stored)
            self._histories.count_impressions(stored)
            # In order, so that of two clicks in a batch it is the later that is the repeat.
            stored = [self._biller.bill(*pair) for pair in zip(batch, stored, strict=True)]
        self._collector.note(stored)
        return stored

    def replay(self, events: Sequence[Event]) -> list[StoredEvent]:
        """Record events from a file, which bills no one."""
        events = [self._enricher.prepare(event) for event in events]
        self._ledger.mark_days(event.time for event in events)
        with self._store.grouped():
            stored = self._ledger.append_from_file(events, self._erasures.event)
            self._histories.remember(stored)
        self._collector.note(stored)
        self._collector.save()
        return stored

    def _append(self, incoming: IncomingEvent) -> StoredEvent:
        return self._ledger.append_live(incoming.event, self._erasures.event)
