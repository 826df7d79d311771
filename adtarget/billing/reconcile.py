"""Compares each account with the charges in the ledger, while events go on being billed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from adtarget.billing.books import Book
from adtarget.domain.billing import ZERO, Account, Charge
from adtarget.domain.campaign_account import CampaignAccount
from adtarget.domain.stored_event import StoredEvent


@dataclass(slots=True)
class LedgerCharges:
    """What some of the ledger's events were charged in one book, by owner."""

    counted: dict[str, Account] = field(default_factory=dict)
    later: dict[str, list[Charge]] = field(default_factory=dict)
    """Those that came after their accounts were read."""

    def see(self, stored: StoredEvent, book: Book[Any], serials: Mapping[str, int]) -> None:
        for charge in book.charges_of(stored):
            if charge and charge.amount:
                owner = book.owner_of(stored) or ""
                if charge.serial <= serials.get(owner, 0):
                    counted = self.counted.get(owner, book.accounts.empty)
                    self.counted[owner] = counted.after(charge)
                else:
                    self.later.setdefault(owner, []).append(charge)

    def add(self, other: "LedgerCharges") -> None:
        for owner, more in other.counted.items():
            held = self.counted.get(owner)
            self.counted[owner] = (
                _plus(held, more.total, more.days, _impressions(more)) if held else more
            )
        for owner, charges in other.later.items():
            self.later.setdefault(owner, []).extend(charges)


class Reconciliation:
    """Create it before the ledger is read, and add every event's charges to `charges`."""

    def __init__(self, book: Book[Any], days: tuple[str, str] | None = None) -> None:
        """With a first and a last day, add only their charges. Totals are then not compared."""
        self._book = book
        self._days = days
        self._empty: Account = book.accounts.empty
        self._before: dict[str, Account] = dict(book.accounts.scan())
        self.serials = {owner: account.serial for owner, account in self._before.items()}
        self.charges = LedgerCharges()
        book.finish_copies(self._before.values())

    def wrong(self, repair: bool) -> set[str]:
        """The owners whose accounts differ from the ledger."""
        every = {*self._before, *self.charges.counted, *self.charges.later}
        return {owner for owner in every if self._differs(owner, repair)}

    def _differs(self, owner: str, repair: bool) -> bool:
        accounts, later = self._book.accounts, self.charges.later.get(owner, [])
        held = self._before.get(owner, self._empty)
        counted = self.charges.counted.get(owner, self._empty)
        newest = max((charge.serial for charge in later), default=0)
        if newest and newest > (current := accounts.read(owner)[0]).serial:
            # These charges were not made during the scan: the account has lost them.
            held = current
            for charge in later:
                counted = counted.after(charge)
        total = counted.total - held.total
        days: dict[str, Decimal] = {
            day: gap
            for day in held.plus(ZERO, counted.days).days
            if (gap := counted.days.get(day, ZERO) - held.days.get(day, ZERO))
        }
        if self._days:
            return any(self._days[0] <= day <= self._days[1] for day in days)
        impressions = _impressions(counted) - _impressions(held)
        if repair and (total or days or impressions):
            current, cell = accounts.read(owner)
            mended = _plus(current, total, days, impressions)
            mended = mended.replace(serial=max(current.serial, newest))
            # Not retried, since a swap can be applied and answer false. The next check tells.
            accounts.swap(owner, cell, mended)
        return bool(total or days or impressions)


def _impressions(account: Account) -> int:
    return account.impressions if isinstance(account, CampaignAccount) else 0


def _plus(account: Account, total: Decimal, days: dict[str, Decimal], impressions: int) -> Account:
    if impressions:
        account = account.replace(impressions=_impressions(account) + impressions)
    return account.plus(total, days)
