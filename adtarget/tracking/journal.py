"""Openings of tracking links that wait on local disk: pixels in busy times, and any in an outage.

All of a machine's workers append lines to one file. Whoever stores them first renames that file, so
a worker that finds its file renamed after a write cannot know whether the line was read. It writes
the line again, and the ledger takes the second copy for a retry.
"""

import errno
import logging
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from io import FileIO
from pathlib import Path

import orjson
from cachetools.func import ttl_cache
from filelock import FileLock
from more_itertools import chunked

from adtarget.domain import limits
from adtarget.domain.billing import Deal
from adtarget.domain.errors import Problem
from adtarget.domain.events import Event, IncomingEvent
from adtarget.domain.records import Record

log = logging.getLogger(__name__)

_BATCH = 500
_BEHIND_BYTES = 128 * 1024
"""About 200 events. Past that, pixels are answered more slowly."""
_UNREADABLE = (Problem, ValueError, TypeError, LookupError, AttributeError)

Store = Callable[[Sequence[IncomingEvent]], None]


class Journal:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._current = str(folder / "current.jsonl")
        self._open: tuple[FileIO, int] | None = None
        """The current file as this worker last opened it, and its inode."""
        self._draining = FileLock(folder.with_suffix(".lock"))
        self._recently_waiting = ttl_cache(ttl=1)(self.waiting)

    def add(self, incoming: IncomingEvent) -> bool:
        """Once this returns, the event outlives the process. Says whether the store is behind."""
        is_click = incoming.event.type == "click"
        # Pixels may fill only half, so that they never crowd out clicks.
        if self._recently_waiting() >= (room := limits.JOURNAL_EVENTS // (1 if is_click else 2)):
            raise OSError(errno.ENOSPC, f"the journal holds {room:,} events")
        # The line break comes first, so that a line cut short by a full disk spoils no other.
        line = b"\n" + orjson.dumps(incoming._asdict(), default=_fields_of)
        while True:
            file, inode = self._opened()
            if file.write(line) < len(line):
                raise OSError(errno.ENOSPC, "the journal's disk is full")
            if is_click:
                os.fsync(file.fileno())
            if (status := self._status()) and status.st_ino == inode:
                return status.st_size > _BEHIND_BYTES

    def is_behind(self) -> bool:
        return bool((status := self._status()) and status.st_size > _BEHIND_BYTES)

    def is_empty(self) -> bool:
        return not (self._status() or self._closed())

    def waiting(self) -> int:
        count = 0
        for path in (*self._closed(), Path(self._current)):
            with suppress(FileNotFoundError):
                status = path.stat()
                count += _count_lines(path, status.st_size, status.st_mtime_ns)
        return count

    def set_aside(self) -> list[Path]:
        return sorted(self._folder.glob("*.bad"))

    def drain(self, store: Store) -> None:
        """Pass on all that was added before this call, and delete each file once it is stored."""
        if self.is_empty():
            return
        with self._draining.acquire(poll_interval=0.005):
            while backlog := self._closed():
                # After an outage, new events take turns with the old ones.
                fresh = self._close_current() if self.is_behind() else None
                for path in filter(None, (backlog[0], fresh)):
                    self._store_file(path, store)
            if fresh := self._close_current():
                self._store_file(fresh, store)

    def _status(self) -> os.stat_result | None:
        try:
            return os.stat(self._current)  # noqa: PTH116
        except FileNotFoundError:
            return None

    def _opened(self) -> tuple[FileIO, int]:
        """The file before is not closed here, since another thread may still be writing to it."""
        status, held = self._status(), self._open
        if not (held and status and status.st_ino == held[1]):
            self._folder.mkdir(exist_ok=True)
            file = _ClosedWhenUnused(self._current, "a")
            held = self._open = file, os.fstat(file.fileno()).st_ino
        return held

    def _close_current(self) -> Path | None:
        with suppress(FileNotFoundError):
            return Path(self._current).rename(self._folder / f"{time.time_ns()}.json")
        return None

    def _closed(self) -> list[Path]:
        """The first release's spool, with one event in each file, is read in the same way."""
        return sorted(self._folder.glob("*.json"))

    def _store_file(self, path: Path, store: Store) -> None:
        unreadable: list[bytes] = []
        for batch in chunked(_events_in(path, unreadable), _BATCH):
            store(batch)
        if unreadable:
            bad = path.with_suffix(".bad")
            bad.write_bytes(b"\n".join(unreadable))
            log.error("%s holds %d lines that cannot be read", bad, len(unreadable))
        path.unlink()


class _ClosedWhenUnused(FileIO):
    def __del__(self) -> None:
        self.close()


@lru_cache(4096)
def _count_lines(path: Path, size: int, modified: int) -> int:
    return len(path.read_bytes().strip().splitlines())


def _events_in(path: Path, unreadable: list[bytes]) -> Iterator[IncomingEvent]:
    for line in dict.fromkeys(filter(None, path.read_bytes().split(b"\n"))):
        try:
            yield _decode(line)
        except _UNREADABLE as error:
            # Such a line was still being written, or met a full disk, and was not acknowledged.
            if not (isinstance(error, orjson.JSONDecodeError) and path.stem.isdigit()):
                unreadable.append(line)


def _fields_of(record: Record) -> dict[str, object]:
    return record.to_fields()


def _decode(data: bytes) -> IncomingEvent:
    held = orjson.loads(data)
    if isinstance(held, list):  # As the first release wrote it.
        return IncomingEvent(Event.from_fields(Event(**held[0]).to_fields()), *held[1:])
    known = {name: held.get(name) for name in IncomingEvent._fields}
    deal = known["deal"] and Deal.from_fields(known["deal"])
    return IncomingEvent(**known)._replace(event=Event.from_fields(held["event"]), deal=deal)
