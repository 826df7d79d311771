"""The score stage: puts the eligible ads in the order in which they take places."""

from collections import defaultdict, deque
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

    # `best` mixes chances, counts and prices, which do not compare. So each source keeps its
    # places in the list, and draws among its own ads to fill them.
    candidates = list(islice(eligible, _ROTATED))
    drawn: dict[tuple[str, bool], deque[Candidate]] = defaultdict(deque)
    for candidate in sorted(candidates, key=draw):
        drawn[_source(candidate)].append(candidate)
    return (drawn[_source(candidate)].popleft() for candidate in candidates)


def _source(candidate: Candidate) -> tuple[str, bool]:
    """A new ad that is being tried has the score 0, and would never win its place back."""
    return candidate.reason, candidate.score == 0
