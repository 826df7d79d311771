"""Changes an account and its event together, although nothing is atomic across rows.

A charge is first swapped into the account, as `Account.last`, and then copied to its event. Whoever
changes the account next finishes that copy first. A crash or a timeout at any point thus loses
nothing, and a retry finds its own charge in one place or the other.
"""

import threading
from collections.abc import Callable, Mapping
from typing import Any, Generic

from adtarget.domain.billing import Account, Charge
from adtarget.domain.campaign_account import CampaignAccount
from adtarget.domain.credit import MerchantAccount
from adtarget.domain.stored_event import StoredEvent
from adtarget.storage.stores.base import Store
from adtarget.storage.tables.accounts import A, Accounts
from adtarget.storage.tables.cells import Conflict, retry_conflicts
from adtarget.storage.tables.ledger import Ledger


class Book(Generic[A]):
    """The accounts of all ads, of all campaigns, or of all prepaid merchants."""

    def __init__(
        self,
        store: Store,
        ledger: Ledger,
        accounts: Accounts[A],
        owner_of: Callable[[StoredEvent], str | None],
        fields: tuple[str, str],
    ) -> None:
        """`fields` are those of `StoredEvent` that hold this book's charge and its void."""
        self.accounts = accounts
        self.owner_of = owner_of
        self._store = store
        self._ledger = ledger
        self._fields = fields
        # Threads take turns at one account. If they raced, most of their swaps would fail.
        self._locks = [threading.Lock() for _ in range(64)]

    def charges_of(self, stored: StoredEvent) -> tuple[Charge | None, Charge | None]:
        return getattr(stored, self._fields[0]), getattr(stored, self._fields[1])

    @retry_conflicts
    def settle(
        self, event: StoredEvent, decide: Callable[[A, StoredEvent], Charge | None]
    ) -> tuple[A, StoredEvent]:
        """`decide` gives the change to the account, a refusal, or None if nothing is left to do."""
        owner, key = self.owner_of(event) or "", event.key
        # Always the store's transaction first and then the lock, or two threads could deadlock.
        with self._store.grouped(), self._locks[hash(owner) % len(self._locks)]:
            account, cell = self.accounts.read(owner)
            last = dict(filter(None, [account.last_charge]))
            stored = self.finish_copies(last, also=key)[key]._replace(new=event.new)
            charge = decide(account, stored)
            if charge is None:
                return account, stored
            if not charge.amount:
                return account, stored._replace(bill=self._ledger.refuse(key, charge))
            charge = charge.replace(serial=account.serial + 1)
            account = account.after(key.decode(), charge)
            if not self.accounts.swap(owner, cell, account):
                raise Conflict
            return account, self._copied(stored, charge)

    def void(self, event: StoredEvent) -> tuple[A, StoredEvent]:
        """Take the event's charge back, unless that has been done."""

        def refund(account: A, stored: StoredEvent) -> Charge | None:
            bill, void = self.charges_of(stored)
            return bill.replace(reason="void") if bill and bill.amount and not void else None

        return self.settle(event, refund)

    def finish_copies(
        self, charges: Mapping[bytes, Charge], also: bytes | None = None
    ) -> dict[bytes, StoredEvent]:
        """Copy accounts' last charges to their events, where a crash left that undone."""
        events = self._ledger.get(list({*charges, *filter(None, [also])}))
        for key in charges.keys() & events.keys():
            if charges[key] not in self.charges_of(events[key]):
                self._ledger.marks.mark([events[key].event.time])
                events[key] = self._copied(events[key], charges[key])
        return events

    def _copied(self, stored: StoredEvent, charge: Charge) -> StoredEvent:
        field = self._fields[charge.reason == "void"]
        self._ledger.put_charge(stored.key, field, charge)
        changes: dict[str, Any] = {field: charge}
        return stored._replace(**changes)


def ads_book(store: Store, ledger: Ledger, accounts: Accounts[Account]) -> Book[Account]:
    return Book(store, ledger, accounts, lambda stored: stored.event.ad_id, ("bill", "void"))


def campaigns_book(
    store: Store, ledger: Ledger, accounts: Accounts[CampaignAccount]
) -> Book[CampaignAccount]:
    def campaign_of(stored: StoredEvent) -> str | None:
        return stored.deal.campaign_id if stored.deal else None

    return Book(store, ledger, accounts, campaign_of, ("campaign_bill", "campaign_void"))


def merchants_book(
    store: Store, ledger: Ledger, accounts: Accounts[MerchantAccount]
) -> Book[MerchantAccount]:
    def merchant_of(stored: StoredEvent) -> str | None:
        return stored.deal.comp if stored.deal else None

    return Book(store, ledger, accounts, merchant_of, ("merchant_bill", "merchant_void"))
