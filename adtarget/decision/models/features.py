"""The candidates for a visitor's next click, and the ranker's features of each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from adtarget.decision.models import order, sequence
from adtarget.decision.snapshots.snapshot import Array, Snapshot

CANDIDATES = 40
_DECAY = 0.6 ** np.arange(sequence.RECENT_ADS)

# A source is a scored list of ads. A candidate's share of the list's total score is a feature.
# The weights here only choose the candidates; the ranker learns its own.
_SOURCES = {
    "afterLastTwo": 1.0,
    "straightAfterLast": 1.0,
    "afterLastLately": 1.0,
    "beforeLast": 0.3,
    "afterLast": 2.0,
    "afterSecondLast": 0.8,
    "relatedToLast": 0.5,
    "boughtWithLast": 0.1,
    "inIndustry": 0.6,
    "ofMerchant": 0.1,
    "onPage": 0.2,
    "popular": 0.05,
    "afterEarlier": 0.7,
    "relatedToEarlier": 0.4,
    "inHistory": 0.3,
    "network": 4.0,
}
_WEIGHTS = np.array(list(_SOURCES.values()))
# For each list from `_lists`, then the network, then the history: its place in `_SOURCES`, and
# its weight among the lists that share that place.
_COLUMNS = np.array([*range(12), 12, 12, 12, 12, 13, 13, 13, 15, 14])
_STRENGTHS = np.array([*[1] * 12, 0.4, 0.3, 0.2, 0.1, 0.5, 0.3, 0.2, 1, 1])
BASIC_FEATURES = (
    *_SOURCES,
    *("clicksAfterLastTwo", "clicksAfterLast", "blend", "blendPlace", "clickShare"),
    *("recentClickShare", "trend", "liftAfterLast", "liftOfEarlier", "sameIndustry"),
    *("industryShare", "sameMerchant", "priceGap", "priceGapToHistory", "historyLength"),
    *("industryRun", "idle", "networkToTop"),
)
FEATURES = (*BASIC_FEATURES, *order.FEATURES)


class RecentAds(NamedTuple):
    ads: Sequence[str]
    """The visitor's ads, newest first."""
    page: str | None
    idle: int
    """Milliseconds since their last click."""


def candidates(snapshot: Snapshot, visitor: RecentAds) -> tuple[Array, Array] | None:
    """Ad numbers and a row of features for each; None if no recent ad is in the snapshot.

    A snapshot from before the array `place` existed gives only the `BASIC_FEATURES`.
    """
    recent_ads = visitor.ads[: sequence.RECENT_ADS]
    known = [(ad, n) for ad in recent_ads if (n := snapshot.number(ad)) is not None]
    if not known:
        return None
    arrays, width = snapshot.arrays, len(_SOURCES)
    seen = np.array([n for _, n in known])
    lists = _lists(snapshot, known, visitor.page)
    guessed, chances = sequence.chances(snapshot, seen.tolist())
    sizes = [*(len(one) // snapshot.SCORED.itemsize for one in lists), len(guessed), len(seen)]
    listed = np.frombuffer(b"".join(lists), snapshot.SCORED)
    scores = np.concatenate([listed["score"], chances, _DECAY[: len(seen)]])
    origin = np.repeat(np.arange(len(sizes)), sizes)
    totals = np.bincount(origin, scores, len(sizes))
    ads, row = np.unique(np.concatenate([listed["ad"], guessed, seen]), return_inverse=True)
    parts = scores * (_STRENGTHS / (totals + 1e-9))[origin]
    shares = np.bincount(row * width + _COLUMNS[origin], parts, len(ads) * width).reshape(-1, width)

    blend = shares @ _WEIGHTS
    blend[ads == seen[0]] = -1
    best = np.argsort(-blend, kind="stable")[: min(CANDIDATES, len(ads) - 1)]
    ads, shares = ads[best], shares[best]

    industry, price = arrays["industry"][ads], arrays["log_money"][ads]
    industries, prices = arrays["industry"][seen], arrays["log_money"][seen]
    clicks, recent = arrays["clicks"][ads] + 1e-7, arrays["recent"][ads]
    weights = _DECAY[: len(seen)] / totals[-1]
    same_industry = industry[:, None] == industries
    more: tuple[Array | float, ...] = (
        *(totals[0], totals[4], blend[best], np.arange(len(ads)), clicks, recent, recent / clicks),
        *(shares[:, 4] / clicks, shares[:, 13] / clicks, industry == industries[0]),
        same_industry @ weights,
        arrays["merchant"][ads] == arrays["merchant"][seen[0]],
        *(np.abs(price - prices[0]), np.abs(price - prices @ weights), len(seen)),
        *(int(np.argmax(np.append(industries, -1) != industries[0])), visitor.idle),
        shares[:, -1] / (shares[:, -1].max(initial=0) + 1e-9),
    )
    if (places := arrays.get("place")) is not None:
        more += order.features(places[ads], places[seen], same_industry)
    rows = np.empty((len(ads), width + len(more)), np.float32)
    rows[:, :width] = shares
    for column, values in enumerate(more, width):
        rows[:, column] = values
    return ads, rows


def sources(row: Array) -> list[str]:
    """The lists in which a candidate was found."""
    return [name for name, share in zip(_SOURCES, row.tolist(), strict=False) if share]


def _lists(snapshot: Snapshot, known: list[tuple[str, int]], page: str | None) -> list[bytes]:
    ids = [ad for ad, _ in known[:6]] + [""] * 5
    last = known[0][1]
    industries, merchants = snapshot.prepared(names)
    keys = [
        ("paths", f"{known[1][1]}>{last}" if known[1:] else ""),
        *(("paths", key) for key in (str(last), f"{last}~", f"<{last}")),
        *(("next", ids[0]), ("next", ids[1]), ("related", ids[0]), ("bought_with", ids[0])),
        ("popular_in", f"adHy:{industries[snapshot.arrays['industry'][last]]}"),
        ("popular_in", f"comp:{merchants[snapshot.arrays['merchant'][last]]}"),
        ("popular_in", page and f"link:{page}"),
        ("popular", "top"),
        *(("next", ad) for ad in ids[2:6]),
        *(("related", ad) for ad in ids[1:4]),
    ]
    most = 60 * snapshot.SCORED.itemsize
    return [(snapshot.get(kind, key) or b"")[:most] if key else b"" for kind, key in keys]


def names(snapshot: Snapshot) -> tuple[list[str], list[str]]:
    return snapshot.json("names", "industry"), snapshot.json("names", "merchant")
