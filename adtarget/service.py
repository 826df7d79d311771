"""The one place where settings become objects."""

import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from random import Random
from secrets import token_hex
from typing import TYPE_CHECKING

import orjson
from filelock import FileLock, Timeout

from adtarget.access.keys import TOPIC as KEYS
from adtarget.access.keys import Keys, key_hash
from adtarget.access.secrets import TOPIC as SECRETS
from adtarget.access.secrets import Secrets
from adtarget.advice.advisor import Advisor
from adtarget.advice.feedback import TOPIC as FEEDBACK
from adtarget.advice.feedback import Feedback
from adtarget.catalogue import index
from adtarget.catalogue.editor import Editor
from adtarget.catalogue.search import Search
from adtarget.catalogue.spending import Spending
from adtarget.domain.errors import Problem
from adtarget.domain.times import Clock
from adtarget.models import classifier, ranker
from adtarget.privacy.eraser import Eraser
from adtarget.privacy.veil import TOPIC as ERASURES
from adtarget.privacy.veil import Veil
from adtarget.reports.delivery import Delivery
from adtarget.reports.live import live
from adtarget.reports.question import Question, Report
from adtarget.settings import Settings
from adtarget.sketches.collector import SAVE_SECONDS, Collector
from adtarget.sketches.interest import InterestFilter
from adtarget.sketches.live import LiveFigures
from adtarget.sketches.waits import Pairing
from adtarget.snapshots.holder import Holder
from adtarget.snapshots.notices import Notices
from adtarget.snapshots.shelf import Shelf
from adtarget.snapshots.snapshot import Snapshot
from adtarget.store.base import Store, StoreAway
from adtarget.store.opening import open_store
from adtarget.sync import follower
from adtarget.sync.chores import Chores
from adtarget.tables import layout
from adtarget.tables.accounts import Accounts
from adtarget.tables.adverts import Adverts
from adtarget.tables.feed import Feed
from adtarget.tables.guards import Guards
from adtarget.tables.ledger import Ledger
from adtarget.tables.meta import Meta
from adtarget.tables.sketches import Sketches
from adtarget.tables.users import Users
from adtarget.targeting.decision import Decider
from adtarget.targeting.strategies import all_strategies
from adtarget.tracking.arrivals import Reception
from adtarget.tracking.billing import Biller
from adtarget.tracking.geoip import Locator
from adtarget.tracking.guard import Guard
from adtarget.tracking.histories import Histories
from adtarget.tracking.links import Links
from adtarget.tracking.openings import Openings
from adtarget.tracking.recorder import Recorder
from adtarget.upkeep.check import Checker

if TYPE_CHECKING:
    # The batch engines are imported only when used, which keeps workers small and starts quick.
    from adtarget.batch.workshop import Workshop
    from adtarget.build.builder import Builder

log = logging.getLogger(__name__)


class Service:
    def __init__(
        self, settings: Settings, store: Store | None = None, clock: Clock | None = None
    ) -> None:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.settings = settings
        self.clock = clock = clock or Clock(settings.zone)
        self.store = store = store or open_store(settings)

        self.feed = Feed(store)
        self.adverts = Adverts(store, clock.zone)
        self.accounts = Accounts(store)
        self.ledger = Ledger(store, clock)

        self.secrets = Secrets(Meta(store, "secret:"), settings.secret)
        self.keys = Keys(Meta(store, "key:"), self.feed, clock)
        self.veil = Veil(Meta(store, "erased:"), self.secrets, clock, settings.retention_days)
        self.users = Users(store, self.veil.redact)
        sketches = Sketches(store)
        self.figures = LiveFigures(sketches, self.veil, clock)
        self.eraser = Eraser(
            self.veil, self.users, self.ledger, self.feed, clock, self.figures.purge
        )

        self.catalogue = catalogue = index.Catalogue(self.adverts)
        self.spending = Spending(catalogue, self.accounts)
        self.editor = Editor(self.adverts, self.feed, catalogue, self.spending, clock.zone)

        self.shelf = Shelf(settings.snapshots or str(settings.home / "snapshots"))
        self.notices = Notices(settings.redis_url) if settings.redis_url else None
        self.holder = Holder(self.shelf, settings.home / "copies", self._warm_up)
        self.feedback = Feedback(Meta(store, "feedback:"), self.feed)
        self.advisor = Advisor(self.holder, self.feedback)

        privacy: dict[str, follower.Topic] = {SECRETS: self.secrets, ERASURES: self.veil}
        self.privacy_follower = follower.Follower(self.feed, privacy)
        """For commands that touch visitors and have no need of the catalogue."""
        self.topics: dict[str, follower.Topic] = privacy | {
            KEYS: self.keys,
            FEEDBACK: self.feedback,
            index.TOPIC: self.spending,
        }
        self.follower = follower.Follower(self.feed, self.topics)

        self.interest = InterestFilter(sketches, self.veil)
        self._pairing = Pairing(sketches, self.users, self.secrets)
        self.live = Collector(sketches, self.interest, self._pairing, catalogue, self.veil, clock)

        self.locator = Locator(settings.geoip)
        self.reception = Reception(self.secrets, self.locator)
        self.histories = Histories(self.users, self.veil, catalogue, clock, settings.crowd)
        self.guard = Guard(Guards(store), clock, settings.flood)
        self.biller = Biller(
            self.ledger, self.accounts, self.guard, catalogue, self.spending, self.feed, clock
        )
        self.recorder = Recorder(
            store, self.ledger, self.reception, self.veil, self.histories, self.biller, self.live
        )
        self.links = Links(self.secrets)
        self.openings = Openings(
            self.recorder, settings.home / "spool", self.follower.store_is_slow
        )

        self.search = Search(catalogue)
        random = Random()
        self.decider = Decider(
            self.users,
            catalogue,
            self.spending,
            all_strategies(settings, self.search, self.veil, random),
            self.holder,
            self.locator.locate,
            settings,
            clock,
            random,
        )
        self.checker = Checker(
            self.ledger, self.users, self.accounts, self.histories, self.veil, self.feed, clock
        )
        delivery = Delivery(self.ledger, self.veil, catalogue, clock, settings.currency)
        self.reports: dict[str, Callable[[Question], Report]] = {
            "delivery": delivery.delivery,
            "charges": delivery.charges,
            "audience": self._audience,
            "live": self._live,
            "baskets": self._baskets,
            "adoption": self._adoption,
        }

        self._chores: Chores | None = None
        self._electing = threading.Lock()
        self._foreman = FileLock(settings.home / "chores.lock", thread_local=False)

    def check_tables(self) -> None:
        """Make sure that the store is usable. The embedded one sets itself up."""
        if self.settings.store:
            layout.verify(self.store)
        else:
            layout.create_missing(self.store)

    @property
    def ready(self) -> bool:
        return self.follower.loaded and self.holder.ready

    @cached_property
    def admin_key(self) -> str:
        if self.settings.api_key:
            return self.settings.api_key
        path = self.settings.home / "api-key"
        with FileLock(path.with_suffix(".lock")):
            if not (path.exists() and path.read_text().strip()):
                path.touch(mode=0o600)
                path.write_text(token_hex(20) + "\n")
            return path.read_text().strip()

    @cached_property
    def admin_key_hash(self) -> str:
        return key_hash(self.admin_key)

    def workshop(self) -> "Workshop":
        from adtarget.batch.archive import Archive
        from adtarget.batch.workshop import Workshop

        source = self.secrets.hashed(str(self.store))
        archive = Archive(self._archive_folder, self.ledger, self.veil, self.eraser, source)
        return Workshop(archive, self.settings)

    def builder(self) -> "Builder":
        from adtarget.build.builder import Builder

        leases = Meta(self.store, "lease:")
        return Builder(
            self.workshop(),
            self.adverts,
            self.users,
            self.feedback,
            self.shelf,
            self.notices,
            leases,
            self.settings,
        )

    def evaluate(self, strategies: Sequence[str] = (), most_clicks: int = 50_000) -> Report:
        """The result is also kept in the home folder, for the console."""
        from adtarget.evaluation.evaluate import evaluate

        self.decider.random.seed(1)
        decider = replace(self.decider, spending=Spending(self.catalogue, self.accounts))
        result = evaluate(self.workshop(), decider, self.users, strategies, most_clicks)
        draft = self.settings.home / "evaluation.new"
        draft.write_bytes(orjson.dumps(result))
        draft.replace(draft.with_suffix(".json"))
        return result

    def refresh_archive(self) -> None:
        """Carry a purge through to the Parquet copy, where there is one."""
        if self._archive_folder.exists():
            with self.workshop().engine():
                pass

    @property
    def _archive_folder(self) -> Path:
        return (self.settings.build_folder or self.settings.home / "build") / "archive"

    def _warm_up(self, snapshot: Snapshot) -> None:
        """Load the models that pushes will use before the swap, so that no push waits for it."""
        if {self.settings.strategy, *dict(self.settings.experiment)} & {"best", "attributes"}:
            snapshot.prepared(ranker.load)
            snapshot.prepared(classifier.load)

    def _audience(self, question: Question) -> Report:
        from adtarget.reports.audience import audience

        return audience(self.workshop(), self.catalogue, self.clock, question)

    def _live(self, question: Question) -> Report:
        self.live.save()
        return live(self.figures, question)

    def _prune(self) -> None:
        self.guard.prune()
        self._pairing.prune(self.clock.now())

    def _baskets(self, question: Question) -> Report:
        from adtarget.reports.baskets import baskets

        return baskets(self.workshop(), self.catalogue, self.clock, question)

    def _adoption(self, question: Question) -> Report:
        self.holder.refresh()
        return {"rows": self.advisor.adoption(question.comp)}

    def start(self) -> None:
        """Load what a worker keeps in memory, and keep it up to date from here on."""
        self._chores = chores = Chores()
        chores.repeat("checking in", self.follower.check_in, follower.CHECK_IN_SECONDS)
        for load in (self._follow, self.holder.refresh):
            try:
                load()
            except Problem as error:
                log.warning("not ready yet: %s", error)
        poll = self.settings.snapshot_poll or (0.25 if self.shelf.is_local else 5)
        chores.repeat("looking for a snapshot", self.holder.refresh, poll)
        if notices := self.notices:
            chores.repeat(
                "awaiting notices", lambda: self.holder.refresh() if notices.wait(1) else None, 0.05
            )
        chores.repeat("following changes", self._follow, follower.POLL_SECONDS)
        chores.repeat("saving live figures", self.live.save, SAVE_SECONDS)
        rescan = self._as_foreman(self.editor.announce_shell_edits)
        chores.repeat("looking for shell edits", rescan, pause=2, share=0.02)
        chores.repeat("storing waiting clicks", self._as_foreman(self.openings.drain), pause=0.5)
        chores.repeat("pruning", self._as_foreman(self._prune), pause=600, share=0.01)

    def close(self) -> None:
        if self._chores:
            self._chores.stop()
            with suppress(StoreAway):
                self.follower.check_out()
        with suppress(StoreAway):
            self.live.save(everything=True)
        self._foreman.release(force=True)
        self.store.close()

    def _follow(self) -> None:
        if not self.follower.loaded:
            self.check_tables()
            self.follower.check_in()
        self.follower.poll()

    def _as_foreman(self, work: Callable[[], object]) -> Callable[[], None]:
        """The work, done only by the one worker here that holds the lock."""

        def chore() -> None:
            with self._electing, suppress(Timeout):
                if not self._foreman.is_locked:
                    self._foreman.acquire(blocking=False)
            if self._foreman.is_locked and self.follower.loaded:
                work()

        return chore
