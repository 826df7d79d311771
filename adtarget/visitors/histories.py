"""What events add to visitors' rows."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

from adtarget.domain import times
from adtarget.domain.ads import Ad
from adtarget.domain.campaigns import Campaign
from adtarget.domain.events import NOT_A_PERSON, Event, visitor_of
from adtarget.domain.history import History
from adtarget.domain.stored_event import StoredEvent
from adtarget.domain.visitors import user_key
from adtarget.storage.tables.users import Change, Users
from adtarget.visitors.erasure_filter import ErasureFilter


class HistoryWriter:
    def __init__(
        self,
        users: Users,
        erasures: ErasureFilter,
        find_ad: Callable[[str], Ad | None],
        find_campaign: Callable[[str | None], Campaign | None],
        clock: times.Clock,
        shared_users: int,
    ) -> None:
        self._users = users
        self._erasures = erasures
        self._find_ad = find_ad
        self._find_campaign = find_campaign
        self._clock = clock
        self._shared_users = shared_users

    def remember(self, stored: Iterable[StoredEvent]) -> None:
        self._users.change(*self.additions(stored))

    def mend(self, stored: Iterable[StoredEvent]) -> None:
        """As `remember`, for events that nearly all are remembered: it reads before it locks."""
        keys, change = self.additions(stored)
        if wrong := self._users.would_change(keys, change):
            self._users.change(wrong, change)

    def additions(self, stored: Iterable[StoredEvent]) -> tuple[Collection[str], Change]:
        """The rows that the events belong in, and the change that puts them there."""
        by_row: dict[str, list[tuple[Event, str]]] = defaultdict(list)
        for one in stored:
            event = one.event
            if event.type == "impression" or not self._is_remembered(event):
                continue
            if event.ip:
                by_row[event.ip].append((event, event.user_id or ""))
            if event.user_id:
                by_row[user_key(event.user_id)].append((event, event.ip or ""))

        def add(key: str, history: History) -> None:
            for event, other in by_row[key]:
                history.add(event, other)
                if other and key == event.ip:
                    history.note_user(event.time, other, self._shared_users)

        return by_row, add

    def count_impressions(self, stored: Iterable[StoredEvent]) -> None:
        """For caps. An impression with no cap on its ad or its campaign changes no row."""
        by_row: dict[str, list[StoredEvent]] = defaultdict(list)
        for one in stored:
            event = one.event
            is_counted = event.type == "impression" and self._is_remembered(event)
            if is_counted and (key := visitor_of(event)) and any(self._caps_of(one)):
                by_row[key].append(one)

        def count(key: str, history: History) -> None:
            for one in by_row[key]:
                event, identity = one.event, one.key[-8:].decode()
                daily_cap, campaign = self._caps_of(one)
                if daily_cap:
                    day = self._clock.day(event.time)
                    history.note_impression(day, event.ad_id or "", identity, daily_cap)
                if campaign and campaign.cap:
                    history.note_capped(campaign.id, campaign.cap, event.time, identity)

        if by_row:
            self._users.change(by_row, count)

    def _caps_of(self, stored: StoredEvent) -> tuple[int | None, Campaign | None]:
        """The ad's daily cap, and its campaign if that has a cap."""
        ad = self._find_ad(stored.event.ad_id or "")
        campaign = self._find_campaign(stored.deal.campaign_id if stored.deal else None)
        return ad.daily_cap if ad else None, campaign if campaign and campaign.cap else None

    def _is_remembered(self, event: Event) -> bool:
        return event.flag not in NOT_A_PERSON and not self._erasures.hides(event)
