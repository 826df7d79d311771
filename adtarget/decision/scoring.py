"""The score stage: puts the eligible ads in the order in which they take places."""

from collections.abc import Iterable, Iterator
from itertools import islice
from random import Random

from adtarget.decision.strategies.base import Candidate
from adtarget.decision.visit import Visit

_ROTATED = 10_000


def by_score(eligible: Iterator[Candidate], visit: Visit, random: Random) -> Iterable[Candidate]:
    """The strategy's own order, or under `rotate` a random one weighted by score."""
    if not visit.request.rotate:
        return eligible

    def draw(candidate: Candidate) -> float:
        # Sorting by exponential draws gives a weighted sample without replacement.
        weight = float(candidate.ad.money) if candidate.score is None else candidate.score
        return random.expovariate(max(weight, 1e-9))

    return sorted(islice(eligible, _ROTATED), key=draw)
