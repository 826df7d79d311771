"""An event as the ledger holds it, with its deal and its charges."""

from collections.abc import Mapping
from typing import NamedTuple

from adtarget.domain.billing import FREE, Charge, Deal
from adtarget.domain.events import CONVERSION, Event
from adtarget.domain.orders import Earning

_UNDECIDED = Charge()


class StoredEvent(NamedTuple):
    key: bytes
    event: Event
    arrived: int
    live: bool
    new: bool = False
    bill: Charge = _UNDECIDED
    void: Charge | None = None
    deal: Deal | None = None
    """None if the ad was not in the catalogue, or the first release stored the event."""
    occurrences: int = 1
    """How many events the row stands for. It is more where they were counted and not stored."""
    stamp: str | None = None
    """Names the attempt that stored it."""
    campaign_bill: Charge | None = None
    """What its campaign's account was charged. That comes before `bill`, which may still refuse."""
    campaign_void: Charge | None = None
    merchant_bill: Charge | None = None
    """What was taken from a prepaid merchant's credit. That too comes before `bill`."""
    merchant_void: Charge | None = None
    orders: Mapping[str, Earning] | None = None
    """For a click, what it earned from each order."""

    @property
    def short_id(self) -> str:
        """Enough of the key to tell one visitor's events apart."""
        return self.key[-12:].decode()

    @property
    def is_decided(self) -> bool:
        """Whether billing has stored a charge or a refusal for it."""
        return bool(self.bill.amount or self.bill.reason)

    @property
    def is_part_charged(self) -> bool:
        return bool(self.campaign_bill or self.merchant_bill)

    @property
    def is_cancelled(self) -> bool:
        return bool(self.void or self.bill.reason not in (None, FREE))

    @property
    def is_owed_to_campaign(self) -> bool:
        """Its campaign's account holds a charge that was then refused, or voided."""
        return self.is_cancelled and bool(self.campaign_bill) and not self.campaign_void

    @property
    def is_owed_to_merchant(self) -> bool:
        return self.is_cancelled and bool(self.merchant_bill) and not self.merchant_void

    @property
    def awaits_billing(self) -> bool:
        return self.is_billable and (
            not self.is_decided or self.is_owed_to_campaign or self.is_owed_to_merchant
        )

    @property
    def is_billable(self) -> bool:
        event = self.event
        is_priced = event.type in ("click", CONVERSION) or bool(
            event.type == "impression" and self.deal and self.deal.bills_impressions
        )
        return self.live and is_priced and event.bill is not False and not event.flag

    @property
    def why_unbilled(self) -> str | None:
        if self.bill.amount:
            return "void" if self.void else None
        if self.is_billable:
            return self.bill.reason or "unfinished"
        return self.event.flag or ("unbillable" if self.live else "history")
