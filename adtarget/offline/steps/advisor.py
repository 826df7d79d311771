"""The merchant advisor's answers, stored as the bytes to be sent."""

from collections import Counter
from collections.abc import Container

import orjson

from adtarget.domain import times
from adtarget.domain.ads import words_of
from adtarget.domain.settings import SIMILARITY_SOURCES
from adtarget.offline.batch.engine import Columns
from adtarget.offline.steps.job import Job

_PRODUCTS = 500

Dismissed = Container[tuple[str, str, str]]
"""A merchant, `products` or `keywords`, and an ad's id or a query."""


def advise(job: Job, dismissed: Dismissed) -> None:
    settings, engine = job.settings, job.engine
    merchants = sorted({ad.merchant for ad in job.ads})
    engine.load("merchants", {"m": "int32", "merchant": "string"}, enumerate(merchants))
    sales_since = job.until - settings.sales_days * times.DAY
    engine.run("products", since=sales_since)
    engine.run("best_sellers", most=settings.best_sellers)

    _find_similar(job)
    suggested: Counter[str] = Counter()
    for m, pool in engine.groups("similar_ads", "m", "units DESC, b, similarity DESC, a"):
        answer = _products(job, merchants[m], pool, dismissed)
        suggested.update(str(product["source"]) for product in answer)
        job.output.put_json("products", merchants[m], {"ads": answer})

    searches_since = job.until - settings.search_days * times.DAY
    engine.run("keywords", clicks_since=sales_since, searches_since=searches_since)
    engine.run("keyword_ads", clicks_since=sales_since)
    clicked = {
        query: orjson.Fragment(orjson.dumps(_clicked(job, ads)))
        for query, ads in engine.groups("keyword_ads", "query", "clicks DESC, ad")
    }
    for m, found in engine.groups("keywords", "m", "searches DESC, query"):
        rows = zip(*(found[name].tolist() for name in ("query", "searches", "clicks")), strict=True)
        keywords = [
            {"query": query, "searches": searches, "clicks": clicks, "ads": clicked[query]}
            for query, searches, clicks in rows
            if (merchants[m], "keywords", query) not in dismissed
        ]
        suggested["keyword"] += len(keywords)
        job.output.put_json("keywords", merchants[m], {"keywords": keywords})
    job.output.put_json("suggested", "", suggested)


def _find_similar(job: Job) -> None:
    """Each source of similarity is one query, and `ADTARGET_SIMILARITY` weighs them."""
    words = ((n, word) for n, ad in enumerate(job.ads) for word in set(words_of(ad)))
    job.engine.load("ad_words", {"ad": "int32", "word": "string"}, words)
    job.engine.run("word_leaders")

    def run_sources(**part: int) -> None:
        for source in SIMILARITY_SOURCES:
            job.engine.run(f"similar_{source}", None, False, **part)

    weights = dict(job.settings.similarity)
    whole = sum(weights.values())
    shares = {name: round(1000 * weights.get(name, 0) / whole) for name in SIMILARITY_SOURCES}
    job.run_in_slices("similar_ads", run_sources, **shares)


def _products(
    job: Job, merchant: str, pool: Columns, dismissed: Dismissed
) -> list[dict[str, object]]:
    """`pool` is sorted so that a product's first row names the best seller most like it."""
    products: list[dict[str, object]] = []
    previous = -1
    columns = (pool[name].tolist() for name in ("b", "units", "a", "similarity", "source"))
    for b, units, a, similarity, source in zip(*columns, strict=True):
        if b == previous:
            continue
        previous, ad = b, job.ads[b]
        if (merchant, "products", ad.id) not in dismissed:
            products.append(
                {
                    "adId": ad.id,
                    "adHy": ad.industry,
                    "comp": ad.merchant,
                    "title": ad.title,
                    "units": units,
                    "because": job.ads[a].id,
                    "similarity": similarity / 1_000_000,
                    "source": SIMILARITY_SOURCES[source],
                }
            )
            if len(products) == _PRODUCTS:
                break
    return products


def _clicked(job: Job, ads: Columns) -> list[dict[str, object]]:
    pairs = zip(ads["ad"].tolist(), ads["clicks"].tolist(), strict=True)
    return [{"adId": job.ads[ad].id, "clicks": clicks} for ad, clicks in pairs]
