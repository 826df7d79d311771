"""META: the history of changes.

A row `changes:<stamp>` holds some changes that one author made at once, so that an import writes
few of them. A row `changed:<filter><tab><stamp>` points to it for each filter that finds any of
those. Stamps fall as time passes, so a scan meets the newest first.
"""

import secrets
import threading
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
import orjson
from more_itertools import chunked, constrained_batches

from adtarget.domain.authors import Author
from adtarget.domain.records import Record
from adtarget.storage.stores.base import Store
from adtarget.storage.tables.layout import META, VALUE

STAMP = r"[0-9a-f]{20}"
_LAST_MICROSECOND = 16**14 - 1
_ROW_BYTES = 32 * 1024
_ROWS_A_READ = 20
_ROW = b"changes:"
_CHANGES = b"m:changes"


class Change(Record):
    id: str
    action: str
    comp: str | None = None
    before: dict[str, Any] | None = None
    after: dict[str, Any] | None = None
    former_comp: str | None = None
    """Whose it was before, if it has moved to another merchant."""


class Occasion(Record):
    """What the changes in one row have in common."""

    time: int
    kind: str
    by: str
    role: str
    via: str


class ChangeTable:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._latest = 0
        self._stamping = threading.Lock()

    def add(self, now: int, kind: str, author: Author, changes: Iterable[Change]) -> None:
        occasion = Occasion(now, kind, *author).encode()
        # So that a search by two filters reads no row that only one of them finds.
        pointer = {VALUE: f"{kind}\t{author.by}".encode()}
        rows = {}
        encoded = ((change, msgspec.json.encode(change)) for change in changes)
        for some in constrained_batches(
            encoded, _ROW_BYTES, get_len=lambda pair: len(pair[1]), strict=False
        ):
            stamp = self._stamp(now)
            listed = b"[%s]" % b",".join(text for _, text in some)
            rows[_ROW + stamp] = {VALUE: occasion, _CHANGES: listed}
            filters = {"all", f"kind={kind}", f"by={author.by}"}
            filters |= {f"id={change.id}" for change, _ in some}
            filters |= {f"comp={c}" for one, _ in some for c in (one.comp, one.former_comp) if c}
            rows |= {_pointers(found_by) + stamp: pointer for found_by in filters}
        if rows:
            self._store.put(META, rows)

    def read(
        self,
        found_by: str,
        kind: str | None,
        by: str | None,
        span: tuple[int, int | None],
        first: str,
    ) -> Iterator[tuple[str, Occasion, list[Change]]]:
        """The rows that a filter such as `comp=Velo` finds, newest first, from the stamp `first`.

        A row may hold other changes too. `span` is a start and an exclusive end.
        """
        prefix, (since, until) = _pointers(found_by), span
        start = max(first.encode(), b"" if until is None else _falling(until * 1000 - 1))
        stamps = (
            key.removeprefix(prefix)
            for key, row in self._store.scan(
                META, prefix + start, prefix + _falling(since * 1000) + b"~"
            )
            for its_kind, _, its_author in [row[VALUE][0].decode().partition("\t")]
            if kind in (None, its_kind) and by in (None, its_author)
        )
        for some in chunked(stamps, _ROWS_A_READ):
            rows = self._store.get(META, [_ROW + stamp for stamp in some])
            for stamp in some:
                # On HBase, a write that failed may have stored a pointer and not its row.
                if row := rows.get(_ROW + stamp):
                    changes = map(Change.from_fields, orjson.loads(row[_CHANGES][0]))
                    yield stamp.decode(), Occasion.decode(row[VALUE][0]), list(changes)[::-1]

    def _stamp(self, now: int) -> bytes:
        with self._stamping:
            # Counted up within a millisecond, to keep the order of one process's changes.
            self._latest = max(self._latest + 1, now * 1000)
            return _falling(self._latest) + secrets.token_hex(3).encode()


def _falling(microseconds: int) -> bytes:
    return b"%014x" % max(0, _LAST_MICROSECOND - max(0, microseconds))


def _pointers(found_by: str) -> bytes:
    """The tab keeps `comp=Velo` apart from `comp=Velo Ltd`, since no name holds one."""
    return f"changed:{found_by}\t".encode()
