"""The deal that an ad is served under, its charges, and the account that sums them."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any, ClassVar, Self

from msgspec import field

from adtarget.domain.ads import Ad
from adtarget.domain.campaigns import AUCTION, CPA, CPC, CPM, DAILY, HOUSE, Campaign
from adtarget.domain.records import Record

ZERO = Decimal(0)
FREE = "free"
"""The reason for no charge where the deal puts no price on the event."""
_CHARGED_EVENT = {CPC: "click", CPM: "impression", CPA: "conversion"}


class Deal(Record):
    """Who pays for an ad, and how much. It is fixed when the ad is served, and never changes."""

    comp: str
    industry: str = field(name="adHy")
    price: str
    undeclared: bool = False
    """Its placement is a name that a visitor's browser sent, and the publisher never declared."""
    campaign_id: str | None = None
    pricing: str = CPC
    priority: str = AUCTION
    has_goal: bool = False
    position: int = 0
    """Its place in its slot, from 0."""
    keyword: str | None = None
    """The campaign's keyword that matched the query."""

    @classmethod
    def of(cls, ad: Ad, price: Decimal | None = None) -> "Deal":
        """At the ad's bid, unless an auction gave another price."""
        return cls(
            ad.merchant,
            ad.industry,
            format(ad.bid if price is None else price, "f"),
            campaign_id=ad.campaign_id,
            pricing=ad.pricing,
            priority=ad.priority,
            has_goal=ad.campaign is not None and ad.campaign.goal is not None,
        )

    @property
    def bills_impressions(self) -> bool:
        return self.has_goal or (self.pricing in (CPM, DAILY) and self.priority != HOUSE)

    def cost_of(self, event_type: str, account: "Account", day: str) -> Decimal:
        """What an event costs, given the campaign's account so far."""
        is_charged = event_type == _CHARGED_EVENT.get(self.pricing)
        if self.pricing == DAILY:
            # The day's first event pays for the whole day.
            is_charged = not account.days.get(day)
        return unit_cost(self.pricing, Decimal(self.price)) if is_charged else ZERO


def unit_cost(pricing: str, price: Decimal) -> Decimal:
    """The amount of one charge."""
    return price / 1000 if pricing == CPM else price


class Charge(Record):
    """What a click cost and who pays. With a `reason` and no amount, why it cost nothing."""

    reason: str | None = None
    amount: str | None = None
    comp: str | None = None
    industry: str | None = None
    day: str | None = None
    serial: int = 0
    """Numbers the changes to one account, from 1."""
    impressions: int = 0
    """In a campaign's account: 1 if it is for an impression."""
    offered: int | None = None
    """In a campaign's account: when that impression's offer was made."""


# The first release needs all four fields, even where they hold their defaults.
class Account(Record, omit_defaults=False):
    DAYS_KEPT: ClassVar[int] = 35

    total: Decimal = ZERO
    days: dict[str, Decimal] = field(default_factory=dict)
    serial: int = 0
    last: tuple[str, dict[str, Any]] | None = None
    """The latest charge or void, with its event's key."""
    with_last: tuple[tuple[str, dict[str, Any]], ...] = ()
    """The others that were made in the same change."""

    def to_fields(self) -> dict[str, Any]:
        fields = super().to_fields()
        if not self.with_last:
            del fields["withLast"]
        return fields

    def latest_charges(self) -> list[tuple[bytes, Charge]]:
        """Those of its latest change, by their events' keys. The events may not have them yet."""
        listed = (*self.with_last, self.last) if self.last else ()
        return [(key.encode(), Charge.from_fields(fields)) for key, fields in listed]

    def listing(self, charges: Sequence[tuple[bytes, Charge]]) -> Self:
        *others, last = ((key.decode(), charge.to_fields()) for key, charge in charges)
        return self.replace(last=last, with_last=tuple(others))

    def refusal(self, ad: Ad | Campaign, day: str, amount: Decimal) -> str | None:
        """The budget that a charge of that amount on that day would pass."""
        if ad.budget is not None and (not ad.budget or self.total + amount > ad.budget):
            return "budget"
        if ad.daily_budget is not None:
            # For a day too old to be kept, the spend is unknown, so nothing more is billed.
            forgotten = len(self.days) >= self.DAYS_KEPT and day < min(self.days)
            spent = self.days.get(day, ZERO)
            if forgotten or not ad.daily_budget or spent + amount > ad.daily_budget:
                return "dailyBudget"
        return None

    def after(self, charge: Charge) -> Self:
        amount = Decimal(charge.amount or 0) * (-1 if charge.reason == "void" else 1)
        changed = self.plus(amount, {charge.day or "": amount})
        return changed.replace(serial=charge.serial)

    def plus(self, total: Decimal, by_day: dict[str, Decimal]) -> Self:
        days = self.days | {day: self.days.get(day, ZERO) + more for day, more in by_day.items()}
        return self.replace(
            total=self.total + total, days=dict(sorted(days.items())[-self.DAYS_KEPT :])
        )


def is_running(ad: Ad | Campaign, time: int) -> bool:
    return schedule_refusal(ad, time) is None


def schedule_refusal(ad: Ad | Campaign, time: int) -> str | None:
    if ad.status == "paused":
        return "status"
    if ad.start is not None and time < ad.start:
        return "start"
    # The end's own second is included.
    if ad.end is not None and time // 1000 > ad.end // 1000:
        return "end"
    return None


def money_text(amount: Decimal) -> str:
    """With two decimals, or as many more as it needs."""
    places = max(2, -int(amount.normalize().as_tuple().exponent))
    return f"{amount:.{places}f}"
