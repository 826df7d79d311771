"""What a prepaid merchant has paid in, and what has been taken from that."""

from decimal import Decimal
from typing import ClassVar

from adtarget.domain.billing import Account
from adtarget.domain.records import Record


class Payment(Record):
    reference: str
    time: int
    amount: Decimal
    """Negative for money that was paid back."""
    note: str | None = None


class MerchantAccount(Account):
    """Its `days` are months, and all are kept, for the statement."""

    DAYS_KEPT: ClassVar[int] = 1200
