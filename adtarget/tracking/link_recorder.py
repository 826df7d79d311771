"""Records that a tracking link was opened. While the store is unavailable, it uses the spool."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from adtarget.domain.events import IncomingEvent
from adtarget.storage.stores.base import StoreUnavailable
from adtarget.tracking.recorder import Recorder
from adtarget.tracking.spool import Spool

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class LinkRecorder:
    recorder: Recorder
    spool: Spool
    store_is_slow: Callable[[], bool]

    def record(self, incoming: IncomingEvent) -> None:
        """Never raises, since a visitor is waiting to be redirected."""
        if not self.store_is_slow():
            with suppress(StoreUnavailable):
                self._store(incoming)
                return
        try:
            self.spool.add(incoming)
        except OSError as error:
            log.error("a %s on %s is lost: %s", incoming.event.type, incoming.event.ad_id, error)

    def drain(self) -> None:
        self.spool.drain(self._store)

    def _store(self, incoming: IncomingEvent) -> None:
        event = incoming.event
        [stored] = self.recorder.record_enriched([incoming])
        # Every opening of one link has the same event id, but a nonce of its own. Another nonce in
        # the ledger means that the link was opened before, so this click is stored as a repeat.
        if event.type == "click" and stored.event.nonce != event.nonce:
            again = event.replace(event_id=None, flag="repeat")
            self.recorder.record_enriched([incoming._replace(event=again)])
