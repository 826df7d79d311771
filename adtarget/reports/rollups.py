"""Rollups: the ledger's facts in a local file for each day, so that a report reads little of it.

A report stays exact and current. It takes from the ledger what came after a rollup was made, and
every hour that has changed since.
"""

import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import islice
from pathlib import Path
from secrets import token_hex
from typing import NamedTuple

from adtarget.domain import times
from adtarget.reports import rollup_files
from adtarget.reports.facts import QUARTER, DeliveredEvents, Fact
from adtarget.reports.rollup_files import Selection, Span
from adtarget.storage.tables.day_marks import LATE
from adtarget.storage.tables.meta import Meta

SMALL_LEDGER = 5000
"""With fewer events, reading them all is quick enough."""
_SETTLED = 90 * times.SECOND
"""By then a marked change has been written, even by a machine whose clock is a minute off."""
_MOST_OFTEN = times.MINUTE
_FORMAT = 2


class _Rollup(NamedTuple):
    day: int
    made: int
    """When its scan of the ledger began."""
    folder: Path

    @property
    def path(self) -> Path:
        return self.folder / f"{self.day}-{self.made}.parquet"

    @property
    def span(self) -> Span:
        """It leaves out its last minutes, whose events arrive with no mark."""
        start = self.day * times.DAY
        return start, max(start, min(start + times.DAY, self.made - LATE - _SETTLED))

    def changed_hours(self, marks: Mapping[int, int]) -> list[int]:
        return sorted(hour for hour, at in marks.items() if at > self.made - _SETTLED)


@dataclass(frozen=True, slots=True)
class Rollups:
    root: Path
    generation: Meta
    """Names the rollups that belong to this store, on every machine."""
    events: DeliveredEvents

    def facts(
        self,
        start: int,
        stop: int | None,
        fields: Collection[str],
        wanted: Mapping[str, Sequence[str]],
    ) -> Iterator[Fact]:
        """Only `fields` are sure to be filled in. Facts that are not `wanted` may be left out."""
        paths, spans = self._usable(start, stop, fields)
        if spans:
            yield from self._with_owners(rollup_files.read(Selection(paths, spans, wanted), fields))
        yield from self._outside(spans, start, stop)

    def leading_ads(
        self,
        start: int,
        stop: int | None,
        wanted: Mapping[str, Sequence[str]],
        figure: str,
        count: int,
    ) -> set[str] | None:
        """Ads that include the `count` with most of that figure. None if there are no more."""
        paths, spans = self._usable(start, stop, ["adId"])
        if not spans:
            return None
        leading = rollup_files.leading_ads(Selection(paths, spans, wanted), figure, count + 1)
        if len(leading) <= count:
            return None
        return {*leading, *(fact.adId for fact in self._outside(spans, start, stop) if fact.adId)}

    def refresh(self, most_days: int | None = None) -> None:
        """Make again, newest first, those that would cover more of the ledger if they were."""
        held, ledger = self._held(), self.events.ledger
        if not held and not any(islice(ledger.scan(), SMALL_LEDGER, None)):
            return
        folder, marked = self._folder(), ledger.marks.days()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        due = (
            day
            for day, hours in sorted(ledger.marks.late_changes().items(), reverse=True)
            if self._is_due(held.get(day) or _Rollup(day, 0, folder), marked.get(day, 0), hours)
        )
        for day in islice(due, most_days):
            rollup = _Rollup(day, self.events.clock.now(), folder)
            rollup_files.write(rollup.path, self.events.facts(*rollup.span))
        self._remove_outdated(folder)

    def warm_up(self) -> None:
        if self.root.exists():
            rollup_files.database()

    def discard(self) -> None:
        """Have every machine make its own again."""
        self.generation.delete([""])

    def _is_due(self, rollup: _Rollup, marked: int, hours: Mapping[int, int]) -> bool:
        now, end = self.events.clock.now(), (rollup.day + 1) * times.DAY
        if now - rollup.made < _MOST_OFTEN or end <= self.events.erasures.horizon:
            return False
        if changed := rollup.changed_hours(hours):
            if any(hours[hour] <= now - _SETTLED for hour in changed):
                return True
            if end < now:
                return False
        return rollup.span[1] < end and marked > rollup.span[1] - 2 * times.MINUTE

    def _outside(self, spans: list[Span], start: int, stop: int | None) -> Iterator[Fact]:
        """From the ledger, the facts that those spans leave out."""
        firsts, lasts = [start, *(span[1] for span in spans)], [*(span[0] for span in spans), stop]
        for first, last in zip(firsts, lasts, strict=True):
            if first != last:
                yield from (fact for _, fact in self.events.facts(first, last))

    def _usable(
        self, start: int, stop: int | None, fields: Collection[str]
    ) -> tuple[list[Path], list[Span]]:
        """The files for that time, and the spans in which they are right."""
        if not (held := self._held()):
            return [], []
        marks = self.events.ledger.marks.late_changes()
        # Past retention only some events count, and that line moves all the time.
        start = -(-max(start, self.events.erasures.horizon) // QUARTER) * QUARTER
        paths: list[Path] = []
        spans: list[Span] = []
        for day, rollup in sorted(held.items()):
            first, last = max(start, rollup.span[0]), rollup.span[1]
            last = last if stop is None else min(last, stop // QUARTER * QUARTER)
            changed = rollup.changed_hours(marks.get(day, {}))
            if first < last:
                is_whole = not changed and all(self._ends_a_day(t, rollup) for t in (first, last))
                paths.append(
                    rollup_files.summary_for(rollup.path, fields) if is_whole else rollup.path
                )
            for hour in (*changed, last):
                if first < (end := min(hour, last)):
                    joined = spans.pop()[0] if spans and spans[-1][1] == first else first
                    spans.append((joined, end))
                first = max(first, hour + times.HOUR)
        return paths, spans

    def _ends_a_day(self, moment: int, rollup: _Rollup) -> bool:
        """A summary's row is the part of a local day that lies in its rollup."""
        day_of = self.events.clock.day
        return moment in rollup.span or day_of(moment) != day_of(moment - 1)

    def _with_owners(self, facts: Iterator[Fact]) -> Iterator[Fact]:
        """For events whose ad was unknown when the rollup was made."""
        former = None
        for fact in facts:
            if fact.comp is None and fact.adId:
                former = self.events.former_owners.by_ad() if former is None else former
                if deal := self.events.next_deal(fact.adId, 0, former):
                    fact = fact._replace(
                        comp=deal.comp, adHy=deal.industry, campaignId=deal.campaign_id
                    )
            yield fact

    def _folder(self) -> Path:
        generation = self.generation.put_if_absent("", token_hex(8).encode())
        about = f"{_FORMAT} {self.events.clock.zone}".encode()
        return self.root / blake2b(about, key=generation, digest_size=8).hexdigest()

    def _all(self, folder: Path) -> list[_Rollup]:
        names = (path.stem.split("-") for path in folder.glob("*.parquet"))
        return sorted(_Rollup(int(day), int(made), folder) for day, made in names)

    def _held(self) -> dict[int, _Rollup]:
        """The newest of each day."""
        return {one.day: one for one in self._all(self._folder())} if self.root.exists() else {}

    def _remove_outdated(self, folder: Path) -> None:
        # A report may still be reading one that was replaced a moment ago.
        every, settled = self._all(folder), self.events.clock.now() - _SETTLED
        newest = {one.day: one.made for one in every if one.made < settled}
        for one in every:
            if one.made < newest.get(one.day, 0) or one.span[1] <= self.events.erasures.horizon:
                one.path.unlink(missing_ok=True)
                for summary in folder.glob(f"{one.path.stem}.*"):
                    summary.unlink(missing_ok=True)
        for other in set(self.root.iterdir()) - {folder}:
            shutil.rmtree(other, ignore_errors=True)
