"""What a strategy is. It knows nothing of HTTP, storage or budgets."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, Protocol

from adtarget.catalogue.index import Catalogue
from adtarget.decision.visit import Visit
from adtarget.domain.ads import Ad


class Candidate(NamedTuple):
    ad: Ad
    reason: str
    score: float | None = None
    evidence: Mapping[str, object] | None = None


class Strategy(Protocol):
    @property
    def name(self) -> str: ...

    def propose(self, visit: Visit, catalogue: Catalogue) -> Iterator[Candidate]:
        """Ads, best first and each once. The decision stops reading when it has enough."""
