"""Matches a query against campaigns' keywords."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache

from cachetools import LRUCache, cached
from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

from adtarget.domain import words
from adtarget.domain.keywords import BROAD, EXACT, Keyword

_MOST_CHARACTERS = 1000
_STEMMER = TextAnalyzerBuilder(Tokenizer.whitespace()).filter(Filter.stemmer("english")).build()
_stemming = threading.Lock()


@lru_cache(50_000)
def _stem(word: str) -> str:
    with _stemming:
        return next(iter(_STEMMER.analyze(word)), word)


def anchor(keyword: Keyword) -> str:
    """A stem that every query which matches the keyword has. The longest tends to be the rarest."""
    return max(map(_stem, keyword.tokens), key=len)


class Query:
    def __init__(self, text: str) -> None:
        text = text[:_MOST_CHARACTERS]
        self._tokens = words.tokens(text)
        self._spaced = f" {' '.join(self._tokens)} "
        self.stems = frozenset(map(_stem, words.words(text)))

    def matching(self, keywords: tuple[Keyword, ...]) -> Iterator[Keyword]:
        _, by_anchor = _indexed(keywords)
        near = (one for stem in self.stems & by_anchor.keys() for one in by_anchor[stem])
        return filter(self._matches, near)

    def best(self, keywords: tuple[Keyword, ...], usual_bid: Decimal) -> Keyword | None:
        """The match with the highest bid, and of those the longest."""

        def rank(keyword: Keyword) -> tuple[Decimal, int, str]:
            bid = usual_bid if keyword.price is None else keyword.price
            return bid, len(keyword.tokens), keyword.text

        return max(self.matching(keywords), key=rank, default=None)

    def _matches(self, keyword: Keyword) -> bool:
        if keyword.match == BROAD:
            return self.stems.issuperset(map(_stem, words.query_words(keyword.text)))
        if keyword.match == EXACT:
            return keyword.tokens == self._tokens
        return f" {' '.join(keyword.tokens)} " in self._spaced


# By the list's identity, since hashing a thousand keywords would cost more than matching them.
# Each result holds its list, so that the identity is not given to another.
@cached(LRUCache(20_000), key=id, lock=threading.Lock())
def _indexed(keywords: tuple[Keyword, ...]) -> tuple[object, dict[str, list[Keyword]]]:
    by_anchor = defaultdict(list)
    for keyword in keywords:
        by_anchor[anchor(keyword)].append(keyword)
    return keywords, dict(by_anchor)
