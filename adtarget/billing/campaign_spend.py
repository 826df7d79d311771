"""What each campaign has spent and has outstanding, so that a decision needs no read to know it.

This has a feed of its own, apart from the catalogue's. Each worker keeps one row up to date with
the offers that it made and the accounts that it changed lately, and reads the other workers' rows.
"""

import threading
from collections import Counter, defaultdict
from collections.abc import Collection
from secrets import token_hex

from msgspec import field

from adtarget.domain import times
from adtarget.domain.campaign_account import CampaignAccount
from adtarget.domain.records import Record
from adtarget.storage.stores.base import StoreUnavailable
from adtarget.storage.tables.accounts import Accounts
from adtarget.storage.tables.meta import Meta

TOPIC = "campaign accounts"
"""On the catalogue's feed, for the rare change that no worker makes: a void or a repair."""
SYNC_SECONDS = 0.2
OUTSTANDING_SECONDS = 30
"""An offer whose pixel has not come by then is taken for one that was never shown."""
_COMMITTED_WITHIN = 5 * times.SECOND
_ABANDONED = 10 * times.MINUTE


class _WorkerNews(Record):
    time: int
    offers: dict[str, dict[str, int]] = field(default_factory=dict)
    """By campaign and by second, how many offers the worker made."""
    serials: dict[str, int] = field(default_factory=dict)
    """By campaign, the newest change to its account that the worker has seen."""


class CampaignSpend:
    def __init__(self, accounts: Accounts[CampaignAccount], meta: Meta, clock: times.Clock) -> None:
        self._accounts = accounts
        self._meta = meta
        self._clock = clock
        self._name = token_hex(6)
        self._held: dict[str, CampaignAccount] = {}
        self._own_offers: dict[str, Counter[str]] = {}
        self._others_offers: dict[str, Counter[str]] = {}
        self._changed_at: dict[str, int] = {}
        self._has_news = False
        self._lock = threading.Lock()

    def account_of(self, campaign_id: str) -> CampaignAccount:
        return self._held.get(campaign_id, self._accounts.empty)

    def outstanding(self, campaign_id: str, now: int) -> int:
        """How many of its recent offers, by any worker, have not been counted as shown."""
        if campaign_id not in self._own_offers and campaign_id not in self._others_offers:
            return 0
        with self._lock:
            own, others = self._own_offers.get(campaign_id), self._others_offers.get(campaign_id)
            offers = own + others if own and others else dict(own or others or {})
        shown, oldest = self.account_of(campaign_id).shown, _oldest_second(now)
        return sum(max(0, n - shown.get(s, 0)) for s, n in offers.items() if s >= oldest)

    def note_offer(self, campaign_id: str, time: int) -> None:
        with self._lock:
            offers = self._own_offers.setdefault(campaign_id, Counter())
            if (second := str(time // times.SECOND)) not in offers:
                offers = self._own_offers[campaign_id] = _since(offers, _oldest_second(time))
            offers[second] += 1
            self._has_news = True

    def note_account(self, campaign_id: str, account: CampaignAccount) -> None:
        with self._lock:
            if account.serial > self.account_of(campaign_id).serial:
                self._held[campaign_id] = account
                self._changed_at[campaign_id] = self._clock.now()
                self._has_news = True

    def reload(self) -> None:
        """Also finds the last charges of a worker that was killed."""
        before, lately = self._held.copy(), self._clock.now() - _COMMITTED_WITHIN
        accounts = dict(self._accounts.scan())
        with self._lock:
            # The scan misses a charge made during it, or in a transaction that was still open.
            for c, held in self._held.items():
                is_recent = held is not before.get(c) or self._changed_at.get(c, 0) > lately
                if is_recent and held.serial > accounts.get(c, self._accounts.empty).serial:
                    accounts[c] = held
            self._held = accounts

    def update(self, ids: Collection[str]) -> None:
        accounts = self._accounts.get(ids)
        with self._lock:
            # A repair changes an account and keeps its serial.
            self._held |= {
                c: a for c, a in accounts.items() if a.serial >= self.account_of(c).serial
            }

    def sync(self) -> None:
        now = self._clock.now()
        if self._has_news:
            self._publish(now)
        rows = {name: _WorkerNews.decode(cell) for name, cell in self._meta.all().items()}
        offers: dict[str, Counter[str]] = defaultdict(Counter)
        stale = set()
        for news in (news for name, news in rows.items() if name != self._name):
            for campaign_id, by_second in news.offers.items():
                offers[campaign_id].update(by_second)
            stale |= {c for c, serial in news.serials.items() if serial > self.account_of(c).serial}
        accounts = self._accounts.get(stale)
        with self._lock:
            self._others_offers = dict(offers)
            self._held |= {
                c: a for c, a in accounts.items() if a.serial > self.account_of(c).serial
            }
        if abandoned := [name for name, news in rows.items() if now - news.time > _ABANDONED]:
            self._meta.delete(abandoned)

    def _publish(self, now: int) -> None:
        try:
            self._meta.put({self._name: self._news(now).encode()})
        except StoreUnavailable:
            self._has_news = True
            raise

    def _news(self, now: int) -> _WorkerNews:
        oldest, lately = _oldest_second(now), now - OUTSTANDING_SECONDS * times.SECOND
        with self._lock:
            self._has_news = False
            recent = {c: _since(offers, oldest) for c, offers in self._own_offers.items()}
            self._own_offers = {c: offers for c, offers in recent.items() if offers}
            self._changed_at = {c: at for c, at in self._changed_at.items() if at >= lately}
            serials = {c: self.account_of(c).serial for c in self._changed_at}
            return _WorkerNews(now, {c: dict(o) for c, o in self._own_offers.items()}, serials)


def _oldest_second(now: int) -> str:
    return str(now // times.SECOND - OUTSTANDING_SECONDS)


def _since(offers: Counter[str], oldest: str) -> Counter[str]:
    return Counter({second: count for second, count in offers.items() if second >= oldest})
