"""Pairs a click with its impression, and a purchase with its click, whichever worker saw each."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence

from adtarget.domain import times
from adtarget.domain.events import Event, visitor_of
from adtarget.storage.secrets import Secrets
from adtarget.storage.tables.sketches import Sketches
from adtarget.storage.tables.users import Users

_ANY_IMPRESSION = "shown"


class EventPairer:
    def __init__(self, table: Sketches, users: Users, secrets: Secrets) -> None:
        self._table = table
        self._users = users
        self._secrets = secrets

    def note_impressions(self, events: Sequence[Event]) -> None:
        """Store when each visitor last saw each ad, since histories hold no impressions."""
        shown = _moments(events, "impression")
        if marks := {self._mark(*pair): b"%d" % moments[-1] for pair, moments in shown.items()}:
            self._table.put_shared(marks | {_ANY_IMPRESSION: b"1"})

    def prune(self, now: int) -> None:
        self._table.prune(_ANY_IMPRESSION, now - times.DAY)

    def to_click(
        self, events: Sequence[Event], nearby: Sequence[Event]
    ) -> Iterator[tuple[Event, int]]:
        if not self._table.shared([_ANY_IMPRESSION]):
            return
        clicks = [(e, (visitor_of(e) or "", e.ad_id or "")) for e in events if e.type == "click"]
        shown = _moments(nearby, "impression")
        marks = self._table.shared({self._mark(*pair) for _, pair in clicks})
        for click, pair in clicks:
            marked = [int(mark)] if (mark := marks.get(self._mark(*pair))) else []
            yield from _since(sorted([*shown.get(pair, ()), *marked]), click, times.DAY)

    def to_purchase(
        self, events: Sequence[Event], nearby: Sequence[Event]
    ) -> Iterator[tuple[Event, int]]:
        purchases = [(e, key) for e in events if _is_sale(e) and (key := visitor_of(e))]
        if not purchases:
            return
        clicked = _moments(nearby, "click")
        for key, history in self._users.get({key for _, key in purchases}).items():
            for click in history.recent("click"):
                clicked[key, click.subject].append(click.time)
        for purchase, key in purchases:
            yield from _since(sorted(clicked[key, purchase.ad_id or ""]), purchase, 30 * times.DAY)

    def _mark(self, visitor: str, ad_id: str) -> str:
        return f"{_ANY_IMPRESSION}:{self._secrets.hashed(f'{visitor} {ad_id}')}"


def _is_sale(event: Event) -> bool:
    return event.type == "purchase" and (event.quantity or 1) > 0


def _moments(events: Sequence[Event], kind: str) -> dict[tuple[str, str], list[int]]:
    moments = defaultdict(list)
    for event in sorted((e for e in events if e.type == kind), key=lambda e: e.time):
        if visitor := visitor_of(event):
            moments[visitor, event.ad_id or ""].append(event.time)
    return moments


def _since(moments: list[int], event: Event, most: int) -> Iterator[tuple[Event, int]]:
    place = bisect_right(moments, event.time)
    if place and event.time - moments[place - 1] <= most:
        yield event, event.time - moments[place - 1]
