"""The history of changes: who changed what and when, with the values before and after.

A change is recorded just before it is stored. So none is ever missing, though one whose write then
failed is listed, and again when it is retried.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from adtarget.app.access import ApiKey
from adtarget.domain import authors, times
from adtarget.domain.errors import Invalid
from adtarget.domain.merchant_rules import changed_fields
from adtarget.reports.query import ReportQuery
from adtarget.storage.tables.changes import STAMP, Change, ChangeTable, Occasion

T = TypeVar("T")
KINDS = ("ad", "campaign", "merchant", "key", "placement", "segment")

_PUBLISHER = "publisher"
_CURSOR = re.compile(rf"({STAMP})-([0-9]{{1,6}})")


class ChangeQuery(NamedTuple):
    kind: str | None = None
    id: str | None = None
    comp: str | None = None
    by: str | None = None
    first_day: date | None = None
    last_day: date | None = None
    limit: int = 100
    after: str | None = None
    """The `next` of the page before."""


class History:
    def __init__(self, table: ChangeTable, clock: times.Clock) -> None:
        self._table = table
        self._clock = clock

    def add(self, kind: str, changes: Iterable[Change]) -> None:
        if (author := authors.current()) != authors.RESCAN:
            self._table.add(self._clock.now(), kind, author, changes)

    def listener(
        self, kind: str, fields_of: Callable[[T], dict[str, Any]], owner: Callable[[T], str | None]
    ) -> Callable[[Mapping[str, T], Mapping[str, T]], None]:
        """For a table's `before_change`, so that no way of writing to it goes unrecorded."""

        def change(item_id: str, old: T | None, new: T | None) -> Change | None:
            if old is None:
                assert new is not None
                return Change(item_id, "created", owner(new), after=fields_of(new))
            if new is None:
                return Change(item_id, "deleted", owner(old), before=fields_of(old))
            before, after = fields_of(old), fields_of(new)
            if owner(old) != owner(new):
                return Change(item_id, "changed", owner(new), before, after, owner(old))
            before, after = changed_fields(after, before), changed_fields(before, after)
            return Change(item_id, "changed", owner(new), before, after) if after else None

        def listen(old: Mapping[str, T], new: Mapping[str, T]) -> None:
            changes = (change(one, old.get(one), new.get(one)) for one in {**old, **new})
            self.add(kind, filter(None, changes))

        return listen

    def page(self, key: ApiKey, query: ChangeQuery) -> dict[str, Any]:
        """Newest first. `next` is there if more follow."""
        query = query._replace(comp=key.confine(query.comp))
        found = list(islice(self._matching(query, key.merchant), query.limit + 1))
        page: dict[str, Any] = {"changes": [shown for _, shown in found[: query.limit]]}
        return page | {"next": found[-1][0]} if len(found) > query.limit else page

    def _matching(
        self, query: ChangeQuery, reader: str | None
    ) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each change as it is shown, after the cursor at which a page would start with it."""
        first, skipped = "", 0
        if query.after:
            if not (cursor := _CURSOR.fullmatch(query.after)):
                raise Invalid("after", "is not the `next` of a page", query.after)
            first, skipped = cursor[1], int(cursor[2])
        span = ReportQuery(query.first_day, query.last_day).span(self._clock)
        # The filter that is likely to find the fewest.
        named = (name for name in ("id", "comp", "by", "kind") if getattr(query, name))
        found_by = next((f"{name}={getattr(query, name)}" for name in named), "all")
        by = None if reader and query.by == _PUBLISHER else query.by
        for stamp, occasion, changes in self._table.read(found_by, query.kind, by, span, first):
            shown = [
                _shown(occasion, change, reader)
                for change in changes
                if query.id in (None, change.id)
                and (query.comp is None or query.comp in (change.comp, change.former_comp))
            ]
            for place, one in enumerate(shown):
                if query.by in (None, one["by"]) and (stamp != first or place >= skipped):
                    yield f"{stamp}-{place}", one


def _shown(occasion: Occasion, change: Change, reader: str | None) -> dict[str, Any]:
    """A merchant sees neither the other side of a move, nor which of the publisher's keys acted."""
    author = {"by": occasion.by, "role": occasion.role, "via": occasion.via}
    if reader and occasion.role != authors.MERCHANT:
        author = {"by": _PUBLISHER, "role": occasion.role}
    if reader and change.former_comp:
        change = (
            Change(change.id, "created", reader, after=change.after)
            if reader == change.comp
            else Change(change.id, "deleted", reader, before=change.before)
        )
    return {
        "time": times.iso(occasion.time),
        **author,
        "kind": occasion.kind,
        "id": change.id,
        "comp": change.comp,
        "action": change.action,
        "before": change.before,
        "after": change.after,
    }
