"""The objects that every command and worker has, wired together."""

from functools import cached_property
from random import Random
from secrets import token_hex

from filelock import FileLock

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
from adtarget.domain.times import Clock
from adtarget.models import classifier, ranker
from adtarget.privacy.eraser import Eraser
from adtarget.privacy.veil import TOPIC as ERASURES
from adtarget.privacy.veil import Veil
from adtarget.settings import Settings
from adtarget.sketches.collector import Collector
from adtarget.sketches.interest import InterestFilter
from adtarget.sketches.live import LiveFigures
from adtarget.sketches.waits import Pairing
from adtarget.snapshots.holder import Holder
from adtarget.snapshots.notices import Notices
from adtarget.snapshots.shelf import Shelf
from adtarget.snapshots.snapshot import Snapshot
from adtarget.store.base import Store
from adtarget.store.opening import open_store
from adtarget.sync import follower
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


class Core:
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
        topics: dict[str, follower.Topic] = privacy | {
            KEYS: self.keys,
            FEEDBACK: self.feedback,
            index.TOPIC: self.spending,
        }
        self.follower = follower.Follower(self.feed, topics)

        self.interest = InterestFilter(sketches, self.veil)
        self.pairing = Pairing(sketches, self.users, self.secrets)
        self.live = Collector(sketches, self.interest, self.pairing, catalogue, self.veil, clock)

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

    def _warm_up(self, snapshot: Snapshot) -> None:
        """Load the models that pushes will use before the swap, so that no push waits for it."""
        if {self.settings.strategy, *dict(self.settings.experiment)} & {"best", "attributes"}:
            snapshot.prepared(ranker.load)
            snapshot.prepared(classifier.load)
