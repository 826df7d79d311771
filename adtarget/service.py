"""The one place where settings become objects."""

import logging
import secrets
from contextlib import suppress
from functools import cached_property

from filelock import FileLock, Timeout

from adtarget.catalogue import index
from adtarget.catalogue.editor import Editor
from adtarget.domain.times import Clock
from adtarget.settings import Settings
from adtarget.store.base import Store, StoreAway
from adtarget.sync import follower
from adtarget.sync.chores import Chores
from adtarget.tables import layout
from adtarget.tables.adverts import Adverts
from adtarget.tables.feed import Feed
from adtarget.tables.ledger import Ledger
from adtarget.tables.users import Users
from adtarget.targeting.decision import Decider
from adtarget.targeting.strategies import all_strategies
from adtarget.tracking.geoip import Locator
from adtarget.tracking.histories import Histories
from adtarget.tracking.recorder import Recorder
from adtarget.upkeep.check import Checker

log = logging.getLogger(__name__)


def open_store(settings: Settings) -> Store:
    if settings.store:
        from adtarget.store.hbase import HBaseStore

        return HBaseStore(settings.store)
    from adtarget.store.sqlite import SQLiteStore

    return SQLiteStore(settings.home / "store.sqlite")


class Service:
    def __init__(
        self, settings: Settings, store: Store | None = None, clock: Clock | None = None
    ) -> None:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.settings = settings
        self.clock = clock or Clock(settings.zone)
        self.store = store or open_store(settings)

        self.adverts = Adverts(self.store, self.clock.zone)
        self.users = Users(self.store)
        self.ledger = Ledger(self.store, self.clock)
        self.feed = Feed(self.store)

        self.catalogue = index.Catalogue(self.adverts)
        self.follower = follower.Follower(self.feed, {index.TOPIC: self.catalogue})
        self.editor = Editor(self.adverts, self.feed, self.catalogue, self.clock.zone)
        self.locator = Locator(settings.geoip)
        self.histories = Histories(self.users)
        self.recorder = Recorder(self.store, self.ledger, self.histories, self.locator)
        self.checker = Checker(self.ledger, self.users, self.histories, self.clock)
        self.decider = Decider(self.users, self.catalogue, all_strategies(), settings, self.clock)

        self._chores: Chores | None = None
        self._foreman = FileLock(settings.home / "chores.lock", thread_local=False)

    def check_tables(self) -> None:
        """Make sure that the store is usable. The embedded one sets itself up."""
        if self.settings.store:
            layout.verify(self.store)
        else:
            layout.create_missing(self.store)

    @property
    def ready(self) -> bool:
        return self.follower.loaded

    @cached_property
    def admin_key(self) -> str:
        if self.settings.api_key:
            return self.settings.api_key
        path = self.settings.home / "api-key"
        with FileLock(path.with_suffix(".lock")):
            if not (path.exists() and path.read_text().strip()):
                path.touch(mode=0o600)
                path.write_text(secrets.token_hex(20) + "\n")
            return path.read_text().strip()

    def start(self) -> None:
        """Load what a worker keeps in memory, and keep it up to date from here on."""
        self._chores = chores = Chores()
        chores.repeat("checking in", self.follower.check_in, follower.CHECK_IN_SECONDS)
        try:
            self._follow()
        except StoreAway as error:
            log.warning("not ready until the store answers: %s", error)
        chores.repeat("following changes", self._follow, follower.POLL_SECONDS)
        chores.repeat("looking for shell edits", self._rescan, pause=2, share=0.02)

    def close(self) -> None:
        if self._chores:
            self._chores.stop()
            with suppress(StoreAway):
                self.follower.check_out()
        self._foreman.release(force=True)
        self.store.close()

    def _follow(self) -> None:
        if not self.follower.loaded:
            self.check_tables()
            self.follower.check_in()
        self.follower.poll()

    def _is_foreman(self) -> bool:
        """Whether this is the one worker here that does the chores which need doing only once."""
        if not self._foreman.is_locked:
            with suppress(Timeout):
                self._foreman.acquire(blocking=False)
        return self._foreman.is_locked and self.follower.loaded

    def _rescan(self) -> None:
        if self._is_foreman():
            self.editor.announce_shell_edits()
