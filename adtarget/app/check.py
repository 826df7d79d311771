"""Compares the derived rows with the ledger, and mends them."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from adtarget.billing.biller import Biller
from adtarget.billing.campaign_spend import TOPIC as CAMPAIGN_SPEND
from adtarget.billing.credit import TOPIC as CREDIT
from adtarget.billing.reconcile import Reconciliation
from adtarget.catalogue.index import TOPIC
from adtarget.domain import times
from adtarget.domain.stored_event import StoredEvent
from adtarget.domain.visitors import user_key
from adtarget.storage.tables.feed import ChangeFeed
from adtarget.storage.tables.ledger import Ledger
from adtarget.storage.tables.users import Users
from adtarget.tracking.conversions.attributor import Attributor
from adtarget.visitors.erasure_filter import ErasureFilter
from adtarget.visitors.histories import HistoryWriter

_BATCH = 20_000
_IN_FLIGHT = 10 * times.SECOND


@dataclass(slots=True)
class Findings:
    events: int = 0
    visitors: int = 0
    typed: int = 0
    """Rows whose latest click was typed in the shell. The ledger lacks it, and it is kept."""
    hidden: int = 0
    """Events that are erased or past retention, and not yet purged."""
    wrong_rows: set[str] = field(default_factory=set)
    wrong_accounts: set[str] = field(default_factory=set)

    @property
    def clean(self) -> bool:
        return not (self.wrong_rows or self.wrong_accounts)


@dataclass(frozen=True, slots=True)
class StoreChecker:
    ledger: Ledger
    users: Users
    biller: Biller
    attributor: Attributor
    histories: HistoryWriter
    erasures: ErasureFilter
    feed: ChangeFeed
    clock: times.Clock

    def check(self, repair: bool, start: int = 0, stop: int | None = None) -> Findings:
        """`start` and `stop` are local midnights. Between two, it reads only those days' events."""
        findings, days = Findings(), None
        if start or stop:
            days = self.clock.day(start), self.clock.day(stop - 1) if stop else "9999"
        books = {
            ("", TOPIC): Reconciliation(self.biller.ads, days),
            ("campaign:", CAMPAIGN_SPEND): Reconciliation(self.biller.campaigns, days),
        }
        if not days:  # Credit is kept by the month.
            books["merchant:", CREDIT] = Reconciliation(self.biller.credit.book)
        awaiting_purge = set()
        events = self.ledger.scan(start, stop)
        while batch := list(islice(events, _BATCH)):
            findings.events += len(batch)
            findings.wrong_rows |= self._check_rows(batch, repair)
            if repair:
                # For events of a release that had no conversions, or whose ad came after them.
                self.attributor.attribute(batch)
            for stored in batch:
                for book in books.values():
                    book.see(stored)
                if self.erasures.hides(event := stored.event):
                    findings.hidden += 1
                    awaiting_purge |= {event.ip, user_key(event.user_id or "")}
        # Once an erased user's entries leave an address's row, older events fit in it again.
        # That is no fault, and a repair puts them back.
        findings.wrong_rows -= awaiting_purge
        for (prefix, topic), book in books.items():
            if (wrong := book.wrong(repair)) and repair:
                self.feed.publish(topic, wrong)
            findings.wrong_accounts |= {prefix + name for name in wrong}
        for _, history in () if days else self.users.scan():
            findings.visitors += 1
            findings.typed += history.is_typed
        return findings

    def _check_rows(self, batch: Sequence[StoredEvent], repair: bool) -> set[str]:
        """A row is right if merging its events into it would change nothing."""
        keys, change = self.histories.additions(batch)
        wrong = self.users.would_change(keys, change)
        if wrong and any(self.clock.now() - stored.arrived < _IN_FLIGHT for stored in batch):
            # An event may be between the ledger and its row.
            time.sleep(0.5)
            wrong = self.users.would_change(wrong, change)
        if repair:
            self.users.change(wrong, change)
        return wrong
