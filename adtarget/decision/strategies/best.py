from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest

import numpy as np

from adtarget.catalogue.index import Catalogue
from adtarget.decision.filters import first_refusal
from adtarget.decision.models import features, ranker
from adtarget.decision.snapshots.snapshot import Snapshot
from adtarget.decision.strategies.base import Candidate, Strategy
from adtarget.decision.strategies.fallback import most_profitable
from adtarget.decision.strategies.pairs import paired_with
from adtarget.decision.visit import Visit

_CONTEXTS = ("ipArea", "ipCountry", "gender", "ageGroup")
_LOOKAHEAD = 100


class Best(Strategy):
    """Candidates from the other strategies, in the order of a ranker trained in the build."""

    name = "best"

    def propose(self, visit: Visit, catalogue: Catalogue) -> Iterator[Candidate]:
        def of(*names: str) -> Iterator[Candidate]:
            return chain.from_iterable(self.others[n].propose(visit, catalogue) for n in names)

        main = self._ranked(visit, catalogue)
        # The ranker learns from clicks alone, so these other signals get places of their own.
        declared = of(
            "text", "friends", "ratings", *["interests"] * bool(visit.declared("interests"))
        )
        if main is None and visit.last_click:
            main = of("next", "related")
        if main is None:
            main = chain(
                declared, _interleaved(self._in_context(visit, catalogue), of("attributes"))
            )
        else:
            main = _interleaved(main, declared)
        rest = chain(of("industry", "related", "popular"), most_profitable(visit, catalogue))
        ads = _once_each(chain(main, rest))
        if not visit.snapshot or visit.snapshot.manifest["merchants"] > 1:
            ads = _spread(ads, visit)
        if (
            visit.snapshot
            and self.random.random() < self.settings.exploration * visit.request.limit
        ):
            unclicked = self._unclicked(visit, visit.snapshot, catalogue)
            ads = _once_each(chain(_places(ads, visit.request.limit - 1, visit), unclicked, ads))
        return ads

    def _ranked(self, visit: Visit, catalogue: Catalogue) -> Iterator[Candidate] | None:
        snapshot = visit.snapshot
        if not (snapshot and (model := snapshot.prepared(ranker.load))):
            return None
        if not ((found := features.candidates(snapshot, visit.ranker_input())) and len(found[0])):
            return None
        ads, rows = found
        scores = chances = model.chances(rows)
        if self.settings.profit_weight:
            scores = chances * np.exp(
                self.settings.profit_weight * snapshot.arrays["log_money"][ads]
            )

        def in_order() -> Iterator[Candidate]:
            for n in np.argsort(-scores, kind="stable").tolist():
                if ad := catalogue.get(snapshot.ad_id(int(ads[n]))):
                    evidence = None
                    if visit.request.explain:
                        evidence = {"chance": float(chances[n]), "from": features.sources(rows[n])}
                    yield Candidate(ad, self.name, round(float(scores[n]), 6), evidence)

        return in_order()

    def _in_context(self, visit: Visit, catalogue: Catalogue) -> Iterator[Candidate]:
        """For a first-time visitor: what is clicked on this page, here, and by people like them."""
        given = {"link": visit.request.page} | {name: visit.attribute(name) for name in _CONTEXTS}
        seeds = {}
        for key in (f"{name}:{value}" for name, value in given.items() if value and visit.snapshot):
            assert visit.snapshot
            # Each context counts alike, once it has enough clicks to go by.
            seeds[key] = 1 / (20 + float(visit.snapshot.scored("popular_in", key)["score"].sum()))
        found = list(paired_with(self.name, "popular_in", seeds, visit, catalogue, ()))
        if weight := self.settings.profit_weight:
            found = [c._replace(score=(c.score or 0) * float(c.ad.money) ** weight) for c in found]
        return iter(sorted(found, key=lambda candidate: -(candidate.score or 0)))

    def _unclicked(self, visit: Visit, snapshot: Snapshot, catalogue: Catalogue) -> list[Candidate]:
        """An ad with no clicks yet, if a few draws find one."""
        near = catalogue.in_industry(visit.last_click.ad.industry) if visit.last_click else ()
        for pool in filter(None, [catalogue.newest, near, catalogue.ranked()] * 10):
            if ad := catalogue.get(self.random.choice(pool).id):
                number = snapshot.number(ad.id)
                if number is None or not snapshot.arrays["clicks"][number]:
                    return [Candidate(ad, self.name, 0.0, {"from": ["new"]})]
        return []


def _interleaved(main: Iterator[Candidate], side: Iterator[Candidate]) -> Iterator[Candidate]:
    """Of every three places, the second goes to `side`."""
    return filter(None, chain.from_iterable(zip_longest(main, side, main)))


def _once_each(candidates: Iterable[Candidate]) -> Iterator[Candidate]:
    given: set[str] = set()
    for candidate in candidates:
        if candidate.ad.id not in given:
            given.add(candidate.ad.id)
            yield candidate


def _places(candidates: Iterator[Candidate], places: int, visit: Visit) -> Iterator[Candidate]:
    """Enough candidates to fill so many places, given that the filters will drop some."""
    while places and (candidate := next(candidates, None)):
        places -= not first_refusal(candidate.ad, visit)
        yield candidate


def _spread(candidates: Iterator[Candidate], visit: Visit) -> Iterator[Candidate]:
    """Once a merchant has half of the list, its other ads wait for those of others nearby."""
    limit = visit.request.limit
    taken: Counter[str] = Counter()
    waiting = []
    unread = limit + _LOOKAHEAD
    while unread and (candidate := next(candidates, None)):
        # An ad that the filters will drop takes no share. It goes on, so that they can say why.
        if not first_refusal(candidate.ad, visit):
            unread -= 1
            taken[candidate.ad.merchant] += 1
            if taken[candidate.ad.merchant] > (limit + 1) // 2:
                waiting.append(candidate)
                continue
        yield candidate
    yield from chain(waiting, candidates)
