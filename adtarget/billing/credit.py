"""Prepaid merchants' credit: paying it in, charging it, and knowing in memory what is left."""

from collections.abc import Callable, Collection, Iterable
from decimal import Decimal
from secrets import token_hex
from typing import Any

import orjson

from adtarget.billing.books import Book
from adtarget.catalogue.index import Catalogue
from adtarget.catalogue.names import merchant_spelling, warn_unless_merchant
from adtarget.domain import times
from adtarget.domain.billing import ZERO, Charge
from adtarget.domain.credit import MerchantAccount, Payment
from adtarget.domain.errors import Invalid
from adtarget.domain.stored_event import StoredEvent
from adtarget.domain.warnings import warn
from adtarget.storage.sync.follower import wait_for_workers
from adtarget.storage.tables.feed import ChangeFeed
from adtarget.storage.tables.meta import Meta

TOPIC = "credit"
_NEARLY_OUT = 20
"""With fewer charges than this left, each one is announced to the other workers."""


class Credit:
    def __init__(
        self,
        book: Book[MerchantAccount],
        payments: Meta,
        catalogue: Catalogue,
        feed: ChangeFeed,
        clock: times.Clock,
    ) -> None:
        self.book = book
        self._payments = payments
        self._catalogue = catalogue
        self._feed = feed
        self._clock = clock
        self._paid: dict[str, Decimal] = {}
        self._spent: dict[str, Decimal] = {}

    def left(self, merchant: str) -> Decimal:
        """As far as this worker knows. It may be too high while there is plenty."""
        return self._paid.get(merchant, ZERO) - self._spent.get(merchant, ZERO)

    def balances(self, merchants: Collection[str]) -> dict[str, tuple[Decimal, MerchantAccount]]:
        """What each has left, as the store has it, with the account of what it has spent."""
        paid = {name: _sum(cell) for name, cell in self._payments.get(merchants).items()}
        stored = self.book.accounts.get(merchants)
        accounts = {name: stored.get(name, self.book.accounts.empty) for name in merchants}
        return {name: (paid.get(name, ZERO) - one.total, one) for name, one in accounts.items()}

    def applies_to(self, stored: StoredEvent) -> bool:
        merchant = self._catalogue.merchants.get(self.book.owner_of(stored))
        return bool(merchant and merchant.prepaid)

    def charged(
        self, events: Iterable[StoredEvent], amount_of: Callable[[StoredEvent], Decimal]
    ) -> list[StoredEvent]:
        """Those of the events that are for prepaid merchants, charged or refused."""

        def charge(account: MerchantAccount, current: StoredEvent) -> Charge | None:
            if current.is_decided or current.merchant_bill or not (amount := amount_of(current)):
                return None
            if account.total + amount > self._paid.get(self.book.owner_of(current) or "", ZERO):
                return Charge("credit")
            return Charge(None, f"{amount:f}", day=self._clock.day(current.event.time)[:7])

        settled = self.book.settle_all(filter(self.applies_to, events), charge)
        for account, stored in settled:
            merchant = self.book.owner_of(stored) or ""
            is_news = account.total != self._spent.get(merchant, ZERO)
            self._spent[merchant] = account.total
            if is_news and self.left(merchant) < amount_of(stored) * _NEARLY_OUT:
                self._feed.publish(TOPIC, [merchant])
        return [stored for _, stored in settled]

    def refunded(self, stored: StoredEvent) -> StoredEvent:
        merchant = self.book.owner_of(stored) or ""
        account, stored = self.book.void(stored)
        self._spent[merchant] = account.total
        self._feed.publish(TOPIC, [merchant])
        return stored

    def pay_in(
        self, merchant: str, amount: Decimal, reference: str | None, note: str | None
    ) -> tuple[str, bool]:
        """Returns the merchant as it is spelt here, and whether the payment is new."""
        merchant = self.spelling(merchant)
        payment = Payment(reference or token_hex(6), self._clock.now(), amount, note)
        same = [one for one in self.payments(merchant) if one.reference == payment.reference]
        if same and same[0].amount != amount:
            raise Invalid("reference", f"is that of a payment of {same[0].amount}", reference)

        def add(held: Any) -> list[Any]:
            is_there = any(one["reference"] == payment.reference for one in held or ())
            return list(held) if is_there else [*(held or ()), payment.to_fields()]

        self._payments.change(merchant, add)
        wait_for_workers(self._feed, self._feed.publish(TOPIC, [merchant]))
        self.update([merchant])
        if not ((settings := self._catalogue.merchants.get(merchant)) and settings.prepaid):
            warn(f'"{merchant}" is not prepaid, so nothing is taken from its credit')
        return merchant, not same

    def spelling(self, merchant: str) -> str:
        if self._catalogue.merchants.get_fresh(merchant):
            return merchant
        warn_unless_merchant(
            self._catalogue, merchant := merchant_spelling(self._catalogue, merchant)
        )
        return merchant

    def payments(self, merchant: str) -> list[Payment]:
        return _decoded(self._payments.get([merchant]).get(merchant, b"[]"))

    def reload(self) -> None:
        self._paid = {name: _sum(cell) for name, cell in self._payments.all().items()}
        self._spent = {name: account.total for name, account in self.book.accounts.scan()}

    def update(self, ids: Collection[str]) -> None:
        self._paid.update({name: _sum(cell) for name, cell in self._payments.get(ids).items()})
        self._spent.update({name: one.total for name, one in self.book.accounts.get(ids).items()})


def _decoded(cell: bytes) -> list[Payment]:
    return [Payment.from_fields(fields) for fields in orjson.loads(cell)]


def _sum(cell: bytes) -> Decimal:
    return sum((payment.amount for payment in _decoded(cell)), ZERO)
