"""Learns the slots to expect in each hour of the week, from the counts of the last weeks.

A week is one daily curve, times a level for each weekday. Spikes and outages are left out.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

Counts = NDArray[np.float64]
"""A row for each day and a column for each hour, with NaN for an hour that was not seen."""

_UNUSUAL = 3
"""An hour with this many times more, or fewer, slots than usual is a spike or an outage."""
_NOISE = 5
"""So many slots more or fewer are never unusual."""
_FLAT_PART = 0.1
"""After one day, this part of the curve is flat. It shrinks as days are added."""
_LEVEL_DAYS = 14
"""The week is scaled to fit so many of the latest days, so that it follows a growing site."""


def learn(slots: Mapping[int, int], this_hour: int) -> list[float] | None:
    """Hours count from a Monday's midnight. None until a whole day has been seen."""
    # The first hour and the present one are incomplete.
    hours = np.arange(min(slots, default=this_hour) + 1, this_hour)
    if len(hours) < 24:
        return None
    days = np.arange(hours[0] // 24, this_hour // 24 + 1)
    counts = np.full((len(days), 24), np.nan)
    counts[hours // 24 - days[0], hours % 24] = [slots.get(hour, 0) for hour in hours.tolist()]
    # A day with no slot at all says that the service was off, and nothing about the site.
    was_on = np.nansum(counts, axis=1) > 0
    days, counts = days[was_on], counts[was_on]
    seen = ~np.isnan(counts)
    if not seen.any(axis=0).all():
        return None

    counts = _without_incidents(counts)
    curve = np.nanmean(counts, axis=0)
    if not curve.any():
        return None
    flat = _FLAT_PART * 24 / seen.sum() + 24 / (24 + np.nansum(counts))
    curve += min(1, flat) * (curve.mean() - curve)
    week = np.outer(_weekday_levels(days.tolist(), counts, curve), curve)

    recent = slice(-_LEVEL_DAYS, None)
    week *= np.nansum(counts[recent]) / (week[days % 7] * seen)[recent].sum()
    return week.ravel().tolist() if week.any() else None


def _without_incidents(counts: Counts) -> Counts:
    """Gives an unusual hour its usual count."""
    usual = np.nanmedian(counts, axis=0)
    # A median needs three days to outvote an incident. Until then, nearby hours stand in.
    nearby = np.median([np.roll(usual, shift) for shift in range(-2, 3)], axis=0)
    usual = np.where((counts >= 0).sum(axis=0) < 3, nearby, usual)
    day_levels = np.nanmedian((counts + 1) / (usual + 1), axis=1)
    expected = np.outer(day_levels.clip(1 / _UNUSUAL, 2), usual)
    is_spike = counts > (expected + _NOISE) * _UNUSUAL
    is_outage = counts < expected / _UNUSUAL - _NOISE
    return np.where(is_spike | is_outage, expected, counts)


def _weekday_levels(days: list[int], counts: Counts, curve: NDArray[np.float64]) -> list[float]:
    by_weekday: list[list[float]] = [[] for _ in range(7)]
    for day, row in zip(days, counts, strict=True):
        if (seen := ~np.isnan(row)).sum() >= 12:
            by_weekday[day % 7].append((row[seen].sum() + _NOISE) / (curve[seen].sum() + _NOISE))
    ordinary = np.median([level for levels in by_weekday for level in levels] or [1])
    # With an ordinary day among the votes, one odd Saturday counts by half, and then not at all.
    return [float(np.median([ordinary, *levels])) for levels in by_weekday]
