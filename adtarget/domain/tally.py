"""Counts of impressions and clicks, by ad, placement and position."""

from collections.abc import Iterable
from typing import NamedTuple

POSITIONS = 10
"""Later positions count as the last of these."""

_HALF_LIFE_DAYS = 14
_FORGOTTEN = 0.05


class Spot(NamedTuple):
    ad_id: str
    industry: str
    placement: str
    position: int


class Count(NamedTuple):
    spot: Spot
    day: int
    """Days since 1970."""
    impressions: float
    clicks: float


class Tally:
    def __init__(self) -> None:
        self.spots: dict[Spot, list[float]] = {}
        """The impressions and the clicks of each."""
        self.days_shown: dict[str, tuple[int, int]] = {}
        """By ad, the first and the last day on which it had an impression."""

    def add(self, counts: Iterable[Count]) -> list[Count]:
        """Returns those that were taken.

        A log of clicks alone says nothing about a rate, so a click is taken only if it is from
        the days on which its ad's impressions were recorded.
        """
        taken = []
        for count in sorted(counts, key=lambda count: not count.impressions):
            spot, day, impressions, clicks = count
            first, last = self.days_shown.get(spot.ad_id, (day, day) if impressions else (0, -2))
            if impressions:
                self.days_shown[spot.ad_id] = min(first, day), max(last, day)
            if impressions or first <= day <= last + 1:
                held = self.spots.setdefault(spot, [0, 0])
                held[0] += impressions
                held[1] += clicks
                taken.append(count)
        return taken

    def age(self, days: float) -> None:
        """Let what is counted so far weigh less, as interest in an ad changes."""
        weight = 0.5 ** (days / _HALF_LIFE_DAYS)
        aged = ((spot, [n * weight for n in held]) for spot, held in self.spots.items())
        self.spots = {spot: held for spot, held in aged if max(held) > _FORGOTTEN}
        ads = {spot.ad_id for spot in self.spots}
        self.days_shown = {ad_id: span for ad_id, span in self.days_shown.items() if ad_id in ads}
