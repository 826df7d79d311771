"""What a decision is asked, and what it knows of the visitor."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from heapq import merge
from typing import NamedTuple

from adtarget.billing.pacer import Offering, Pacer
from adtarget.catalogue.index import Catalogue
from adtarget.decision.keyword_match import Query
from adtarget.decision.membership import Membership
from adtarget.decision.models.features import RecentAds
from adtarget.decision.snapshots.snapshot import Snapshot
from adtarget.domain.ads import Ad
from adtarget.domain.billing import Account
from adtarget.domain.campaigns import HOUSE
from adtarget.domain.devices import device_of
from adtarget.domain.history import TYPED, Action, History
from adtarget.domain.keywords import Keyword
from adtarget.domain.placements import UNDECLARED, Placement
from adtarget.domain.places import Place
from adtarget.domain.visitors import USER_PREFIX, is_user, user_key


class AdRequest(NamedTuple):
    ip: str | None = None
    user_id: str | None = None
    strategy: str | None = None
    limit: int = 10
    offset: int = 0
    excluded: Collection[str] = ()
    rotate: bool = False
    fallback: bool = True
    industries: Sequence[str] = ()
    same_industry: bool = False
    viewing: Sequence[str] = ()
    words: str | None = None
    size: tuple[int, int] | None = None
    placement: str | None = None
    area: str | None = None
    country: str | None = None
    gender: str | None = None
    age: int | None = None
    age_group: str | None = None
    page: str | None = None
    consent: bool = True
    explain: bool = False
    in_app: bool = False
    from_tag: bool = False
    user_agent: str | None = None
    stated_device: str | None = None
    """The caller's word for the device, which counts if the user agent does not tell."""
    key_values: Collection[tuple[str, str]] = ()
    candidates: Mapping[str, float | None] | None = None
    """Only these ads compete, each with the quality that the caller gave it, if any."""
    by_priority: bool = False
    """Campaigns fill the slot in the order of their priorities, whatever the strategy proposes."""
    auction: bool = False
    """The strategy's ads are ranked by expected revenue, and not in its own order."""
    slot_rule: Callable[[Ad, "Visit"], str | None] | None = None
    """A filter of the caller's own, such as the demands of a bid request."""

    @property
    def device(self) -> str | None:
        """Worked out only when it is asked for, since most sites target no device."""
        return (self.user_agent and device_of(self.user_agent)) or self.stated_device

    def about(self, key: str) -> "AdRequest":
        """The same, for the visitor with that key."""
        return (
            self._replace(user_id=key.removeprefix(USER_PREFIX))
            if is_user(key)
            else self._replace(ip=key)
        )


class LastClick(NamedTuple):
    ad: Ad
    time: int


@dataclass(slots=True)
class Page:
    """What an answer holds so far."""

    ads: set[str] = field(default_factory=set)
    campaigns: Counter[str] = field(default_factory=Counter)
    pacing: dict[tuple[str, Offering], str | None] = field(default_factory=dict)
    """The pacer's answers by campaign, which all its ads and all the slots would ask for again."""

    def add(self, ad: Ad) -> None:
        self.ads.add(ad.id)
        if ad.campaign_id:
            self.campaigns[ad.campaign_id] += 1


@dataclass
class Visitor:
    """A request, with what is known of its visitor. Training has this much of a past visit."""

    request: AdRequest
    now: int
    snapshot: Snapshot | None = None
    day: str = ""
    """Today's date, in the publisher's time zone."""
    locate: Callable[[str], Place] | None = None
    address: History | None = None
    user: History | None = None
    shared: bool = False
    """Many people use the address, so its history is not used."""
    degraded: bool = False
    """The visitor's rows could not be read in time."""
    arm: str | None = None
    strategy: str = ""
    """The one that is choosing."""
    bought_since: int | None = None
    """Purchases from this time on are recent. None means that none is."""
    since: int = 0
    """Actions before this time no longer target."""
    last_click: LastClick | None = None
    """The latest click on an ad that is in the catalogue."""

    @property
    def is_known(self) -> bool:
        """Whether there is a visitor whose row could be read."""
        return (
            self.request.consent
            and not self.degraded
            and bool(self.request.ip or self.request.user_id)
        )

    @property
    def key(self) -> str | None:
        """The user's key, or else the address unless it is shared."""
        if self.is_known and self.request.user_id:
            return user_key(self.request.user_id)
        return self.request.ip if self.is_known and not self.shared else None

    @property
    def industries(self) -> Sequence[str]:
        """The industries to which the ads are confined, if any."""
        if self.request.same_industry and self.last_click and not self.request.industries:
            return [self.last_click.ad.industry]
        return self.request.industries

    @cached_property
    def bought(self) -> set[str]:
        """The ads whose products the visitor bought lately, and has not returned."""
        if self.bought_since is None:
            return set()
        oldest_first = reversed(list(self.recent("purchase", self.bought_since)))
        quantities = {action.subject: action.value for action in oldest_first}
        return {ad_id for ad_id, quantity in quantities.items() if quantity >= 0}

    def recent(self, kind: str, since: int | None = None) -> Iterator[Action]:
        """The visitor's own actions, newest first: never those of another user at the address."""
        address = None if self.shared else self.address
        actions: Iterator[Action] = address.recent(kind) if address else iter(())
        if user_id := self.request.user_id:
            # The user's row has these too, unless they were typed into the address's row.
            own = ("",) if self.user else ("", user_id)
            actions = (action for action in actions if action.other in own)
            if self.user:
                actions = merge(self.user.recent(kind), actions, reverse=True)
        for action in actions:
            if action.time < (self.since if since is None else since):
                return
            yield action

    def recent_ads(self, *kinds: str) -> list[str]:
        """The ads of the visitor's events of these types, newest first, less returns."""
        actions = (
            merge(*map(self.recent, kinds), reverse=True) if kinds[1:] else self.recent(kinds[0])
        )
        return list(dict.fromkeys(a.subject for a in actions if a.value >= 0 or a.value == TYPED))

    def ranker_input(self) -> RecentAds:
        ads = dict.fromkeys([*self.request.viewing, *self.recent_ads("click", "view", "cart")])
        row = self.user if self.request.user_id else None if self.shared else self.address
        time, _, _, page = row.click if row and row.click else (self.now, "", "", None)
        return RecentAds(list(ads), self.request.page or page, self.now - time)

    def attribute(self, name: str) -> str | None:
        """As given with the request, or else as the visitor's own row has it."""
        if name in ("ipArea", "ipCountry"):
            return self.place[name == "ipCountry"]
        given = {
            "gender": self.request.gender,
            "age": self.request.age,
            "ageGroup": self.request.age_group,
        }
        if self.request.consent and given[name] is not None:
            return str(given[name])
        return next(filter(None, (row.attribute(name) for row in self._own_rows(name))), None)

    def declared(self, name: str) -> tuple[str, ...]:
        """The visitor's `interests` or `friends`."""
        return next(filter(None, (row.listed(name) for row in self._own_rows(name))), ())

    def _own_rows(self, name: str) -> Iterator[History]:
        if self.user:
            yield self.user
        entry = self.address.attributes.get(name) if self.address and not self.shared else None
        if (
            self.address
            and entry
            and (not self.request.user_id or entry[2] in ("", self.request.user_id))
        ):
            yield self.address

    @property
    def own_row(self) -> History | None:
        """The row in which the visitor's impressions are counted."""
        return self.user if self.request.user_id else self.address

    def impressions(self, ad: Ad) -> int:
        return self.own_row.impressions(self.day, ad.id) if self.own_row else 0

    @cached_property
    def place(self) -> Place:
        """From the request, or else from the address's row, GeoIP or the user's row."""
        places = [Place(self.request.area, self.request.country), _place_in(self.address)]
        if self.request.ip and self.request.consent and self.locate:
            places.append(self.locate(self.request.ip))
        places.append(_place_in(self.user))
        return Place(*(next(filter(None, known), None) for known in zip(*places, strict=True)))


@dataclass(kw_only=True)
class Visit(Visitor):
    """A visitor, with what is for sale and what their page holds so far."""

    catalogue: Catalogue
    pacer: Pacer
    predict: Callable[["Visit", Sequence[Ad]], list[float]]
    click_rate: float = 0
    """That of an average ad in this placement."""
    click_rates: dict[str, float] = field(default_factory=dict)
    """Those that have been predicted for this slot, by ad."""
    exploring: bool = False
    """In this slot, new ads get the benefit of the doubt."""
    week_minute: int = 0
    """By the local clock, from Monday 00:00."""
    account_of: Callable[[str], Account] = lambda ad_id: Account()
    """What an ad has spent, by its id."""
    placement: Placement = UNDECLARED
    page: Page = field(default_factory=Page)
    """Shared by all the slots of one answer."""

    def for_slot(self, request: AdRequest) -> "Visit":
        """The same visitor and page, for another slot."""
        slot = copy(self)
        slot.request, slot.click_rates = request, {}
        return slot

    @cached_property
    def query(self) -> Query:
        return Query(self.request.words or "")

    def keyword_of(self, ad: Ad) -> Keyword | None:
        campaign = ad.campaign
        return (
            self.query.best(campaign.keywords, ad.bid) if campaign and campaign.keywords else None
        )

    def bid_of(self, ad: Ad) -> Decimal:
        """Its own, unless the keyword that matched has one."""
        keyword = self.keyword_of(ad) if ad.campaign and ad.priority != HOUSE else None
        return ad.bid if keyword is None or keyword.price is None else keyword.price

    def click_rates_of(self, ads: Sequence[Ad]) -> list[float]:
        """Ask for many at once, since the model costs nearly as much for one ad as for fifty."""
        if unknown := [ad for ad in ads if ad.id not in self.click_rates]:
            given = self.request.candidates or {}
            self.click_rates |= {a.id: q for a in unknown if (q := given.get(a.id)) is not None}
            unknown = [ad for ad in unknown if ad.id not in self.click_rates]
            for ad, rate in zip(unknown, self.predict(self, unknown), strict=True):
                self.click_rates[ad.id] = float(f"{rate:.6g}")
        return [self.click_rates[ad.id] for ad in ads]

    def click_rate_of(self, ad: Ad) -> float:
        return self.click_rates_of([ad])[0]

    @cached_property
    def segments(self) -> Membership:
        recent = self.recent if self.is_known else None
        rows = [row for row in (self.user, self.address) if row]
        return Membership(self.catalogue, self.now, recent, rows)

    def find_last_click(self) -> None:
        for click in self.recent("click"):
            if ad := self.catalogue.get(click.subject):
                self.last_click = LastClick(ad, click.time)
                return


def _place_in(history: History | None) -> Place:
    return (
        Place(history.attribute("ipArea"), history.attribute("ipCountry")) if history else Place()
    )
