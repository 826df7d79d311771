"""Records that a tracking link was opened: at once if it can, and otherwise through the journal."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from adtarget.billing.invalid_traffic.pace import PaceFilter
from adtarget.billing.invalid_traffic.reopened import ReopenedLinks
from adtarget.domain.errors import Problem
from adtarget.domain.events import IncomingEvent
from adtarget.storage.tables.ledger import Ledger
from adtarget.tracking.journal import Journal
from adtarget.tracking.placement_names import UndeclaredPlacements
from adtarget.tracking.recorder import Recorder

log = logging.getLogger(__name__)

_BUSY_SECONDS = 0.25
_LONGEST_WAIT_SECONDS = 1


class NotRecorded(Problem):
    """Neither the store nor the journal could take the event."""


@dataclass(slots=True)
class LinkRecorder:
    recorder: Recorder
    ledger: Ledger
    pace: PaceFilter
    reopened: ReopenedLinks
    placements: UndeclaredPlacements
    journal: Journal
    store_is_slow: Callable[[], bool]
    _storing_a_pixel: threading.Lock = field(default_factory=threading.Lock)
    _busy_until: float = 0

    def record(self, incoming: IncomingEvent) -> None:
        """A click that is lost is only logged, since its visitor must still be redirected."""
        is_click = incoming.event.type == "click"
        if self._stored(incoming) if is_click else self._stored_if_alone(incoming):
            return
        try:
            is_behind = self.journal.add(incoming)
        except OSError as error:
            if is_click or not self._stored(incoming):
                log.error(
                    "a %s on %s is lost: %s", incoming.event.type, incoming.event.ad_id, error
                )
                if not is_click:
                    raise NotRecorded(f"this was not recorded: {error.strerror}") from None
        else:
            if is_behind and not is_click:
                self._wait_for_the_store()

    def drain(self) -> None:
        self.journal.drain(self._store_batch)

    def _stored(self, incoming: IncomingEvent) -> bool:
        if not self.store_is_slow():
            with suppress(Problem):
                self._store(incoming)
                return True
        return False

    def _stored_if_alone(self, incoming: IncomingEvent) -> bool:
        """On a quiet site a pixel counts before it is answered. Once two overlap, they go in
        batches until there is a pause."""
        now = time.monotonic()
        if now < self._busy_until or not self._storing_a_pixel.acquire(blocking=False):
            self._busy_until = max(self._busy_until, now + _BUSY_SECONDS)
            return False
        try:
            return self._stored(incoming)
        finally:
            self._storing_a_pixel.release()

    def _wait_for_the_store(self) -> None:
        """Pixels are answered no faster than they are stored, so that budgets stay current."""
        deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
        while self.journal.is_behind() and not self.store_is_slow() and time.monotonic() < deadline:
            time.sleep(0.02)

    def _store(self, incoming: IncomingEvent) -> None:
        if reason := self._too_many(incoming):
            self.recorder.count_only(incoming, reason)
        else:
            self._store_admitted(self._with_known_placement(incoming))

    def _store_batch(self, batch: Sequence[IncomingEvent]) -> None:
        plain: list[IncomingEvent] = []
        excess: dict[tuple[object, ...], list[IncomingEvent]] = defaultdict(list)
        for incoming in batch:
            event = incoming.event
            if event.flag or event.type == "click":
                self._store(incoming)
            elif self._too_many(incoming):
                about = (
                    event.type,
                    event.ad_id,
                    event.placement,
                    self.recorder.clock.day(event.time),
                )
                excess[*about, incoming.deal and incoming.deal.comp].append(incoming)
            else:
                plain.append(self._with_known_placement(incoming))
        if plain:
            self.recorder.record_pixels(plain)
        for alike in excess.values():
            self.recorder.count_only(alike[0], "pace", len(alike))

    def _too_many(self, incoming: IncomingEvent) -> str | None:
        """The reason to count it without storing it, if its sender is past their pace."""
        if self.pace.allows(incoming):
            return None
        event = incoming.event
        held = self.ledger.find(event) if event.event_id else None
        if held and held.event.nonce == event.nonce:
            return None  # It is being sent again from the journal, and may be half done.
        return event.flag or ("repeat" if held and event.type == "click" else "pace")

    def _with_known_placement(self, incoming: IncomingEvent) -> IncomingEvent:
        event = incoming.event
        if not (event.placement and incoming.deal and incoming.deal.undeclared):
            return incoming
        placement = self.placements.admit(event.placement)
        return incoming._replace(event=event.replace(placement=placement))

    def _store_admitted(self, incoming: IncomingEvent) -> None:
        event = incoming.event
        if not event.flag:
            [stored] = self.recorder.record_enriched([incoming])
            # Every opening of one link has the same event id, but a nonce of its own. Another
            # nonce in the ledger means that the link was opened before.
            if event.type != "click" or stored.event.nonce == event.nonce:
                return
            event = event.replace(event_id=None, flag="repeat")
        if self.reopened.may_store(incoming):
            self.recorder.record_enriched([incoming._replace(event=event)])
        else:
            self.recorder.count_only(incoming, event.flag or "repeat")
