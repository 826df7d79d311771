"""Charges each click at most once, and never past a budget.

The account and the ledger are different rows, and nothing is atomic across rows. So a charge is
first swapped into the account, as `Account.last`, and then copied to its event. Whoever changes the
account next finishes that copy first. A crash or a timeout at any point thus loses nothing, and
a retry finds its own charge in one place or the other.
"""

import threading
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Protocol

from adtarget.billing.spending import Spending
from adtarget.catalogue.index import TOPIC, Catalogue
from adtarget.domain import times
from adtarget.domain.ads import Ad
from adtarget.domain.billing import Account, Charge, Deal, is_running
from adtarget.domain.errors import Problem
from adtarget.domain.events import IncomingEvent
from adtarget.storage.stores.base import Store
from adtarget.storage.tables.accounts import Accounts
from adtarget.storage.tables.cells import Conflict, retry_conflicts
from adtarget.storage.tables.feed import ChangeFeed
from adtarget.storage.tables.ledger import Ledger, StoredEvent

Decide = Callable[[Account, StoredEvent], Charge | None]
"""Gives the change to make to the account, a refusal, or None if there is nothing left to do."""


class ClickRule(Protocol):
    def refusal(self, incoming: IncomingEvent, stored: StoredEvent) -> str | None:
        """Why the click may not be billed. If it may, the rule counts it."""

    def release(self, incoming: IncomingEvent, stored: StoredEvent) -> None:
        """Stop counting a click that this rule allowed, but that was not billed after all."""


class Biller:
    def __init__(
        self,
        store: Store,
        ledger: Ledger,
        accounts: Accounts,
        rules: Sequence[ClickRule],
        catalogue: Catalogue,
        spending: Spending,
        feed: ChangeFeed,
        clock: times.Clock,
    ) -> None:
        self._store = store
        self._ledger = ledger
        self._accounts = accounts
        self._rules = rules
        self._catalogue = catalogue
        self._spending = spending
        self._feed = feed
        self._clock = clock
        # Threads take turns at one ad's account. If they raced, most of their swaps would fail.
        self._locks = [threading.Lock() for _ in range(64)]

    def bill(self, incoming: IncomingEvent, stored: StoredEvent) -> StoredEvent:
        if not stored.is_billable or stored.is_decided:
            return stored
        ad = self._catalogue.get_fresh(stored.event.ad_id or "")
        if ad is None or not is_running(ad, stored.event.time):
            return self._refused(stored, "stopped" if ad else "unknown")
        allowing = []
        for rule in self._rules:
            if reason := rule.refusal(incoming, stored):
                stored = self._refused(stored, reason)
                break
            allowing.append(rule)
        else:
            stored = self._charged(stored, ad)
        for rule in () if stored.bill.amount else allowing:
            rule.release(incoming, stored)
        return stored

    def void(self, key: bytes) -> StoredEvent:
        """Take a charge back. Voiding it again changes nothing."""
        stored = self._ledger.get([key]).get(key) if key else None
        if stored is None or not stored.bill.amount:
            raise Problem("there is no such charge; see the ids in: adtarget report charges")

        def refund(account: Account, current: StoredEvent) -> Charge | None:
            voided = current.bill.replace(reason="void", serial=account.serial + 1)
            return None if current.void else voided

        ad_id = stored.event.ad_id or ""
        self._ledger.mark_days([stored.event.time])
        stored = self._settle(ad_id, key, refund)[1]
        self._feed.publish(TOPIC, [ad_id])
        return stored

    def _refused(self, stored: StoredEvent, reason: str) -> StoredEvent:
        return stored._replace(bill=self._ledger.refuse(stored.key, Charge(reason)))

    def _charged(self, stored: StoredEvent, ad: Ad) -> StoredEvent:
        deal, day = stored.deal or Deal.of(ad), self._clock.day(stored.event.time)

        def charge(account: Account, current: StoredEvent) -> Charge | None:
            if current.is_decided:
                return None
            if refusal := account.refusal(ad, day, Decimal(deal.price)):
                return Charge(refusal)
            return Charge(None, deal.price, deal.comp, deal.industry, day, account.serial + 1)

        account, settled = self._settle(ad.id, stored.key, charge)
        self._announce_if_spent(ad, account, day)
        return settled._replace(new=stored.new)

    @retry_conflicts
    def _settle(self, ad_id: str, key: bytes, decide: Decide) -> tuple[Account, StoredEvent]:
        # Always the store's transaction first and then the lock, or two threads could deadlock.
        with self._store.grouped(), self._locks[hash(ad_id) % len(self._locks)]:
            account, cell = self._accounts.read(ad_id)
            stored = self._read_event(account, key)
            charge = decide(account, stored)
            if charge is None:
                return account, stored
            if not charge.amount:
                return account, stored._replace(bill=self._ledger.refuse(key, charge))
            account = account.after(key.decode(), charge)
            if not self._accounts.swap(ad_id, cell, account):
                raise Conflict
            self._ledger.put_charge(key, charge)
            return account, stored.with_charge(charge)

    def _read_event(self, account: Account, key: bytes) -> StoredEvent:
        """First copies the account's last charge to its event, if a crash left that undone."""
        last_key, charge = account.last_charge or (key, None)
        rows = self._ledger.get(list({key, last_key}))
        if charge and (last := rows.get(last_key)) and last.with_charge(charge) != last:
            self._ledger.put_charge(last_key, charge)
            rows[last_key] = last.with_charge(charge)
        return rows[key]

    def _announce_if_spent(self, ad: Ad, account: Account, day: str) -> None:
        known = self._spending.account_of(ad.id)
        if account.refusal(ad, day, ad.money) and not known.refusal(ad, day, ad.money):
            self._feed.publish(TOPIC, [ad.id])
            self._spending.update([ad.id])
