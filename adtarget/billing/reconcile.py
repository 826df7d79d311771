"""Compares each account with the charges in the ledger, while events go on being billed."""

from collections import defaultdict
from decimal import Decimal
from typing import Any

from adtarget.billing.books import Book
from adtarget.domain.billing import ZERO, Account, Charge
from adtarget.domain.campaign_account import CampaignAccount
from adtarget.domain.stored_event import StoredEvent


class Reconciliation:
    """Create it before the scan of the ledger, and show it every event."""

    def __init__(self, book: Book[Any], days: tuple[str, str] | None = None) -> None:
        """With a first and a last day, show it only their events. Totals are then not compared."""
        self._book = book
        self._days = days
        self._empty: Account = book.accounts.empty
        self._before: dict[str, Account] = dict(book.accounts.scan())
        self._counted: dict[str, Account] = defaultdict(lambda: self._empty)
        self._later: dict[str, list[Charge]] = defaultdict(list)
        book.finish_copies(dict(filter(None, (one.last_charge for one in self._before.values()))))

    def see(self, stored: StoredEvent) -> None:
        for charge in self._book.charges_of(stored):
            if charge and charge.amount:
                owner = self._book.owner_of(stored) or ""
                if charge.serial <= self._before.get(owner, self._empty).serial:
                    self._counted[owner] = self._counted[owner].after("", charge)
                else:
                    self._later[owner].append(charge)

    def wrong(self, repair: bool) -> set[str]:
        """The owners whose accounts differ from the ledger."""
        every = {*self._before, *self._counted, *self._later}
        return {owner for owner in every if self._differs(owner, repair)}

    def _differs(self, owner: str, repair: bool) -> bool:
        accounts = self._book.accounts
        held, counted = self._before.get(owner, self._empty), self._counted[owner]
        newest = max((charge.serial for charge in self._later[owner]), default=0)
        if newest and newest > (current := accounts.read(owner)[0]).serial:
            # These charges were not made during the scan: the account has lost them.
            held = current
            for charge in self._later[owner]:
                counted = counted.after("", charge)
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
            mended = current.plus(total, days).replace(serial=max(current.serial, newest))
            if impressions:
                mended = mended.replace(impressions=current.impressions + impressions)
            # Not retried, since a swap can be applied and answer false. The next check tells.
            accounts.swap(owner, cell, mended)
        return bool(total or days or impressions)


def _impressions(account: Account) -> int:
    return account.impressions if isinstance(account, CampaignAccount) else 0
