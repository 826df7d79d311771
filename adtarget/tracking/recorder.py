"""Records events: the ledger first, and then what derives from it.

A duplicate runs the later steps too, which is how a retry finishes a half-done write.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from secrets import token_hex

from adtarget.billing.biller import Biller
from adtarget.catalogue.index import Catalogue
from adtarget.domain.billing import Deal
from adtarget.domain.errors import Problem
from adtarget.domain.events import Event, IncomingEvent
from adtarget.domain.stored_event import StoredEvent
from adtarget.domain.times import Clock
from adtarget.storage.stores.base import Store
from adtarget.storage.tables.ledger import Entry, Ledger
from adtarget.storage.tables.sweep_marks import SweepMarks
from adtarget.tracking.conversions.attributor import Attributor
from adtarget.tracking.enricher import EventEnricher
from adtarget.tracking.sketches.collector import SketchCollector
from adtarget.visitors.erasure_filter import ErasureFilter
from adtarget.visitors.histories import HistoryWriter

_WITH_A_DEAL = ("click", "impression", "purchase")


@dataclass(frozen=True, slots=True)
class Recorder:
    store: Store
    ledger: Ledger
    marks: SweepMarks
    catalogue: Catalogue
    enricher: EventEnricher
    erasures: ErasureFilter
    histories: HistoryWriter
    biller: Biller
    attributor: Attributor
    collector: SketchCollector
    clock: Clock

    def record(self, events: Sequence[Event]) -> list[StoredEvent]:
        """Record events as they happen."""
        return self.record_enriched([self.enricher.receive(event) for event in events])

    def record_enriched(self, batch: Sequence[IncomingEvent]) -> list[StoredEvent]:
        return self._record(batch, self._append_each)

    def record_pixels(self, batch: Sequence[IncomingEvent]) -> list[StoredEvent]:
        """Many in a few calls, for events whose sender is not told which of them were new."""
        return self._record(batch, partial(self.ledger.append_together, redact=self.erasures.event))

    def _record(
        self, batch: Sequence[IncomingEvent], append: Callable[[list[Entry]], list[StoredEvent]]
    ) -> list[StoredEvent]:
        todays = self._todays_deals([one.event for one in batch if not one.deal])
        entries = [Entry(i.event, i.deal or _deal_of(i.event, todays), token_hex(4)) for i in batch]
        self.ledger.marks.mark(one.event.time for one in batch)
        self.marks.mark(one.event.time for one in batch)

        def store() -> list[StoredEvent]:
            stored = append(entries)
            # A retry finds its event at the time of the first try.
            self.ledger.marks.mark(one.event.time for one in stored if not one.new)
            self.histories.remember(stored)
            self.histories.count_impressions(stored)
            stored = self.biller.bill_all(batch, stored)
            self.attributor.attribute(stored)
            return stored

        try:
            stored = self.store.shared(store)
        except Problem:
            self.collector.note_interrupted((entry.event, entry.stamp) for entry in entries)
            raise
        self.collector.note(stored)
        return stored

    def _append_each(self, entries: list[Entry]) -> list[StoredEvent]:
        def append(entry: Entry) -> StoredEvent:
            return self.ledger.append_live(
                entry.event, entry.deal, self.erasures.event, entry.stamp
            )

        return self.store.each(append, entries)

    def count_only(self, incoming: IncomingEvent, reason: str, count: int = 1) -> None:
        """Add unbilled events to the one row of their ad, reason and day, with no visitor."""
        event = incoming.event
        deal = incoming.deal or _deal_of(event, self._todays_deals([event]))
        placement = None if deal and deal.undeclared else event.placement
        midnight = self.clock.start_of(date.fromisoformat(self.clock.day(event.time)))
        row = Event(midnight, event.type, ad_id=event.ad_id, placement=placement, flag=reason)
        row = row.replace(nonce=f"{reason} {placement} {deal and deal.comp}")
        self.ledger.marks.mark([row.time])
        with self.store.grouped():
            stored = self.ledger.find(row) or self.ledger.append_live(
                row, deal, self.erasures.event, token_hex(4)
            )
            if more := count - stored.new:
                self.ledger.count_again(stored.key, more)
        self.collector.note([stored._replace(new=True, event=row.replace(time=event.time))] * count)

    def replay(self, events: Sequence[Event]) -> list[StoredEvent]:
        """Record events from a file, which bills no one."""
        events = [self.enricher.prepare(event) for event in events]
        todays = self._todays_deals(events)
        deals = [_deal_of(event, todays) for event in events]
        self.ledger.marks.mark(event.time for event in events)
        with self.store.grouped():
            stored = self.ledger.append_from_file(events, deals, self.erasures.event)
            self.histories.remember(stored)
            self.attributor.attribute(stored)
        self.collector.note(stored)
        self.collector.save()
        return stored

    def _todays_deals(self, events: Sequence[Event]) -> dict[str, Deal]:
        """For events that come with no offer: their ads' terms as they stand."""
        ids = {event.ad_id for event in events if event.ad_id and event.type in _WITH_A_DEAL}
        return {ad_id: Deal.of(ad) for ad_id, ad in self.catalogue.get_all_fresh(ids).items()}


def _deal_of(event: Event, by_ad: dict[str, Deal]) -> Deal | None:
    deal = by_ad.get(event.ad_id or "") if event.type in _WITH_A_DEAL else None
    # A purchase keeps only whose product it was. Any price comes from the click that earned it.
    return Deal(deal.comp, deal.industry, "0") if deal and event.type == "purchase" else deal
