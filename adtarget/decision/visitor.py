"""What a decision knows of its visitor, from the request and from their rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import merge
from typing import NamedTuple

from adtarget.decision.models.features import RecentAds
from adtarget.decision.request import AdRequest
from adtarget.decision.snapshots.snapshot import Snapshot
from adtarget.domain.ads import Ad
from adtarget.domain.history import TYPED, Action, History
from adtarget.domain.places import Place
from adtarget.domain.visitors import user_key


class LastClick(NamedTuple):
    ad: Ad
    time: int


@dataclass
class Visitor:
    """Training has this much of a past visit, so a model's features may use nothing more."""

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


def _place_in(history: History | None) -> Place:
    return (
        Place(history.attribute("ipArea"), history.attribute("ipCountry")) if history else Place()
    )
