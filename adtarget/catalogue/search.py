"""BM25 search of the ads' titles, texts and tags. The index is made when it is first used."""

import threading
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from tantivy import (
    Document,
    Filter,
    Index,
    Occur,
    Query,
    SchemaBuilder,
    TextAnalyzerBuilder,
    Tokenizer,
)

from adtarget.catalogue.index import Catalogue
from adtarget.domain.ads import Ad
from adtarget.domain.words import query_words, words_of

_QUERY_WORDS = 100


class Search:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._index: Any = None
        self._changed: set[str] = set()
        self._indexing = threading.Lock()
        stems = Filter.stemmer("english")
        self._analyzer = TextAnalyzerBuilder(Tokenizer.whitespace()).filter(stems).build()
        catalogue.watchers.append(self._note)

    def find(self, text: str, most: int = 1000) -> list[tuple[Ad, float]]:
        """Ads that have any of the words, most relevant first."""
        index = self.index()
        terms = dict.fromkeys(self._analyzer.analyze(" ".join(query_words(text))))
        clauses = [
            (Occur.Should, Query.term_query(index.schema, "words", term, "freq"))
            for term in list(terms)[:_QUERY_WORDS]
        ]
        searcher = index.searcher()
        hits = searcher.search(Query.boolean_query(clauses), most, count=False).hits
        found = ((self._catalogue.get(searcher.doc(at)["id"][0]), score) for score, at in hits)
        return sorted(((ad, score) for ad, score in found if ad), key=lambda h: (-h[1], h[0].id))

    def industries(self, text: str) -> list[tuple[str, float]]:
        """The industries of the ads most like the text, each with its share of their relevance."""
        votes: dict[str, float] = defaultdict(float)
        for ad, score in self.find(text, 20):
            # Squared, so that many faint likenesses do not outvote a strong one.
            votes[self._catalogue.spelling_of(ad.industry)] += score**2
        shares = ((name, round(vote / sum(votes.values()), 4)) for name, vote in votes.items())
        return sorted(shares, key=lambda share: -share[1])

    def index(self) -> Any:
        with self._indexing:
            if self._index is None:
                schema = SchemaBuilder()
                schema.add_text_field("id", stored=True, tokenizer_name="raw")
                schema.add_text_field("words", tokenizer_name="stems", index_option="freq")
                self._index = Index(schema.build())
                self._index.register_tokenizer("stems", self._analyzer)
                self._write((), self._catalogue.ranked())
            elif self._changed:
                ids = [self._changed.pop() for _ in range(len(self._changed))]
                self._write(ids, filter(None, map(self._catalogue.get, ids)))
        return self._index

    def _note(self, ids: Collection[str]) -> None:
        if self._index is not None:
            self._changed.update(ids)

    def _write(self, old: Iterable[str], new: Iterable[Ad]) -> None:
        writer = self._index.writer(20_000_000, 1)
        for ad_id in old:
            writer.delete_documents_by_term("id", ad_id)
        for ad in new:
            if words := words_of(ad):
                writer.add_document(Document(id=ad.id, words=" ".join(words)))
        writer.commit()
        writer.wait_merging_threads()
        self._index.reload()
