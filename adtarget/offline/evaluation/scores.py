"""One strategy's results. One visitor's clicks are alike, so errors are clustered by visitor."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from math import log2, sqrt
from statistics import NormalDist
from typing import Any

from adtarget.domain.ads import Ad

_MIN_VISITORS = 30


@dataclass(slots=True)
class Score:
    hits: Counter[str] = field(default_factory=Counter)
    """By visitor."""
    gain: float = 0
    profit: Decimal = Decimal(0)
    seconds: float = 0
    shown: set[str] = field(default_factory=set)

    def add(self, visitor: str, ads: Sequence[Ad], clicked: str, seconds: float) -> None:
        self.seconds += seconds
        for rank, ad in enumerate(ads, 1):
            self.shown.add(ad.id)
            if ad.id == clicked:
                self.hits[visitor] += 1
                self.gain += 1 / log2(rank + 1)
                self.profit += ad.money

    def figures(self, cases: Counter[str], catalogue: int) -> dict[str, Any]:
        rate, error = _rate(self.hits, cases)
        total = cases.total()
        # With no hits, or only hits, the standard error is 0. The 95% bound is then 3/n.
        margin = 1.96 * error or 3 / len(cases)
        return {
            "hitAt10": round(rate, 4),
            "interval": [round(max(0, rate - margin), 4), round(min(1, rate + margin), 4)],
            "ndcg": round(self.gain / total, 4),
            "coverage": round(len(self.shown) / max(1, catalogue), 4),
            "profit": format(self.profit, "f"),
            "msPerDecision": round(1000 * self.seconds / total, 3),
        }


def recommend(scores: Mapping[str, Score], cases: Counter[str], current: str) -> str | None:
    """The strategy with most hits, if it beats the current one by more than noise."""
    best = max(scores, key=lambda name: scores[name].hits.total())
    if best == current or len(cases) < _MIN_VISITORS:
        return None
    ahead = {
        visitor: scores[best].hits[visitor] - scores[current].hits[visitor] for visitor in cases
    }
    lead, error = _rate(ahead, cases)
    # The more strategies are tried, the likelier that one leads by luck.
    bar = NormalDist().inv_cdf(1 - 0.025 / (len(scores) - 1))
    return best if lead > bar * error else None


def _rate(counts: Mapping[str, int], cases: Counter[str]) -> tuple[float, float]:
    """The rate over all cases, and its standard error."""
    rate = sum(counts.values()) / cases.total()
    spread = sum((counts.get(visitor, 0) - rate * n) ** 2 for visitor, n in cases.items())
    return rate, sqrt(spread) / cases.total()
