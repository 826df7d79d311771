from collections import defaultdict
from collections.abc import Iterator

from adtarget.catalogue.index import Catalogue
from adtarget.decision.strategies.base import Candidate, Strategy
from adtarget.decision.strategies.pairs import ranked
from adtarget.decision.visit import Visit
from adtarget.domain.visitors import user_key

_FRIENDS = 200


class Friends(Strategy):
    """Ads that the visitor's friends like, scored by how many like each."""

    name = "friends"

    def propose(self, visit: Visit, catalogue: Catalogue) -> Iterator[Candidate]:
        fans: dict[str, list[str]] = defaultdict(list)
        if snapshot := visit.snapshot:
            for friend in visit.declared("friends")[:_FRIENDS]:
                for ad_id, _ in snapshot.named(snapshot.scored("likes", user_key(friend))):
                    fans[ad_id].append(friend)
        scores = ((ad_id, len(friends)) for ad_id, friends in fans.items())
        return ranked(self.name, scores, catalogue, lambda ad_id: {"likedBy": fans[ad_id]})
