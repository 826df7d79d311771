from collections.abc import Iterator

from adtarget.catalogue.index import Catalogue
from adtarget.decision.models import classifier
from adtarget.decision.strategies.base import Candidate, Strategy
from adtarget.decision.visit import Visit


class Attributes(Strategy):
    """Ads of the industry that a classifier predicts from the visitor's attributes alone."""

    name = "attributes"

    def propose(self, visit: Visit, catalogue: Catalogue) -> Iterator[Candidate]:
        profile = tuple(map(visit.attribute, classifier.ATTRIBUTES))
        if not (any(profile) and visit.snapshot):
            return
        if model := visit.snapshot.prepared(classifier.load):
            given = {k: v for k, v in zip(classifier.ATTRIBUTES, profile, strict=True) if v}
            predicted = model.predict(profile)
            for industry, chance in predicted:
                # Others follow the likeliest only where they are about as likely.
                if chance >= 0.8 * predicted[0][1]:
                    evidence = {"model": model.kind, "from": given}
                    for ad in catalogue.in_industry(industry):
                        yield Candidate(ad, self.name, round(chance, 6), evidence)
