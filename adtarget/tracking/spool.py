"""Events that wait on local disk, a file each, while the store is unavailable."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import orjson

from adtarget.domain.events import Event, IncomingEvent


@dataclass(frozen=True, slots=True)
class Spool:
    folder: Path

    def add(self, incoming: IncomingEvent) -> None:
        """The file is synced and then renamed, so a crash never leaves half of one to be read."""
        self.folder.mkdir(exist_ok=True)
        draft = self.folder / f"{incoming.event.time}-{incoming.event.nonce}.part"
        try:
            with draft.open("wb") as file:
                file.write(orjson.dumps(incoming._asdict(), default=Event.to_fields))
                file.flush()
                os.fsync(file.fileno())
            draft.rename(draft.with_suffix(".json"))
        finally:
            draft.unlink(missing_ok=True)

    def files(self) -> list[Path]:
        return sorted(self.folder.glob("*.json"))

    def drain(self, store: Callable[[IncomingEvent], None]) -> None:
        """Pass each event to `store`, oldest first, and delete its file once that returns."""
        for path in self.files():
            store(_decode(path.read_bytes()))
            path.unlink(missing_ok=True)


def _decode(data: bytes) -> IncomingEvent:
    held = orjson.loads(data)
    if isinstance(held, list):  # As the first release wrote it.
        return IncomingEvent(Event(**held[0]), *held[1:])
    return IncomingEvent(Event.from_fields(held["event"]), held["visitor"], held["address"])
