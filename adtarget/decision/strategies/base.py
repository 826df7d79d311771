"""What a strategy is. It knows nothing of HTTP, storage or budgets."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from random import Random
from typing import ClassVar, NamedTuple

from adtarget.catalogue.index import Catalogue
from adtarget.catalogue.search import Search
from adtarget.decision.visit import Visit
from adtarget.domain.ads import Ad
from adtarget.domain.settings import Settings
from adtarget.visitors.erasure_filter import ErasureFilter


class Candidate(NamedTuple):
    ad: Ad
    reason: str
    """The name of the strategy that proposed it."""
    score: float | None = None
    evidence: Mapping[str, object] | None = None
    price: Decimal | None = None
    """Set by a second-price auction. Otherwise the ad pays its bid."""


@dataclass(frozen=True)
class Strategy(ABC):
    name: ClassVar[str]
    settings: Settings
    search: Search
    erasures: ErasureFilter
    random: Random
    others: Mapping[str, "Strategy"]

    @abstractmethod
    def propose(self, visit: Visit, catalogue: Catalogue) -> Iterator[Candidate]:
        """Ads, best first and each once. The decision stops reading when it has enough."""
