"""Compares each ad's account with the charges in the ledger, while clicks go on being billed."""

from collections import defaultdict
from decimal import Decimal

from adtarget.domain.billing import ZERO, Account, Charge
from adtarget.storage.tables.accounts import Accounts
from adtarget.storage.tables.ledger import Ledger, StoredEvent


class Reconciliation:
    """Create it before the scan of the ledger, and show it every event."""

    def __init__(self, accounts: Accounts, ledger: Ledger) -> None:
        self._accounts = accounts
        self._before = dict(accounts.scan())
        self._counted: dict[str, Account] = defaultdict(Account)
        self._later: dict[str, list[Charge]] = defaultdict(list)
        # A crash can leave an account's last charge uncopied to its event, so copy it first.
        lasts = dict(filter(None, (account.last_charge for account in self._before.values())))
        for key, stored in ledger.get(list(lasts)).items():
            if stored.with_charge(lasts[key]) != stored:
                ledger.put_charge(key, lasts[key])

    def see(self, stored: StoredEvent) -> None:
        ad_id = stored.event.ad_id or ""
        for charge in (stored.bill, stored.void):
            if charge and charge.amount:
                if charge.serial <= self._before.get(ad_id, Account()).serial:
                    self._counted[ad_id] = self._counted[ad_id].after("", charge)
                else:
                    self._later[ad_id].append(charge)

    def wrong(self, repair: bool) -> set[str]:
        """The ads whose accounts differ from the ledger."""
        every = {*self._before, *self._counted, *self._later}
        return {ad_id for ad_id in every if self._differs(ad_id, repair)}

    def _differs(self, ad_id: str, repair: bool) -> bool:
        held, counted = self._before.get(ad_id, Account()), self._counted[ad_id]
        newest = max((charge.serial for charge in self._later[ad_id]), default=0)
        if newest and newest > (current := self._accounts.read(ad_id)[0]).serial:
            # These charges were not made during the scan: the account has lost them.
            held = current
            for charge in self._later[ad_id]:
                counted = counted.after("", charge)
        total = counted.total - held.total
        days: dict[str, Decimal] = {
            day: gap
            for day in held.plus(ZERO, counted.days).days
            if (gap := counted.days.get(day, ZERO) - held.days.get(day, ZERO))
        }
        if repair and (total or days):
            current, cell = self._accounts.read(ad_id)
            mended = current.plus(total, days).replace(serial=max(current.serial, newest))
            # Not retried, since a swap can be applied and answer false. The next check tells.
            self._accounts.swap(ad_id, cell, mended)
        return bool(total or days)
