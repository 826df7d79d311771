"""Events that wait on local disk, a file each, while the store is unavailable."""

import errno
import logging
import os
from collections.abc import Callable
from pathlib import Path

import orjson
from cachetools.func import ttl_cache

from adtarget.domain import limits
from adtarget.domain.billing import Deal
from adtarget.domain.errors import Problem
from adtarget.domain.events import Event, IncomingEvent
from adtarget.domain.records import Record

log = logging.getLogger(__name__)


class Spool:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # Listing a large folder for each event would cost more than storing it.
        self._recent_size = ttl_cache(ttl=2)(lambda: len(self.files()))

    def add(self, incoming: IncomingEvent) -> None:
        """The file is synced and then renamed, so a crash never leaves half of one to be read."""
        # Pixels may fill only half, so that they never crowd out clicks.
        room = limits.SPOOLED_EVENTS // (1 if incoming.event.type == "click" else 2)
        if self._recent_size() >= room:
            raise OSError(errno.ENOSPC, f"the spool holds {room:,} events")
        self._folder.mkdir(exist_ok=True)
        draft = self._folder / f"{incoming.event.time}-{incoming.event.nonce}.part"
        try:
            with draft.open("wb") as file:
                file.write(orjson.dumps(incoming._asdict(), default=_fields_of))
                file.flush()
                os.fsync(file.fileno())
            draft.rename(draft.with_suffix(".json"))
        finally:
            draft.unlink(missing_ok=True)

    def files(self) -> list[Path]:
        return sorted(self._folder.glob("*.json"))

    def set_aside(self) -> list[Path]:
        return sorted(self._folder.glob("*.bad"))

    def drain(self, store: Callable[[IncomingEvent], None]) -> None:
        """Pass each event to `store`, oldest first, and delete its file once that returns."""
        for path in self.files():
            try:
                incoming = _decode(path.read_bytes())
            except (OSError, Problem, ValueError, TypeError, LookupError, AttributeError) as error:
                bad = path.rename(path.with_suffix(".bad"))
                log.error("%s cannot be read, and is set aside: %r", bad, error)
            else:
                store(incoming)
                path.unlink(missing_ok=True)


def _fields_of(record: Record) -> dict[str, object]:
    return record.to_fields()


def _decode(data: bytes) -> IncomingEvent:
    held = orjson.loads(data)
    if isinstance(held, list):  # As the first release wrote it.
        return IncomingEvent(Event.from_fields(Event(**held[0]).to_fields()), *held[1:])
    known = {name: held.get(name) for name in IncomingEvent._fields}
    deal = known["deal"] and Deal.from_fields(known["deal"])
    return IncomingEvent(**known)._replace(event=Event.from_fields(held["event"]), deal=deal)
