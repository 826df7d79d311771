"""Pairs of ads that are purchased together, with support, confidence and lift."""

from adtarget.catalogue.index import Catalogue
from adtarget.domain import times
from adtarget.offline.batch.session import QuerySession
from adtarget.reports.query import Report, ReportQuery

_NO_LIMIT = 2**31 - 1


def baskets(
    session: QuerySession, catalogue: Catalogue, clock: times.Clock, asked: ReportQuery
) -> Report:
    start, stop = asked.span(clock)
    with session.engine() as engine:
        # This report goes by ad id, so that it includes ads which are not in the catalogue. The
        # query `events` still joins the table `ads`, so give it an empty one.
        engine.load("ads", {"n": "int32", "id": "string"}, [])
        engine.run("events", since=start, until=(stop or 2**62) - 1)
        engine.run("basket_lines", top=asked.top, least=asked.min_lines, most=_NO_LIMIT)
        engine.run("basket_pairs", least=1)
        [(total,)] = engine.rows("SELECT count(DISTINCT order_id) FROM basket_lines")
        pairs = engine.rows("SELECT * FROM basket_pairs ORDER BY lift DESC, a, b")

    def is_wanted(a: str, b: str) -> bool:
        known = list(filter(None, map(catalogue.get, (a, b))))
        if asked.across_industries and len({ad.industry.casefold() for ad in known}) < 2:
            return False
        return not asked.comp or any(ad.merchant == asked.comp for ad in known)

    return {
        "baskets": total,
        "pairs": [
            {"a": a, "b": b, "baskets": both, "support": both / total}
            | {"confidenceAB": both / of_a, "confidenceBA": both / of_b, "lift": lift}
            for a, b, both, of_a, of_b, lift in pairs
            if is_wanted(a, b)
        ],
    }
