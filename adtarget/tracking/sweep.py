"""Finishes events whose request failed halfway, and was never sent again."""

from dataclasses import dataclass
from itertools import islice

from adtarget.billing.biller import Biller
from adtarget.domain import times
from adtarget.domain.stored_event import StoredEvent
from adtarget.storage.tables.ledger import Ledger
from adtarget.storage.tables.sweep_marks import SweepMarks
from adtarget.tracking.conversions.attributor import Attributor
from adtarget.tracking.enricher import EventEnricher
from adtarget.visitors.histories import HistoryWriter

_MINUTES_AT_A_TIME = 50
_BATCH = 200


@dataclass(frozen=True, slots=True)
class Sweep:
    ledger: Ledger
    marks: SweepMarks
    enricher: EventEnricher
    histories: HistoryWriter
    biller: Biller
    attributor: Attributor

    def run(self) -> None:
        for mark in self.marks.settled()[:_MINUTES_AT_A_TIME]:
            events = (s for s in self.ledger.scan(mark.start, mark.start + times.MINUTE) if s.live)
            while batch := list(islice(events, _BATCH)):
                self.histories.mend(batch)
                self.histories.count_impressions(batch)
                billed = [self._billed(one) if one.awaits_billing else one for one in batch]
                self.attributor.attribute(billed)
            self.marks.clear(mark)

    def _billed(self, stored: StoredEvent) -> StoredEvent:
        stored, event = self.biller.with_earlier_bills(stored), stored.event
        incoming = self.enricher.identify(event, event.ip if event.pushed else None)
        # Without its visitor a click could be a repeat, so only a retry can judge it.
        is_judged = stored.is_decided or stored.is_part_charged
        if incoming.visitor or event.type != "click" or is_judged:
            self.ledger.marks.mark([event.time])
            return self.biller.bill(incoming, stored)
        return stored
