from collections.abc import Iterator

import numpy as np

from adtarget.catalogue.index import Catalogue
from adtarget.decision.snapshots.snapshot import Array, Snapshot
from adtarget.decision.strategies.base import Candidate, Strategy
from adtarget.decision.strategies.pairs import ranked
from adtarget.decision.visit import Visit

_NEIGHBOURS = 2000


class Ratings(Strategy):
    """What neighbours rated well and the visitor has not rated, scored by the mean such rating.

    A neighbour's ratings of the ads that both have rated lie within a root mean square distance.
    """

    name = "ratings"

    def propose(self, visit: Visit, catalogue: Catalogue) -> Iterator[Candidate]:
        snapshot = visit.snapshot
        if not (snapshot and visit.key and (own := self._own_ratings(visit, snapshot, visit.key))):
            return iter(())
        arrays = snapshot.arrays
        at, counts = _spans(arrays["raters_ends"], np.array(list(own)))
        raters, which = np.unique(arrays["raters"][at], return_inverse=True)
        gaps = arrays["raters_rating"][at] - np.repeat(list(own.values()), counts)
        shared = np.bincount(which)
        is_near = np.bincount(which, gaps**2) <= shared * self.settings.rating_distance**2 + 1e-9
        near = raters[is_near][np.argsort(-shared[is_near], kind="stable")[:_NEIGHBOURS]]

        at, _ = _spans(arrays["rated_ends"], near)
        ads, given = arrays["rated"][at], arrays["rated_rating"][at]
        wanted = (given >= self.settings.good_rating) & ~np.isin(ads, list(own))
        ads, which, votes = np.unique(ads[wanted], return_inverse=True, return_counts=True)
        ids = [snapshot.ad_id(ad) for ad in ads.tolist()]
        means = np.bincount(which, given[wanted], len(ids)) / votes
        by_id = dict(zip(ids, votes.tolist(), strict=True))
        scores = zip(ids, means.tolist(), strict=True)
        return ranked(self.name, scores, catalogue, lambda ad: {"neighbours": by_id[ad]}, by_id)

    def _own_ratings(self, visit: Visit, snapshot: Snapshot, key: str) -> dict[int, float]:
        """The visitor's ratings in the snapshot, updated by newer ones from their row."""
        own: dict[int, float] = {}
        is_erased_since = self.erasures.erased_until(key) >= snapshot.created
        if not is_erased_since and (rater := snapshot.get("rater", key)):
            at, _ = _spans(snapshot.arrays["rated_ends"], np.array([int(rater)]))
            ads, given = snapshot.arrays["rated"][at], snapshot.arrays["rated_rating"][at]
            own.update(zip(ads.tolist(), given.tolist(), strict=True))
        for action in reversed(list(visit.recent("rating"))):
            if (ad := snapshot.number(action.subject)) is not None:
                own[ad] = action.value
        return own


def _spans(ends: Array, rows: Array) -> tuple[Array, Array]:
    """The places of these rows' entries in a compressed sparse table, and how many each has."""
    starts, counts = ends[rows], ends[rows + 1] - ends[rows]
    offsets = np.repeat(starts - (np.cumsum(counts) - counts), counts)
    return offsets + np.arange(counts.sum()), counts
