"""Feeds the sketches. A request only queues its events, and the work is done in the background."""

import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from heapq import nlargest
from secrets import token_hex
from typing import Any

from adtarget.catalogue.index import Catalogue
from adtarget.domain import times
from adtarget.domain.events import CONVERSION, NOT_A_PERSON, Event, visitor_of
from adtarget.domain.history import SHOWING_INTEREST
from adtarget.domain.stored_event import StoredEvent
from adtarget.domain.tally import Count
from adtarget.domain.visitors import user_key
from adtarget.storage.tables.sketches import Sketches
from adtarget.storage.tables.tallies import Tallies
from adtarget.tracking.sketches import kinds
from adtarget.tracking.sketches.interest import InterestFilter
from adtarget.tracking.sketches.interrupted import InterruptedEvents
from adtarget.tracking.sketches.kinds import row_key
from adtarget.tracking.sketches.waits import EventPairer
from adtarget.tracking.tallying import counts_of
from adtarget.visitors.erasure_filter import ErasureFilter

SAVE_SECONDS = 1.0
_INTEREST_SECONDS = 20.0
_MOST_HELD = 30_000
# In every zone a day begins on a quarter of an hour, so a quarter lies within one day.
_QUARTER = 15 * times.MINUTE


class SketchCollector:
    def __init__(
        self,
        table: Sketches,
        interest: InterestFilter,
        pairer: EventPairer,
        interrupted: InterruptedEvents,
        tallies: Tallies,
        catalogue: Catalogue,
        erasures: ErasureFilter,
        clock: times.Clock,
    ) -> None:
        self._table, self._interest, self._pairer = table, interest, pairer
        self._catalogue, self._erasures, self._clock = catalogue, erasures, clock
        self._interrupted, self._tallies = interrupted, tallies
        self._untallied: list[Count] = []
        self.note_interrupted = interrupted.add
        self._queue: deque[StoredEvent] = deque()
        self._conversions: deque[tuple[StoredEvent, int]] = deque()
        self._saving = threading.Lock()
        self._writer = token_hex(6)
        self._held: dict[str, Any] = {}
        self._unsaved: set[str] = set()
        self._unreached: list[StoredEvent] = []
        self._unpaired: list[Event] = []
        self._interests: set[tuple[str, str]] = set()
        self._interests_saved = time.monotonic()

    def note(self, stored: Iterable[StoredEvent]) -> None:
        self._queue.extend(stored)

    def note_conversions(self, click: StoredEvent, added: int) -> None:
        if added:
            self._conversions.append((click, added))

    def note_void(self, stored: StoredEvent) -> None:
        """The credit has a cell of its own, so that voiding twice takes it off once."""
        credit = kinds.serialised({"spend": f"-{stored.bill.amount}"})
        day = self._clock.day(stored.event.time)
        self._table.put(f"void-{stored.short_id}", {row_key("totals", day): credit})

    def save(self, everything: bool = False) -> None:
        """Each step forgets its events only when it has worked, so a failure loses nothing."""
        with self._saving:
            for stored in self._interrupted.finished():
                self._queue.append(stored)
            batch = [self._queue.popleft() for _ in range(len(self._queue))]
            self._count([stored for stored in batch if stored.new])
            while self._conversions:
                click, added = self._conversions.popleft()
                self._count_for_campaign(
                    click, CONVERSION, added, self._clock.day(click.event.time)
                )
            self._unreached += (s for s in batch if s.event.flag not in NOT_A_PERSON)
            self._untallied += counts_of(stored for stored in batch if stored.new)
            self._tallies.add(self._untallied)
            self._untallied = []
            # Duplicates do no harm here, and they mend what a load that failed had left out.
            self._count_visitors([stored.event for stored in self._unreached])
            events = [stored.event for stored in self._unreached if stored.new]
            self._pairer.note_impressions(events)
            # A click's impression may be in another worker's queue, so the time between them is
            # measured at the next save.
            nearby = self._unpaired + events
            self._time_waits(nearby if everything else self._unpaired, nearby)
            self._unreached, self._unpaired = [], [] if everything else events

            self._table.put(
                self._writer, {key: kinds.serialised(self._held[key]) for key in self._unsaved}
            )
            self._unsaved.clear()
            if len(self._held) > _MOST_HELD:
                self._held, self._writer = {}, token_hex(6)
            is_due = time.monotonic() - self._interests_saved > _INTEREST_SECONDS
            if everything or is_due or len(self._interests) > 200_000:
                self._interest.add(self._interests)
                self._interests, self._interests_saved = set(), time.monotonic()

    def _sketch(self, make: Callable[[], Any], kind: str, period: str, name: str = "") -> Any:
        key = row_key(kind, period, name)
        self._unsaved.add(key)
        if key not in self._held:
            self._held[key] = make()
        return self._held[key]

    def _by_day(self, items: Iterable[Any], moments: Iterable[int]) -> dict[str, list[Any]]:
        days: dict[int, str] = {}
        grouped = defaultdict(list)
        for item, moment in zip(items, moments, strict=True):
            if (quarter := moment // _QUARTER) not in days:
                days[quarter] = self._clock.day(moment)
            grouped[days[quarter]].append(item)
        return grouped

    def _count(self, batch: Sequence[StoredEvent]) -> None:
        for day, stored in self._by_day(batch, (s.event.time for s in batch)).items():
            clicks = [s.event for s in stored if s.event.type == "click"]
            shown = sum(
                s.event.type == "impression" and s.event.flag not in NOT_A_PERSON for s in stored
            )
            spend = sum(Decimal(s.bill.amount) for s in stored if s.bill.amount)
            totals = self._sketch(dict, "totals", day)
            totals["clicks"] = totals.get("clicks", 0) + len(clicks)
            totals["impressions"] = totals.get("impressions", 0) + shown
            totals["spend"] = format(Decimal(totals.get("spend", 0)) + spend, "f")
            self._count_merchants(s for s in stored if s.live and s.event.type == "click")
            self._count_campaigns(day, stored)
            if addresses := Counter(click.ip for click in clicks if click.ip):
                self._count_sources(day, addresses)
            lately = self._clock.now() - 2 * times.DAY
            trend = Counter(
                (c.time // times.HOUR, c.ad_id) for c in clicks if c.time > lately and not c.flag
            )
            for (hour, ad_id), count in trend.items():
                self._sketch(kinds.trending, "trending", str(hour)).update(ad_id, count)

    def _count_campaigns(self, day: str, stored: Iterable[StoredEvent]) -> None:
        for one in stored:
            kind = one.event.type
            if kind == "click" or (kind == "impression" and one.event.flag not in NOT_A_PERSON):
                self._count_for_campaign(one, kind, 1, day)

    def _count_for_campaign(self, stored: StoredEvent, kind: str, count: int, day: str) -> None:
        if stored.deal and stored.deal.campaign_id:
            for name in (stored.deal.campaign_id, kinds.ALL_CAMPAIGNS):
                counts = self._sketch(dict, "campaign", day, name)
                counts[kind] = counts.get(kind, 0) + count

    def _count_merchants(self, clicks: Iterable[StoredEvent]) -> None:
        by_hour = Counter((s.event.time // times.HOUR, s.deal.comp) for s in clicks if s.deal)
        for (hour, merchant), count in by_hour.items():
            self._sketch(kinds.trending, "merchants", str(hour)).update(merchant, count)

    def _count_sources(self, day: str, addresses: Counter[str]) -> None:
        """Count-min cannot list its items, so the heaviest seen so far are kept beside it."""
        counts, heaviest = (
            self._sketch(kinds.sources, "sources", day),
            self._sketch(dict, "heavy", day),
        )
        for address, count in addresses.items():
            counts.update(address, count)
        top = nlargest(kinds.SOURCES_KEPT, {*heaviest, *addresses}, key=counts.get_estimate)
        heaviest.clear()
        heaviest.update({address: 1 for address in top if self._erasures.erased_until(address) < 0})

    def _count_visitors(self, events: Sequence[Event]) -> None:
        ads = self._catalogue.get_all_fresh({event.ad_id for event in events if event.ad_id})
        industries = {ad_id: ad.industry.casefold() for ad_id, ad in ads.items()}
        for day, some in self._by_day(events, (event.time for event in events)).items():
            by_ad: dict[str | None, set[str]] = defaultdict(set)
            for event in some:
                if visitor := visitor_of(event):
                    by_ad[event.ad_id].add(visitor)
            by_industry: dict[str | None, set[str]] = defaultdict(set)
            for ad_id, visitors in by_ad.items():
                by_industry[industries.get(ad_id or "")] |= visitors
            for kind, groups in (("ad", by_ad), ("industry", by_industry)):
                for name, visitors in groups.items():
                    if name:
                        self._reach(kind, day, name, visitors)
            self._reach("visitors", day, "", set().union(*by_industry.values()))
        for event in events:
            if event.type in SHOWING_INTEREST and (industry := industries.get(event.ad_id or "")):
                if event.ip:
                    self._interests.add((event.ip, industry))
                if event.user_id:
                    self._interests.add((user_key(event.user_id), industry))

    def _reach(self, kind: str, day: str, name: str, visitors: Iterable[str]) -> None:
        update = self._sketch(kinds.reach, kind, day, name).update
        for visitor in visitors:
            update(visitor)

    def _time_waits(self, events: Sequence[Event], nearby: Sequence[Event]) -> None:
        if not events:
            return
        # Both read the store, so both come before any sketch is changed.
        waits = {
            "toClick": list(self._pairer.to_click(events, nearby)),
            "toPurchase": list(self._pairer.to_purchase(events, nearby)),
        }
        for name, pairs in waits.items():
            for event, wait in pairs:
                self._sketch(kinds.waits, name, self._clock.day(event.time)).update(wait / 1000)
