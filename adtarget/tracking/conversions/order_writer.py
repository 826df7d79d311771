"""Adds credited purchases to their orders, and passes the result on to clicks and to billing."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from adtarget.billing.commissions import CommissionBiller
from adtarget.domain.attribution import CreditedClick
from adtarget.domain.events import POSTBACK
from adtarget.domain.orders import Line
from adtarget.domain.stored_event import StoredEvent
from adtarget.storage.tables.ledger import Ledger
from adtarget.storage.tables.orders import Orders, order_name
from adtarget.tracking.sketches.collector import SketchCollector


@dataclass(frozen=True, slots=True)
class OrderWriter:
    ledger: Ledger
    orders: Orders
    commissions: CommissionBiller
    collector: SketchCollector

    def write(self, clicks: Mapping[bytes, CreditedClick], returns: Sequence[StoredEvent]) -> None:
        """`clicks` has, by the key of each purchase, the best click that was found for it."""
        by_order: dict[str, list[StoredEvent]] = defaultdict(list)
        sales = self.ledger.get(list(clicks)).values()
        for purchase in (*sales, *(one for one in returns if one.event.order_id)):
            by_order[order_name(purchase)].append(purchase)
        for name, purchases in by_order.items():
            lines = {one.key.decode(): _line(one, clicks.get(one.key)) for one in purchases}
            self._add_lines(name, purchases[0].event.order_id, lines)

    def _add_lines(self, name: str, order_id: str | None, lines: Mapping[str, Line]) -> None:
        order = self.orders.add_lines(name, order_id, lines)
        earnings = order.earnings()
        clicks = self.ledger.get([key.encode() for key in earnings])
        for key, click in clicks.items():
            earning, held = earnings[key.decode()], (click.orders or {}).get(name)
            if held is None or held.serial < earning.serial:
                self.ledger.marks.mark([click.event.time])
                self.collector.note_conversions(click, self.ledger.credit(key, name, earning))
        for charge in self.commissions.settle(name, order, clicks):
            self.collector.note([charge])
            if charge.void:
                self.collector.note_void(charge)


def _line(purchase: StoredEvent, click: CreditedClick | None) -> Line:
    event = purchase.event
    value = Decimal(event.value or 0)
    # Money that is given back with no quantity returns no unit.
    quantity = int(value >= 0) if event.quantity is None else event.quantity
    return Line(
        event.time,
        event.ad_id or "",
        purchase.deal.comp if purchase.deal else None,
        quantity,
        value=-abs(value) if quantity < 0 else value,
        posted_back=event.type == POSTBACK,
        billable=purchase.live and event.bill is not False,
        click=click,
    )
