"""The embedded store: one SQLite file, shared by any number of processes."""

import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from filelock import FileLock

from adtarget.domain.times import system_time
from adtarget.storage.stores.base import (
    SCAN_PAGE,
    Changes,
    R,
    Row,
    StoreUnavailable,
    T,
    WouldWait,
    hurried,
    scan_in_pages,
)

_LOCK_SECONDS = 30
_HURRIED_SECONDS = 0.05
_KEYS_PER_QUERY = 500
_LOG_PAGES = 24_000
_WITHIN = nullcontext()


class SQLiteStore:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._local = threading.local()
        # SQLite makes a waiting writer sleep and poll. Threads do better to queue here.
        self._writing = threading.Lock()
        self._crowded_until = 0.0
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Switching to WAL does not wait for other connections as a write does.
        with FileLock(path.with_suffix(".lock")), self._failing():
            self._db.execute("PRAGMA page_size = 8192")
            self._db.execute("PRAGMA journal_mode = WAL")
            self._db.execute(
                "CREATE TABLE IF NOT EXISTS families (name, family, PRIMARY KEY (name, family))"
            )

    def __str__(self) -> str:
        return f"embedded, {self._path}"

    def families(self) -> dict[str, set[str]]:
        tables: dict[str, set[str]] = {}
        with self._failing():
            for table, family in self._db.execute("SELECT name, family FROM families"):
                tables.setdefault(table, set()).add(family)
        return tables

    def create(self, table: str, families: Collection[str]) -> None:
        with self.grouped():
            if table not in self.families():
                self._db.execute(
                    f'CREATE TABLE "{table}" (key BLOB, col BLOB, value BLOB, ts INTEGER,'
                    " PRIMARY KEY (key, col)) WITHOUT ROWID"
                )
                pairs = [(table, family) for family in families]
                self._db.executemany("INSERT INTO families VALUES (?, ?)", pairs)

    def get(
        self, table: str, keys: Collection[bytes], timeout: float | None = None
    ) -> dict[bytes, Row]:
        rows: dict[bytes, Row] = {}
        wanted = list(keys)
        try:
            for first in range(0, len(wanted), _KEYS_PER_QUERY):
                some = wanted[first : first + _KEYS_PER_QUERY]
                cells = self._db.execute(_selecting(table, len(some)), some)
                for key, column, value, timestamp in cells:
                    rows.setdefault(key, {})[column] = (value, timestamp)
        except sqlite3.Error as error:
            raise self._away(error) from error
        return rows

    def scan(
        self, table: str, start: bytes = b"", stop: bytes | None = None
    ) -> Iterator[tuple[bytes, Row]]:
        bound, limits = ("", ()) if stop is None else ("AND key < ?", (stop,))
        query = f'SELECT * FROM "{table}" WHERE key >= ? {bound} ORDER BY key'

        def page(first: bytes) -> list[tuple[bytes, Row]]:
            with self._failing(), closing(self._db.execute(query, (first, *limits))) as cells:
                return list(islice(_as_rows(cells), SCAN_PAGE))

        return scan_in_pages(page, start)

    def put(self, table: str, changes: Changes, timestamp: int | None = None) -> None:
        # Without a timestamp a write always wins, even when the system's clock is set back.
        winning = "ts = max(ts, ?4)" if timestamp is None else "ts = ?4 WHERE ?4 >= ts"
        with self.grouped():
            stamp = system_time() if timestamp is None else timestamp
            self._db.executemany(
                f'INSERT INTO "{table}" VALUES (?1, ?2, ?3, ?4)'
                f" ON CONFLICT (key, col) DO UPDATE SET value = ?3, {winning}",
                [
                    (key, column, value, stamp)
                    for key, cells in changes.items()
                    for column, value in cells.items()
                ],
            )

    def swap(
        self, table: str, key: bytes, column: bytes, expected: bytes | None, value: bytes
    ) -> bool:
        change = "SET value = ?3, ts = max(ts, ?4) WHERE key = ?1 AND col = ?2 AND value = ?5"
        if expected:
            query = f'UPDATE "{table}" {change}'
        else:
            query = f'INSERT INTO "{table}" VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE {change}'
        with self.grouped():
            given = (key, column, value, system_time(), expected or b"")
            return self._db.execute(query, given).rowcount == 1

    def delete(self, table: str, keys: Collection[bytes], until: int | None = None) -> None:
        doomed = [(key, until) for key in keys]
        with self.grouped():
            self._db.executemany(
                f'DELETE FROM "{table}" WHERE key = ? AND ts <= ifnull(?, ts)', doomed
            )

    def tick(self) -> None:
        """No write lands late here, so the later of two equal timestamps is the newer."""

    def grouped(self) -> AbstractContextManager[None]:
        """One transaction, which costs far less than one for each call."""
        return _WITHIN if self._db.in_transaction else self._transaction()

    def each(self, work: Callable[[T], R], items: Sequence[T]) -> list[R]:
        return [work(item) for item in items]

    def flush(self) -> None:
        """Rewinding the log holds up writers, so it is done seldom, with little left to sync."""
        with self._failing(), _patience(self._db, _HURRIED_SECONDS):
            [(_, pages, _)] = self._db.execute("PRAGMA wal_checkpoint(PASSIVE)")
            if pages > _LOG_PAGES // 2:
                for mode in ("PASSIVE", "PASSIVE", "RESTART"):
                    self._db.execute(f"PRAGMA wal_checkpoint({mode})").fetchall()

    def close(self) -> None:
        if db := self._local.__dict__.pop("db", None):
            db.close()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        db = self._db
        try:
            if hurried.get():
                self._begin_soon(db)
            else:
                self._begin(db)
            try:
                with db:
                    yield
            finally:
                self._writing.release()
        except sqlite3.Error as error:
            raise self._away(error) from error

    def _begin(self, db: sqlite3.Connection) -> None:
        self._writing.acquire()
        try:
            db.execute("BEGIN IMMEDIATE")
        except BaseException:
            self._writing.release()
            raise

    def _begin_soon(self, db: sqlite3.Connection) -> None:
        """SQLite's own shortest wait is longer than a click's whole transaction."""
        now = time.monotonic()
        if now < self._crowded_until:
            raise WouldWait
        if self._writing.acquire(timeout=_HURRIED_SECONDS):
            with _patience(db, 0):
                while not db.in_transaction and time.monotonic() < now + _HURRIED_SECONDS:
                    try:
                        db.execute("BEGIN IMMEDIATE")
                    except sqlite3.Error:
                        time.sleep(0.00005)
            if db.in_transaction:
                return
            self._writing.release()
        self._crowded_until = now + 5 * _HURRIED_SECONDS
        raise WouldWait

    @property
    def _db(self) -> sqlite3.Connection:
        """This thread's connection. Close the store before a fork, and open another after it."""
        try:
            db: sqlite3.Connection = self._local.db
        except AttributeError:
            with self._failing():
                db = sqlite3.connect(self._path, timeout=_LOCK_SECONDS, isolation_level=None)
                db.execute("PRAGMA synchronous = NORMAL")
                # Rarely reached in a server, where `flush` does it with no request waiting.
                db.execute(f"PRAGMA wal_autocheckpoint = {_LOG_PAGES}")
            if threading.current_thread() is threading.main_thread():
                # Commands write large batches, which would spill out of the default cache.
                db.execute("PRAGMA cache_size = -65536")
            self._local.db = db
        return db

    @contextmanager
    def _failing(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self._away(error) from error

    def _away(self, error: sqlite3.Error) -> StoreUnavailable:
        return StoreUnavailable(f"the embedded store {self._path} failed: {error}")


@contextmanager
def _patience(db: sqlite3.Connection, seconds: float) -> Iterator[None]:
    """How long SQLite itself waits for a lock."""
    db.execute(f"PRAGMA busy_timeout = {seconds * 1000:.0f}")
    try:
        yield
    finally:
        db.execute(f"PRAGMA busy_timeout = {_LOCK_SECONDS * 1000}")


@cache
def _selecting(table: str, keys: int) -> str:
    return f'SELECT * FROM "{table}" WHERE key IN ({",".join("?" * keys)})'


def _as_rows(cells: Iterable[Any]) -> Iterator[tuple[bytes, Row]]:
    current = b""
    row: Row = {}
    for key, column, value, timestamp in cells:
        if key != current:
            if row:
                yield current, row
            current, row = key, {}
        row[column] = (value, timestamp)
    if row:
        yield current, row
