"""Stores the openings of tracking links. While the store is away, they wait on local disk."""

import logging
import os
from collections.abc import Callable
from pathlib import Path

import orjson

from adtarget.domain.events import Event
from adtarget.store.base import StoreAway
from adtarget.tracking.arrivals import Arrival
from adtarget.tracking.recorder import Recorder

log = logging.getLogger(__name__)


class Openings:
    def __init__(self, recorder: Recorder, spool: Path, store_is_slow: Callable[[], bool]) -> None:
        self._recorder = recorder
        self._spool = spool
        self._store_is_slow = store_is_slow

    def record(self, arrival: Arrival) -> None:
        """Never fails, since a visitor is waiting to be redirected."""
        try:
            if self._store_is_slow():
                raise StoreAway("the store is slow")
            self._store(arrival)
        except StoreAway:
            try:
                self._keep(arrival)
            except OSError as error:
                log.error("a %s on %s is lost: %s", arrival.event.type, arrival.event.ad_id, error)

    def waiting(self) -> list[Path]:
        return sorted(self._spool.glob("*.json"))

    def drain(self) -> None:
        for path in self.waiting():
            event, *hashes = orjson.loads(path.read_bytes())
            self._store(Arrival(Event(**event), *hashes))
            path.unlink(missing_ok=True)

    def _store(self, arrival: Arrival) -> None:
        """Safe to repeat: the opening's nonce tells its own stored copy from an earlier one's."""
        event = arrival.event
        [stored] = self._recorder.admit([arrival])
        if event.type == "click" and stored.event.nonce != event.nonce:
            again = event._replace(event_id=None, flag="repeat")
            self._recorder.admit([arrival._replace(event=again)])

    def _keep(self, arrival: Arrival) -> None:
        self._spool.mkdir(exist_ok=True)
        draft = self._spool / f"{arrival.event.time}-{arrival.event.nonce}.part"
        try:
            with draft.open("wb") as file:
                file.write(orjson.dumps([arrival.event._asdict(), *arrival[1:]]))
                file.flush()
                os.fsync(file.fileno())
            draft.rename(draft.with_suffix(".json"))
        finally:
            draft.unlink(missing_ok=True)
