from collections import Counter
from collections.abc import Iterator
from itertools import islice

from adtarget.catalogue.index import Catalogue
from adtarget.decision.strategies.base import Candidate, Strategy
from adtarget.decision.strategies.pairs import ranked
from adtarget.decision.visit import Visit
from adtarget.domain.history import SHOWING_INTEREST

_ADS_A_TOPIC = 200


class Interests(Strategy):
    """Ads whose industry or tags match the visitor's interests, declared or learned."""

    name = "interests"

    def propose(self, visit: Visit, catalogue: Catalogue) -> Iterator[Candidate]:
        weights: Counter[str] = Counter()
        for ad in filter(None, map(catalogue.get, visit.recent_ads(*SHOWING_INTEREST)[:10])):
            weights.update(sorted({topic.casefold() for topic in (ad.industry, *ad.tags)}))
        # A declared interest counts as much as ten events.
        weights.update({topic.casefold(): 10 for topic in visit.declared("interests")})
        matches: dict[str, dict[str, int]] = {}
        depth = _ADS_A_TOPIC + visit.request.offset + visit.request.limit
        for topic, weight in weights.most_common(20):
            for ads in (catalogue.in_industry(topic), catalogue.tagged(topic)):
                for ad in islice(ads, depth):
                    matches.setdefault(ad.id, {})[topic] = weight
        scores = ((ad_id, sum(topics.values()) / 10) for ad_id, topics in matches.items())
        return ranked(self.name, scores, catalogue, lambda ad_id: {"interests": [*matches[ad_id]]})
