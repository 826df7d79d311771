"""The deal that an ad is served under, its charges, and the account that sums them."""

from decimal import Decimal
from typing import Any

from msgspec import field

from adtarget.domain.ads import Ad
from adtarget.domain.records import Record

ZERO = Decimal(0)
_DAYS_KEPT = 35


class Deal(Record):
    """Who pays for an ad, and how much. It is fixed when the ad is served, and never changes."""

    comp: str
    industry: str = field(name="adHy")
    price: str
    undeclared: bool = False
    """Its placement is a name that a visitor's browser sent, and the publisher never declared."""

    @classmethod
    def of(cls, ad: Ad) -> "Deal":
        return cls(ad.merchant, ad.industry, format(ad.money, "f"))


class Charge(Record):
    """What a click cost and who pays. With a `reason` and no amount, why it cost nothing."""

    reason: str | None = None
    amount: str | None = None
    comp: str | None = None
    industry: str | None = None
    day: str | None = None
    serial: int = 0
    """Numbers the changes to one ad's account, from 1."""


# The first release needs all four fields, even where they hold their defaults.
class Account(Record, omit_defaults=False):
    total: Decimal = ZERO
    days: dict[str, Decimal] = field(default_factory=dict)
    serial: int = 0
    last: tuple[str, dict[str, Any]] | None = None

    @property
    def last_charge(self) -> tuple[bytes, Charge] | None:
        """The latest charge or void, with its event's key. The event may not have it yet."""
        return self.last and (self.last[0].encode(), Charge.from_fields(self.last[1]))

    def refusal(self, ad: Ad, day: str, amount: Decimal) -> str | None:
        """The budget that a charge of that amount on that day would pass."""
        if ad.budget is not None and (not ad.budget or self.total + amount > ad.budget):
            return "budget"
        if ad.daily_budget is not None:
            # For a day too old to be kept, the spend is unknown, so nothing more is billed.
            forgotten = len(self.days) >= _DAYS_KEPT and day < min(self.days)
            spent = self.days.get(day, ZERO)
            if forgotten or not ad.daily_budget or spent + amount > ad.daily_budget:
                return "dailyBudget"
        return None

    def after(self, key: str, charge: Charge) -> "Account":
        amount = Decimal(charge.amount or 0) * (-1 if charge.reason == "void" else 1)
        changed = self.plus(amount, {charge.day or "": amount})
        return changed.replace(serial=charge.serial, last=(key, charge.to_fields()))

    def plus(self, total: Decimal, by_day: dict[str, Decimal]) -> "Account":
        days = self.days | {day: self.days.get(day, ZERO) + more for day, more in by_day.items()}
        return self.replace(total=self.total + total, days=dict(sorted(days.items())[-_DAYS_KEPT:]))


def is_running(ad: Ad, time: int) -> bool:
    return schedule_refusal(ad, time) is None


def schedule_refusal(ad: Ad, time: int) -> str | None:
    if ad.status == "paused":
        return "status"
    if ad.start is not None and time < ad.start:
        return "start"
    # The end's own second is included.
    if ad.end is not None and time // 1000 > ad.end // 1000:
        return "end"
    return None
