"""What a worker does in the background."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from filelock import FileLock, Timeout

from adtarget.app.core import Core
from adtarget.app.preloading import preload
from adtarget.billing.campaign_spend import SYNC_SECONDS
from adtarget.decision.click_rates.current import FOLLOW_SECONDS
from adtarget.domain.errors import Problem
from adtarget.reports.click_jumps import warn_of_click_jumps
from adtarget.storage.stores.base import StoreUnavailable
from adtarget.storage.sync import follower
from adtarget.storage.sync.scheduler import Scheduler
from adtarget.tracking.sketches.collector import SAVE_SECONDS

log = logging.getLogger(__name__)


class BackgroundJobs:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._scheduler: Scheduler | None = None
        self._electing = threading.Lock()
        self._leader_lock = FileLock(core.settings.home / "chores.lock", thread_local=False)

    def start(self) -> None:
        """Load what a worker keeps in memory, and keep it up to date from here on."""
        preload(self._core)
        self._scheduler = scheduler = Scheduler()
        scheduler.repeat("checking in", self._core.follower.check_in, follower.CHECK_IN_SECONDS)
        rates = self._core.click_rates
        for load in (self._follow, self._learn_traffic, self._core.current.refresh, rates.reload):
            try:
                load()
            except Problem as error:
                log.warning("not ready yet: %s", error)
        poll = self._core.settings.snapshot_poll or (0.25 if self._core.snapshots.is_local else 5)
        scheduler.repeat("looking for a snapshot", self._core.current.refresh, poll)
        if notices := self._core.notices:
            scheduler.repeat(
                "awaiting notices",
                lambda: self._core.current.refresh() if notices.wait(1) else None,
                0.05,
            )
        scheduler.repeat("following changes", self._follow, follower.POLL_SECONDS)
        spend, review = self._core.campaign_spend, self._core.decider.review_campaigns
        scheduler.repeat("sharing spend", self._with_campaigns(spend.sync), SYNC_SECONDS, share=0.1)
        scheduler.repeat("reading spend", self._with_campaigns(spend.reload), pause=20, share=0.01)
        review()
        scheduler.repeat("reviewing campaigns", self._with_campaigns(review), pause=0.1, share=0.2)
        scheduler.repeat("following click rates", rates.follow, FOLLOW_SECONDS, share=0.05)
        scheduler.repeat("reading click rates", rates.reload, pause=300, share=0.01)
        fold = self._on_leader(self._core.tallies.fold)
        scheduler.repeat("folding click counts", fold, pause=300, share=0.01)
        scheduler.repeat("saving live figures", self._core.collector.save, SAVE_SECONDS)
        scheduler.repeat("saving traffic", self._core.traffic.save, SAVE_SECONDS, share=0.2)
        scheduler.repeat("learning traffic", self._learn_traffic, pause=60, share=0.01)
        rescan = self._on_leader(self._core.editor.announce_shell_edits)
        scheduler.repeat("looking for shell edits", rescan, pause=2, share=0.005)
        scheduler.repeat("syncing to disk", self._on_leader(self._core.store.flush), pause=0.5)
        scheduler.repeat(
            "draining the spool", self._on_leader(self._core.link_recorder.drain), pause=0.5
        )
        scheduler.repeat("sweeping", self._on_leader(self._core.sweep.run), pause=10, share=0.2)
        jumps = self._on_leader(partial(warn_of_click_jumps, self._core.figures))
        scheduler.repeat("looking for jumps in clicks", jumps, pause=60)
        scheduler.repeat("pruning", self._on_leader(self._prune), pause=600, share=0.01)

    def stop(self) -> None:
        if self._scheduler:
            self._scheduler.stop()
            with suppress(StoreUnavailable):
                self._core.follower.check_out()
        self._leader_lock.release(force=True)

    def _follow(self) -> None:
        if not self._core.follower.loaded:
            self._core.check_tables()
            self._core.follower.check_in()
        self._core.follower.poll()

    def _learn_traffic(self) -> None:
        if self._core.follower.loaded:
            self._core.learn_traffic_shape()

    def _with_campaigns(self, work: Callable[[], None]) -> Callable[[], None]:
        """Wrap work that a site with no campaigns should not pay for."""
        return lambda: work() if len(self._core.catalogue.campaigns) else None

    def _on_leader(self, work: Callable[[], object]) -> Callable[[], None]:
        """Wrap work that only one worker on this machine should do: the one with the lock."""

        def job() -> None:
            with self._electing, suppress(Timeout):
                if not self._leader_lock.is_locked:
                    self._leader_lock.acquire(blocking=False)
            if self._leader_lock.is_locked and self._core.follower.loaded:
                work()

        return job

    def _prune(self) -> None:
        self._core.prune_counts()
        self._core.traffic_history.prune()
        self._core.pairer.prune(self._core.clock.now())
