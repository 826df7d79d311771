"""What a worker does in the background."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress

from filelock import FileLock, Timeout

from adtarget.domain.errors import Problem
from adtarget.service.core import Core
from adtarget.sketches.collector import SAVE_SECONDS
from adtarget.store.base import StoreAway
from adtarget.sync import follower
from adtarget.sync.chores import Chores

log = logging.getLogger(__name__)


class Duties:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._chores: Chores | None = None
        self._electing = threading.Lock()
        self._foreman = FileLock(core.settings.home / "chores.lock", thread_local=False)

    def start(self) -> None:
        """Load what a worker keeps in memory, and keep it up to date from here on."""
        self._chores = chores = Chores()
        chores.repeat("checking in", self._core.follower.check_in, follower.CHECK_IN_SECONDS)
        for load in (self._follow, self._core.holder.refresh):
            try:
                load()
            except Problem as error:
                log.warning("not ready yet: %s", error)
        poll = self._core.settings.snapshot_poll or (0.25 if self._core.shelf.is_local else 5)
        chores.repeat("looking for a snapshot", self._core.holder.refresh, poll)
        if notices := self._core.notices:
            chores.repeat(
                "awaiting notices",
                lambda: self._core.holder.refresh() if notices.wait(1) else None,
                0.05,
            )
        chores.repeat("following changes", self._follow, follower.POLL_SECONDS)
        chores.repeat("saving live figures", self._core.live.save, SAVE_SECONDS)
        rescan = self._as_foreman(self._core.editor.announce_shell_edits)
        chores.repeat("looking for shell edits", rescan, pause=2, share=0.005)
        chores.repeat("syncing to disk", self._as_foreman(self._core.store.flush), pause=0.5)
        chores.repeat(
            "storing waiting clicks", self._as_foreman(self._core.openings.drain), pause=0.5
        )
        chores.repeat("pruning", self._as_foreman(self._prune), pause=600, share=0.01)

    def stop(self) -> None:
        if self._chores:
            self._chores.stop()
            with suppress(StoreAway):
                self._core.follower.check_out()
        self._foreman.release(force=True)

    def _follow(self) -> None:
        if not self._core.follower.loaded:
            self._core.check_tables()
            self._core.follower.check_in()
        self._core.follower.poll()

    def _as_foreman(self, work: Callable[[], object]) -> Callable[[], None]:
        """The work, done only by the one worker here that holds the lock."""

        def chore() -> None:
            with self._electing, suppress(Timeout):
                if not self._foreman.is_locked:
                    self._foreman.acquire(blocking=False)
            if self._foreman.is_locked and self._core.follower.loaded:
                work()

        return chore

    def _prune(self) -> None:
        self._core.guard.prune()
        self._core.pairing.prune(self._core.clock.now())
