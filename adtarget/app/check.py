"""Compares the derived rows with the ledger, and mends them."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from adtarget.billing.biller import Biller
from adtarget.billing.books import Book
from adtarget.billing.campaign_spend import TOPIC as CAMPAIGN_SPEND
from adtarget.billing.credit import TOPIC as CREDIT
from adtarget.billing.reconcile import LedgerCharges, Reconciliation
from adtarget.catalogue.index import TOPIC
from adtarget.domain import times
from adtarget.domain.stored_event import StoredEvent
from adtarget.domain.visitors import user_key
from adtarget.storage.tables.feed import ChangeFeed
from adtarget.storage.tables.ledger import SHARDS, Ledger
from adtarget.storage.tables.users import Users
from adtarget.tracking.conversions.attributor import Attributor
from adtarget.visitors.erasure_filter import ErasureFilter
from adtarget.visitors.histories import HistoryWriter

_BATCH = 20_000
_IN_FLIGHT = 10 * times.SECOND
_PREFIXES = {TOPIC: "", CAMPAIGN_SPEND: "campaign:", CREDIT: "merchant:"}
"""By each book's topic, what its owners' names begin with in the findings."""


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


class Part(NamedTuple):
    """One shard of the ledger, which any process can check."""

    shard: str
    start: int
    stop: int | None
    repair: bool
    serials: dict[str, dict[str, int]]
    """By book and owner, the number of the latest charge before the check began."""


@dataclass(slots=True)
class PartFindings:
    charges: dict[str, LedgerCharges]
    """By book."""
    events: int = 0
    hidden: int = 0
    wrong_rows: set[str] = field(default_factory=set)
    awaiting_purge: set[str | None] = field(default_factory=set)


CheckParts = Callable[[Sequence[Part]], Iterable[PartFindings]]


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

    def check(
        self,
        repair: bool,
        start: int = 0,
        stop: int | None = None,
        elsewhere: CheckParts | None = None,
    ) -> Findings:
        """`start` and `stop` are local midnights. Between two, it reads only those days' events."""
        findings, days, books = Findings(), None, self._books()
        if start or stop:
            days = self.clock.day(start), self.clock.day(stop - 1) if stop else "9999"
            del books[CREDIT]  # It is kept by the month.
        accounts = {topic: Reconciliation(book, days) for topic, book in books.items()}
        serials = {topic: one.serials for topic, one in accounts.items()}
        parts = [Part(shard, start, stop, repair, serials) for shard in SHARDS]
        awaiting_purge = set()
        for found in elsewhere(parts) if elsewhere else map(self.check_part, parts):
            findings.events += found.events
            findings.hidden += found.hidden
            findings.wrong_rows |= found.wrong_rows
            awaiting_purge |= found.awaiting_purge
            for topic, charges in found.charges.items():
                accounts[topic].charges.add(charges)
        # Once an erased user's entries leave an address's row, older events fit in it again.
        # That is no fault, and a repair puts them back.
        findings.wrong_rows -= awaiting_purge
        for topic, one in accounts.items():
            if (wrong := one.wrong(repair)) and repair:
                self.feed.publish(topic, wrong)
            findings.wrong_accounts |= {_PREFIXES[topic] + name for name in wrong}
        for _, history in () if days else self.users.scan():
            findings.visitors += 1
            findings.typed += history.is_typed
        return findings

    def check_part(self, part: Part) -> PartFindings:
        found = PartFindings({topic: LedgerCharges() for topic in part.serials})
        books, events = self._books(), self.ledger.scan(part.start, part.stop, part.shard)
        while batch := list(islice(events, _BATCH)):
            found.events += len(batch)
            found.wrong_rows |= self._check_rows(batch, part.repair)
            if part.repair:
                # For events of a release that had no conversions, or whose ad came after them.
                self.attributor.attribute(batch)
            for stored in batch:
                for topic, charges in found.charges.items():
                    charges.see(stored, books[topic], part.serials[topic])
                if self.erasures.hides(event := stored.event):
                    found.hidden += 1
                    found.awaiting_purge |= {event.ip, user_key(event.user_id or "")}
        return found

    def _books(self) -> dict[str, Book[Any]]:
        biller = self.biller
        return {TOPIC: biller.ads, CAMPAIGN_SPEND: biller.campaigns, CREDIT: biller.credit.book}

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
