"""The select stage: fills the places that were asked for."""

from collections.abc import Iterable
from itertools import islice

from adtarget.decision.strategies.base import Candidate
from adtarget.decision.visit import Visit

EXPLAINED = 1000


def select(ranked: Iterable[Candidate], visit: Visit) -> list[Candidate]:
    """The ads up to the end of the page. Reading stops there, so later ones cost nothing."""
    request = visit.request
    wanted = request.offset + request.limit
    # Under `explain` we read on, so that the filters also report on ads further down.
    return list(islice(ranked, wanted + EXPLAINED * request.explain))[:wanted]
