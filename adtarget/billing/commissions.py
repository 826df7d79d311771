"""Charges for the conversions of `cpa` campaigns, and voids the charge for a returned order."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from secrets import token_hex

from adtarget.billing.biller import Biller
from adtarget.domain import times
from adtarget.domain.events import CONVERSION, Event, IncomingEvent
from adtarget.domain.orders import Order
from adtarget.domain.stored_event import StoredEvent
from adtarget.storage.tables.ledger import Ledger


@dataclass(frozen=True, slots=True)
class CommissionBiller:
    ledger: Ledger
    biller: Biller
    clock: times.Clock

    def settle(
        self, name: str, order: Order, clicks: Mapping[bytes, StoredEvent]
    ) -> Iterator[StoredEvent]:
        """Each commission is an event in the ledger, so it is billed once, as a click is."""
        for number, commission in enumerate(order.commissions):
            if click := clicks.get(commission.click.encode()):
                # Even a withdrawn one is billed first. Another worker may be about to bill it, and
                # would do so after our void had found nothing to take back.
                stored = self._billed(f"{CONVERSION}:{name}:{number}", order, click)
                if commission.withdrawn and stored.bill.amount and not stored.void:
                    stored = self.biller.void(stored.key)._replace(new=stored.new)
                yield stored

    def _billed(self, event_id: str, order: Order, click: StoredEvent) -> StoredEvent:
        # It is dated today, since an earlier day's budget is closed.
        clicked = click.event
        event = Event(
            self.clock.now(),
            CONVERSION,
            ad_id=clicked.ad_id,
            event_id=event_id,
            order_id=order.id,
            query=clicked.query,
            placement=clicked.placement,
            strategy=clicked.strategy,
            arm=clicked.arm,
        )
        self.ledger.marks.mark([event.time])
        stored = self.ledger.append_live(event, click.deal, lambda same: same, token_hex(4))
        self.ledger.marks.mark(
            [stored.event.time]
        )  # A retry finds it at the time of the first try.
        return self.biller.bill(IncomingEvent(event), stored)
