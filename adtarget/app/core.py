"""The objects that every command and worker has, wired together."""

from functools import partial
from random import Random
from typing import Any

from adtarget.app.history import History
from adtarget.app.keys import TOPIC as KEYS
from adtarget.app.keys import Keys
from adtarget.app.management.approvals import Approvals
from adtarget.app.management.ownership import Ownership
from adtarget.app.sign_outs import TOPIC as SIGN_OUTS
from adtarget.app.sign_outs import SignOuts
from adtarget.billing.biller import Biller, ClickRule
from adtarget.billing.books import ads_book, campaigns_book, merchants_book
from adtarget.billing.campaign_spend import TOPIC as CAMPAIGN_SPEND
from adtarget.billing.campaign_spend import CampaignSpend
from adtarget.billing.commissions import CommissionBiller
from adtarget.billing.conversion_rates import ConversionRates
from adtarget.billing.credit import TOPIC as CREDIT
from adtarget.billing.credit import Credit
from adtarget.billing.earlier_spend import warn_of_earlier_spend
from adtarget.billing.invalid_traffic.late_clicks import LateClickFilter
from adtarget.billing.invalid_traffic.merchant_limit import MerchantLimit
from adtarget.billing.invalid_traffic.pace import PaceFilter
from adtarget.billing.invalid_traffic.reopened import ReopenedLinks
from adtarget.billing.invalid_traffic.repeat_clicks import RepeatClickFilter
from adtarget.billing.pacer import Pacer
from adtarget.billing.spending import Spending
from adtarget.catalogue import index
from adtarget.catalogue.definition_editor import DefinitionEditor
from adtarget.catalogue.editor import AdEditor
from adtarget.catalogue.search import Search
from adtarget.decision.click_rates.current import CurrentRates
from adtarget.decision.click_rates.predictor import ClickPredictor
from adtarget.decision.decider import Decider
from adtarget.decision.priorities import Priorities
from adtarget.decision.snapshots.current import CurrentSnapshot
from adtarget.decision.snapshots.notices import SnapshotNotices
from adtarget.decision.snapshots.store import SnapshotStore
from adtarget.decision.strategies import all_strategies
from adtarget.domain.ads import ad_fields, warn_of_uncounted_clicks
from adtarget.domain.billing import Account
from adtarget.domain.campaign_account import CampaignAccount
from adtarget.domain.credit import MerchantAccount
from adtarget.domain.settings import Settings
from adtarget.domain.times import Clock
from adtarget.reports.advice.advisor import Advisor
from adtarget.reports.advice.feedback import TOPIC as FEEDBACK
from adtarget.reports.advice.feedback import Feedback
from adtarget.reports.facts import DeliveredEvents
from adtarget.reports.rollups import Rollups
from adtarget.storage.secrets import TOPIC as SECRETS
from adtarget.storage.secrets import Secrets
from adtarget.storage.stores.base import Store
from adtarget.storage.stores.opening import open_store
from adtarget.storage.sync import follower
from adtarget.storage.tables.accounts import Accounts
from adtarget.storage.tables.allowed_clicks import AllowedClicks
from adtarget.storage.tables.approvals import ApprovalTable
from adtarget.storage.tables.builds import BuildOutcomes
from adtarget.storage.tables.changes import ChangeTable
from adtarget.storage.tables.feed import ChangeFeed
from adtarget.storage.tables.former_owners import FormerOwners
from adtarget.storage.tables.invoices import Invoices
from adtarget.storage.tables.keys import KeyTable
from adtarget.storage.tables.ledger import Ledger
from adtarget.storage.tables.meta import Meta
from adtarget.storage.tables.orders import Orders
from adtarget.storage.tables.paces import Paces
from adtarget.storage.tables.sketches import Sketches
from adtarget.storage.tables.sweep_marks import SweepMarks
from adtarget.storage.tables.tallies import Tallies
from adtarget.storage.tables.touches import Touches
from adtarget.storage.tables.users import Users
from adtarget.tracking.conversions.attributor import Attributor
from adtarget.tracking.conversions.order_writer import OrderWriter
from adtarget.tracking.enricher import EventEnricher
from adtarget.tracking.journal import Journal
from adtarget.tracking.link_recorder import LinkRecorder
from adtarget.tracking.links import Links
from adtarget.tracking.offers import OfferMaker
from adtarget.tracking.placement_names import UndeclaredPlacements
from adtarget.tracking.recorder import Recorder
from adtarget.tracking.sketches.collector import SketchCollector
from adtarget.tracking.sketches.interest import InterestFilter
from adtarget.tracking.sketches.interrupted import InterruptedEvents
from adtarget.tracking.sketches.live import LiveFigures
from adtarget.tracking.sketches.waits import EventPairer
from adtarget.tracking.sweep import Sweep
from adtarget.tracking.traffic.history import TrafficHistory
from adtarget.tracking.traffic.recorder import TrafficRecorder
from adtarget.visitors.eraser import Eraser
from adtarget.visitors.erasure_filter import TOPIC as ERASURES
from adtarget.visitors.erasure_filter import ErasureFilter
from adtarget.visitors.geoip import GeoLocator
from adtarget.visitors.histories import HistoryWriter


class Core:
    def __init__(
        self, settings: Settings, store: Store | None = None, clock: Clock | None = None
    ) -> None:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.settings = settings
        self.clock = clock or Clock(settings.zone)
        self.store = store or open_store(settings)
        # Each step uses only what those before it have made.
        self._wire_tables(self.store, self.clock)
        self._wire_catalogue(self.store, self.clock)
        self._wire_visitors(self.store, self.clock)
        self._wire_billing(self.store, self.clock)
        self._wire_reports(self.store, self.clock)
        self._wire_followers()
        self._wire_recording(self.store, self.clock)
        self._wire_links()
        self._wire_decisions(self.clock)

    @property
    def ready(self) -> bool:
        return self.follower.loaded and self.current.ready

    def _wire_tables(self, store: Store, clock: Clock) -> None:
        self.feed = ChangeFeed(store)
        self.ledger = Ledger(store, clock)
        self.accounts = Accounts(store, "ad:", Account)
        self.campaign_accounts = Accounts(store, "campaign:", CampaignAccount)
        self.allowed_clicks, self.paces = AllowedClicks(store), Paces(store)
        self.invoices = Invoices(store)
        self.builds = BuildOutcomes(store)
        self.former_owners = FormerOwners(store, clock)
        self.secrets = Secrets(Meta(store, "secret:"), self.settings.secret)
        self.history = History(ChangeTable(store), clock)
        self._sketches = Sketches(store)
        self.tallies = Tallies(self._sketches, clock)
        self._undeclared = UndeclaredPlacements(Meta(store, "undeclared"))

    def _wire_catalogue(self, store: Store, clock: Clock) -> None:
        self.catalogue = catalogue = index.Catalogue(store, clock.zone)
        self.adverts = catalogue.adverts
        self.search = Search(catalogue)
        self.keys = Keys(KeyTable(store), self.feed, catalogue, self.history, clock)
        self.sign_outs = SignOuts(Meta(store, "signed-out:"), self.feed)
        self.spending = Spending(catalogue, self.accounts)
        self.editor = AdEditor(self.feed, catalogue, self.spending)
        self.ad_ownership = Ownership(store, "ad", catalogue)
        self.campaign_ownership = Ownership(store, "campaign", catalogue)
        self.approvals = Approvals(
            ApprovalTable(store), catalogue, self.editor, self.ad_ownership, self.history, clock
        )
        self.adverts.before_change += [
            self.former_owners.note,
            partial(warn_of_earlier_spend, self.accounts),
            warn_of_uncounted_clicks,
            self.history.listener("ad", ad_fields, lambda ad: ad.merchant),
            self.ad_ownership.before_change,
            self.approvals.before_change,
        ]
        catalogue.campaigns.table.before_change.append(self.campaign_ownership.before_change)
        for table in (definitions.table for definitions in catalogue.definitions):
            kind = table.kind
            table.before_change.append(self.history.listener(kind.name, kind.fields_of, kind.owner))

    def _wire_visitors(self, store: Store, clock: Clock) -> None:
        settings = self.settings
        self.erasures = ErasureFilter(
            Meta(store, "erased:"), self.secrets, clock, settings.retention_days
        )
        self.users = Users(store, self.erasures.redact)
        self.locator = GeoLocator(settings.geoip)
        self.histories = HistoryWriter(
            self.users,
            self.erasures,
            self.catalogue.get,
            self.catalogue.campaigns.get,
            clock,
            settings.shared_users,
        )

    def _wire_billing(self, store: Store, clock: Clock) -> None:
        settings, counts = self.settings, (self.allowed_clicks, self.secrets)
        self.campaign_spend = CampaignSpend(self.campaign_accounts, Meta(store, "spend:"), clock)
        self.conversion_rates = ConversionRates(settings.conversion_rate)
        self.pacer = Pacer(self.campaign_spend, self.conversion_rates, clock)
        merchants = merchants_book(
            store, self.ledger, Accounts(store, "merchant:", MerchantAccount)
        )
        self.credit = Credit(merchants, Meta(store, "credit:"), self.catalogue, self.feed, clock)
        rules: list[ClickRule] = [
            LateClickFilter(settings.late_click_hours),
            RepeatClickFilter(self.allowed_clicks, clock, settings.flood),
            MerchantLimit("visitorLimit", lambda by: by.visitor, settings.visitor_clicks, *counts),
            MerchantLimit("networkLimit", lambda by: by.network, settings.network_clicks, *counts),
        ]
        self.biller = Biller(
            self.ledger,
            ads_book(store, self.ledger, self.accounts),
            campaigns_book(store, self.ledger, self.campaign_accounts),
            self.credit,
            rules,
            self.catalogue,
            self.spending,
            self.campaign_spend,
            self.feed,
            clock,
        )

    def _wire_reports(self, store: Store, clock: Clock) -> None:
        settings = self.settings
        self.figures = LiveFigures(self._sketches, self.erasures, clock)
        self.traffic_history = TrafficHistory(self._sketches, clock)
        delivered = DeliveredEvents(
            self.ledger, self.erasures, self.catalogue, self.former_owners, clock
        )
        self.rollups = Rollups(settings.home / "rollups", Meta(store, "rollups"), delivered)
        self.snapshots = SnapshotStore(settings.snapshots or str(settings.home / "snapshots"))
        self.notices = SnapshotNotices(settings.redis_url) if settings.redis_url else None
        self.current = CurrentSnapshot(self.snapshots, settings.home / "copies")
        self.feedback = Feedback(Meta(store, "feedback:"), self.feed)
        self.advisor = Advisor(self.current, self.feedback)

    def _wire_followers(self) -> None:
        privacy: dict[str, follower.Topic] = {SECRETS: self.secrets, ERASURES: self.erasures}
        # Before the ads, which are read with their campaigns.
        privacy |= {definitions.topic: definitions for definitions in self.catalogue.definitions}
        self.privacy_follower = follower.FeedFollower(self.feed, privacy)
        """For commands that touch visitors and have no need of the ads."""
        topics: dict[str, follower.Topic] = privacy | {
            KEYS: self.keys,
            SIGN_OUTS: self.sign_outs,
            FEEDBACK: self.feedback,
            index.TOPIC: self.spending,
            CAMPAIGN_SPEND: self.campaign_spend,
            CREDIT: self.credit,
        }
        self.follower = follower.FeedFollower(self.feed, topics)

    def _wire_recording(self, store: Store, clock: Clock) -> None:
        self.enricher = EventEnricher(self.secrets, self.locator)
        self.interest = InterestFilter(self._sketches, self.erasures)
        self.pairer = EventPairer(self._sketches, self.users, self.secrets)
        self.collector = SketchCollector(
            self._sketches,
            self.interest,
            self.pairer,
            InterruptedEvents(self.ledger, clock),
            self.tallies,
            self.catalogue,
            self.erasures,
            clock,
        )
        commissions = CommissionBiller(self.ledger, self.biller, clock)
        self.attributor = Attributor(
            self.ledger,
            Touches(store, self.secrets.hashed),
            OrderWriter(self.ledger, Orders(store), commissions, self.collector),
            self.catalogue,
            self.erasures,
            self.secrets,
        )
        self.eraser = Eraser(
            self.erasures,
            self.users,
            self.ledger,
            self.feed,
            clock,
            self.attributor.forget,
            self.figures.purge,
        )
        marks = SweepMarks(store, clock)
        self.recorder = Recorder(
            store,
            self.ledger,
            marks,
            self.catalogue,
            self.enricher,
            self.erasures,
            self.histories,
            self.biller,
            self.attributor,
            self.collector,
            clock,
        )
        self.sweep = Sweep(
            self.ledger, marks, self.enricher, self.histories, self.biller, self.attributor
        )

    def _wire_links(self) -> None:
        settings = self.settings
        self.offers = OfferMaker(self.campaign_spend)
        self.links = Links(self.secrets)
        self.journal = Journal(settings.home / "spool")
        self.link_recorder = LinkRecorder(
            self.recorder,
            self.ledger,
            PaceFilter(self.paces, settings.visitor_pace, settings.network_pace),
            ReopenedLinks(self.paces, settings.stored_repeats),
            self._undeclared,
            self.journal,
            self.follower.store_is_slow,
        )

    def _wire_decisions(self, clock: Clock) -> None:
        settings, catalogue, random = self.settings, self.catalogue, Random()
        self.click_rates = CurrentRates(self.tallies, clock, settings.click_rate)
        self.decider = Decider(
            self.users,
            catalogue,
            self.spending,
            self.credit.left,
            self.pacer,
            ClickPredictor(self.click_rates, self.erasures),
            Priorities(catalogue, self.conversion_rates, settings, random),
            all_strategies(settings, self.search, self.erasures, random),
            self.current,
            self.locator.locate,
            settings,
            clock,
            random,
        )
        auction = self.decider.priorities.auction
        self.traffic = TrafficRecorder(self._sketches, catalogue, self._undeclared, auction, clock)
        self.editors: dict[str, DefinitionEditor[Any]] = {
            one.topic: DefinitionEditor(one, catalogue, self.feed, clock, self.decider.strategies)
            for one in catalogue.definitions
        }
