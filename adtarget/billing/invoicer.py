"""Closes a month: one invoice for each merchant, from the charges in the ledger.

An invoice holds what the ledger has for its month and the closed months before it, less what has
been invoiced. So whatever reaches the ledger after a closing is on the next invoice, once.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from decimal import ROUND_HALF_UP, Decimal

from babel.numbers import get_currency_precision

from adtarget.catalogue.index import Catalogue
from adtarget.domain import times
from adtarget.domain.billing import ZERO, money_text
from adtarget.domain.campaigns import CPC
from adtarget.domain.errors import Invalid
from adtarget.domain.invoices import Invoice, InvoiceLine, Item, description
from adtarget.domain.settings import Settings
from adtarget.domain.warnings import warn
from adtarget.storage.tables.invoices import Closing, Invoices
from adtarget.storage.tables.ledger import Ledger


@dataclass(slots=True)
class _Sums:
    """One merchant's, by item."""

    counts: Counter[Item] = field(default_factory=Counter)
    amounts: dict[Item, Decimal] = field(default_factory=lambda: defaultdict(Decimal))

    def add(self, item: Item, count: int, amount: Decimal) -> None:
        self.counts[item] += count
        self.amounts[item] += amount


@dataclass(frozen=True, slots=True)
class Invoicer:
    invoices: Invoices
    ledger: Ledger
    catalogue: Catalogue
    settings: Settings
    clock: times.Clock
    store_journal: Callable[[], None]

    def close(self, month: str, dry_run: bool = False) -> list[Invoice]:
        """A month that is closed already gives the invoices that it has."""
        this_month = self.clock.day(self.clock.now())[:7]
        if month > this_month:
            raise Invalid("month", "has not begun", month)
        self.store_journal()
        while True:
            closings = self.invoices.closings()
            if closing := next((one for one in closings if one.month == month), None):
                break
            drafts = self._drafts(month, closings)
            if dry_run:
                return drafts
            if month == this_month:
                warn(f"{month} is not over; the rest of its charges will be on the next invoices")
            self.invoices.publish(month, drafts, after=closings)
        if not dry_run:
            self.invoices.remove_other_attempts(closing)
        return list(self.invoices.of([closing]))

    def _drafts(self, month: str, closings: Sequence[Closing]) -> list[Invoice]:
        months = {month, *(one.month for one in closings if one.month < month)}
        sums: dict[str, _Sums] = defaultdict(_Sums)
        for merchant, item, amount in self._charges(min(months), month):
            if item.month in months:
                sums[merchant].add(item, 1, amount)
            elif item.month < month:
                warn(f"{item.month} has charges and is not closed, so they are on no invoice yet")
        for invoice in self.invoices.of(closings):
            for line in (line for line in invoice.lines if line.month in months):
                sums[invoice.comp].add(line.item, -line.quantity, -line.exact)
        owing = sorted(merchant for merchant, left in sums.items() if any(left.counts.values()))
        return [self._invoice(merchant, month, sums[merchant]) for merchant in owing]

    def _charges(self, first: str, last: str) -> Iterator[tuple[str, Item, Decimal]]:
        """It reads from a month earlier, to notice a skipped month, and allows for other zones."""
        start = self.clock.start_of(date.fromisoformat(f"{first}-01") - timedelta(31))
        stop = self.clock.start_of(date.fromisoformat(f"{last}-01") + timedelta(33))
        for stored in self.ledger.scan(max(0, start), stop):
            bill, deal = stored.bill, stored.deal
            if bill.amount and (amount := Decimal(bill.amount)):
                terms = (deal.campaign_id, deal.pricing) if deal else (None, CPC)
                item = Item((bill.day or "")[:7], *terms, False, bool(stored.merchant_bill))
                yield bill.comp or "", item, amount
                if stored.void:
                    yield bill.comp or "", item._replace(is_void=True), -amount

    def _invoice(self, merchant: str, month: str, sums: _Sums) -> Invoice:
        items = [item for item, count in sums.counts.items() if count]
        items.sort(key=lambda i: (i.month != month, i._replace(campaign_id=i.campaign_id or "")))
        lines = [self._line(item, month, sums.counts[item], sums.amounts[item]) for item in items]
        declared = self.catalogue.merchants.get(merchant)
        return Invoice(
            None,
            merchant,
            month,
            total=self._rounded(sum((line.amount for line in lines), ZERO)),
            due=self._rounded(sum((line.amount for line in lines if not line.prepaid), ZERO)),
            currency=self.settings.currency,
            issued=self.clock.day(self.clock.now()),
            name=declared.name if declared else None,
            address=declared.address if declared else None,
            publisher=self.settings.publisher,
            lines=lines,
        )

    def _line(self, item: Item, month: str, count: int, exact: Decimal) -> InvoiceLine:
        kind = "void" if item.is_void else "charge" if item.month == month else "late"
        campaign = self.catalogue.campaigns.get(item.campaign_id)
        return InvoiceLine(
            description(item, kind, (campaign and campaign.name) or item.campaign_id),
            item.month,
            item.campaign_id,
            item.pricing,
            kind,
            item.prepaid,
            count,
            amount=self._rounded(exact),
            exact=Decimal(money_text(exact)),
        )

    def _rounded(self, amount: Decimal) -> Decimal:
        unit = Decimal(1).scaleb(-get_currency_precision(self.settings.currency))
        # Adding 0 turns -0.00 into 0.00.
        return amount.quantize(unit, ROUND_HALF_UP) + 0
