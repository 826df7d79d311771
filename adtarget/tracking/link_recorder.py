"""Records that a tracking link was opened. While the store is unavailable, it uses the spool."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from adtarget.billing.invalid_traffic.pace import PaceFilter
from adtarget.billing.invalid_traffic.reopened import ReopenedLinks
from adtarget.domain.errors import Problem
from adtarget.domain.events import IncomingEvent
from adtarget.storage.tables.ledger import Ledger
from adtarget.tracking.placement_names import UndeclaredPlacements
from adtarget.tracking.recorder import Recorder
from adtarget.tracking.spool import Spool

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class LinkRecorder:
    recorder: Recorder
    ledger: Ledger
    pace: PaceFilter
    reopened: ReopenedLinks
    placements: UndeclaredPlacements
    spool: Spool
    store_is_slow: Callable[[], bool]

    def record(self, incoming: IncomingEvent) -> None:
        """Never raises, since a visitor is waiting to be redirected."""
        if not self.store_is_slow():
            with suppress(Problem):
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
        if not self.pace.allows(incoming):
            is_repeat = event.type == "click" and event.event_id and self.ledger.find(event)
            self.recorder.count_only(incoming, event.flag or ("repeat" if is_repeat else "pace"))
            return
        if event.placement and incoming.deal and incoming.deal.undeclared:
            event = event.replace(placement=self.placements.admit(event.placement))
        if not event.flag:
            [stored] = self.recorder.record_enriched([incoming._replace(event=event)])
            # Every opening of one link has the same event id, but a nonce of its own. Another
            # nonce in the ledger means that the link was opened before.
            if event.type != "click" or stored.event.nonce == event.nonce:
                return
            event = event.replace(event_id=None, flag="repeat")
        if self.reopened.may_store(incoming):
            self.recorder.record_enriched([incoming._replace(event=event)])
        else:
            self.recorder.count_only(incoming, event.flag or "repeat")
