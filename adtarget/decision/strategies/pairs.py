"""Ranking by score, and looking up the ads that a snapshot pairs with given ads."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

from adtarget.catalogue.index import Catalogue
from adtarget.decision.strategies.base import Candidate
from adtarget.decision.visit import Visit


def ranked(
    name: str,
    scores: Iterable[tuple[str, float]],
    catalogue: Catalogue,
    evidence: Callable[[str], Mapping[str, object]] | None,
    support: Mapping[str, int] | None = None,
) -> Iterator[Candidate]:
    """The scored ads that are still in the catalogue: best first, then by support, then by id."""
    backing = (support or {}).get
    for ad_id, score in sorted(scores, key=lambda pair: (-pair[1], -backing(pair[0], 0), pair[0])):
        if ad := catalogue.get(ad_id):
            yield Candidate(ad, name, round(score, 6), evidence and evidence(ad_id))


def paired_with(
    name: str,
    table: str,
    seeds: Mapping[str, float],
    visit: Visit,
    catalogue: Catalogue,
    without: Collection[str],
) -> Iterator[Candidate]:
    """Ads by the sum of their scores with the seeds, each seed by its weight."""
    if visit.snapshot is None:
        return iter(())
    parts: dict[str, dict[str, float]] = defaultdict(dict)
    for seed, weight in seeds.items():
        for ad_id, score in visit.snapshot.named(visit.snapshot.scored(table, seed)):
            if ad_id not in without:
                parts[ad_id][seed] = score * weight
    scores = ((ad_id, sum(by_seed.values())) for ad_id, by_seed in parts.items())
    return ranked(name, scores, catalogue, lambda ad_id: {"with": parts[ad_id]})
