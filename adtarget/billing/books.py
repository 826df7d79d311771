"""Changes an account and its events together, although nothing is atomic across rows.

Charges are first swapped into the account, which lists them, and then copied to their events.
Whoever changes the account next finishes those copies first. A crash or a timeout at any point thus
loses nothing, and a retry finds its own charge in one place or the other.
"""

import threading
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, Generic

from more_itertools import chunked, map_reduce

from adtarget.domain.billing import Account, Charge
from adtarget.domain.campaign_account import CampaignAccount
from adtarget.domain.credit import MerchantAccount
from adtarget.domain.stored_event import StoredEvent
from adtarget.storage.stores.base import Store
from adtarget.storage.tables.accounts import A, Accounts
from adtarget.storage.tables.cells import Conflict, retry_conflicts
from adtarget.storage.tables.ledger import Ledger

_AT_ONCE = 100
"""An account lists the charges of its latest change, so this bounds the size of its cell."""
_LOCKS = 64

Decide = Callable[[A, StoredEvent], Charge | None]
"""Gives the charge to an account for an event, a refusal, or None if nothing is left to do."""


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
        self._locks = [threading.Lock() for _ in range(_LOCKS)]

    def charges_of(self, stored: StoredEvent) -> tuple[Charge | None, Charge | None]:
        return getattr(stored, self._fields[0]), getattr(stored, self._fields[1])

    def settle(self, event: StoredEvent, decide: Decide[A]) -> tuple[A, StoredEvent]:
        return self._settle([event], decide)[0]

    def settle_all(
        self, events: Iterable[StoredEvent], decide: Decide[A]
    ) -> list[tuple[A, StoredEvent]]:
        """Each of these distinct events with its account. An owner's events share one swap."""
        parts = chunked(sorted(events, key=self._owner), _AT_ONCE)
        return [settled for part in parts for settled in self._settle(part, decide)]

    def void(self, event: StoredEvent) -> tuple[A, StoredEvent]:
        """Take the event's charge back, unless that has been done."""

        def refund(account: A, stored: StoredEvent) -> Charge | None:
            bill, void = self.charges_of(stored)
            return bill.replace(reason="void") if bill and bill.amount and not void else None

        return self.settle(event, refund)

    def finish_copies(
        self, accounts: Iterable[A], also: Iterable[bytes] = ()
    ) -> dict[bytes, StoredEvent]:
        """Copy accounts' latest charges to their events, where a crash left that undone."""
        charges = {key: charge for account in accounts for key, charge in account.latest_charges()}
        events = self._ledger.get(list({*charges, *also}))
        lacking = {
            key: charge
            for key, charge in charges.items()
            if key in events and charge not in self.charges_of(events[key])
        }
        if lacking:
            self._ledger.marks.mark(events[key].event.time for key in lacking)
            events |= self._copied(events, lacking)
        return events

    @retry_conflicts
    def _settle(
        self, events: Sequence[StoredEvent], decide: Decide[A]
    ) -> list[tuple[A, StoredEvent]]:
        keys = map_reduce(events, self._owner, lambda event: event.key)
        # Always the store's transaction first and then the locks, or two threads could deadlock.
        with self._store.grouped(), self._turn_at(keys):
            accounts, cells = self.accounts.read_all(keys)
            held = self.finish_copies(accounts.values(), also=(event.key for event in events))

            def change(owner: str) -> dict[bytes, Charge] | None:
                """What was decided for its events, or None if another writer came first."""
                before = accounts[owner]
                after, decided = _charged(before, (held[key] for key in keys[owner]), decide)
                accounts[owner] = after
                is_stored = after is before or self.accounts.swap(owner, cells[owner], after)
                return decided if is_stored else None

            outcomes = self._store.each(change, list(keys))
            decided = {key: charge for some in outcomes if some for key, charge in some.items()}
            held |= self._copied(held, {key: one for key, one in decided.items() if one.amount})
            refusals = {key: one for key, one in decided.items() if not one.amount}
            for key, bill in self._ledger.refuse_all(refusals).items():
                held[key] = held[key]._replace(bill=bill)
        if None in outcomes:
            raise Conflict
        return [(accounts[self._owner(e)], held[e.key]._replace(new=e.new)) for e in events]

    def _owner(self, event: StoredEvent) -> str:
        return self.owner_of(event) or ""

    def _turn_at(self, owners: Collection[str]) -> ExitStack:
        held = ExitStack()
        # In order, or two threads could deadlock.
        for n in sorted({hash(owner) % _LOCKS for owner in owners}):
            held.enter_context(self._locks[n])
        return held

    def _copied(
        self, events: Mapping[bytes, StoredEvent], charges: Mapping[bytes, Charge]
    ) -> dict[bytes, StoredEvent]:
        fields: dict[bytes, dict[str, Any]] = {
            key: {self._fields[charge.reason == "void"]: charge} for key, charge in charges.items()
        }
        self._ledger.put_charges(fields)
        return {key: events[key]._replace(**changes) for key, changes in fields.items()}


def _charged(
    account: A, events: Iterable[StoredEvent], decide: Decide[A]
) -> tuple[A, dict[bytes, Charge]]:
    """The account once the events are charged to it in turn, and each charge or refusal."""
    decided = {}
    for event in events:
        if (charge := decide(account, event)) and charge.amount:
            charge = charge.replace(serial=account.serial + 1)
            account = account.after(charge)
        if charge:
            decided[event.key] = charge
    charges = [(key, charge) for key, charge in decided.items() if charge.amount]
    return account.listing(charges) if charges else account, decided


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
