"""A rollup's files: one day's facts, summed, as Parquet.

One file has every field, by the quarter of an hour. Its summaries have fewer, by the day.
"""

import glob
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import cache
from pathlib import Path
from secrets import token_hex
from typing import Any, NamedTuple

import orjson

from adtarget.reports.facts import GROUPS, Fact

_KEYS = dict.fromkeys((*GROUPS, "ordered", "type", "unbilled"), "VARCHAR")
_KEYS |= {"by_a_person": "BOOLEAN", "is_billable": "BOOLEAN"}
_SUMMED = dict.fromkeys(("events", "occurrences", "conversions"), "BIGINT")
_SUMMED |= dict.fromkeys(("amount", "revenue"), "DECIMAL(38, 9)")
# A sum keeps as many decimals as its longest amount, as it does in Python.
_SUMS = ", ".join(f"CAST(sum({name}) AS {kind}) AS {name}" for name, kind in _SUMMED.items())
_SUMS += ", max(decimals) AS decimals"
_OUTCOME = ("type", "unbilled", "by_a_person", "is_billable")
_OF_CAMPAIGNS = {"day", "comp", "adHy", "campaignId", "ordered"}
_SUMMARIES = {
    ".campaigns": _OF_CAMPAIGNS,
    ".ads": _OF_CAMPAIGNS | {"adId"},
    ".placements": _OF_CAMPAIGNS | {"placement"},
    ".searches": _OF_CAMPAIGNS | {"query", "keyword"},
}
"""The fields of each, by its suffix. The smallest comes first."""
_RANKINGS = {
    "spend": "sum(amount) FILTER (unbilled IS NULL)",
    "impressions": "sum(occurrences) FILTER (type = 'impression' AND by_a_person)",
    "clicks": "sum(occurrences) FILTER (type = 'click')",
    "conversions": "sum(conversions)",
    "revenue": "sum(revenue)",
}
RANKED_FIGURES = tuple(_RANKINGS)

Span = tuple[int, int]


class Selection(NamedTuple):
    paths: list[Path]
    spans: list[Span]
    """The times for which those files are right."""
    wanted: Mapping[str, Sequence[str]]
    """By field, the values to keep."""


@cache
def database() -> Any:
    import duckdb  # Only here, so that a site with no rollups never loads it.

    return duckdb.connect(
        config={"threads": 2, "memory_limit": "512MB", "enable_external_file_cache": False}
    )


def summary_for(path: Path, fields: Collection[str]) -> Path:
    """The smallest file that has those fields, for a reader of whole days."""
    fitting = (suffix for suffix, held in _SUMMARIES.items() if held.issuperset(fields))
    return path.with_suffix(next(fitting, path.suffix))


def write(path: Path, facts: Iterable[tuple[int, Fact]]) -> None:
    """`path` appears last, so a reader who finds it finds its summaries too."""
    lines, draft = (path.with_name(f"{token_hex(6)}.draft") for _ in range(2))
    columns = _KEYS | _SUMMED | {"decimals": "INTEGER", "quarter": "BIGINT"}
    try:
        with lines.open("wb") as file:
            file.writelines(_line(quarter, fact) for quarter, fact in facts)
        with database().cursor() as db:
            db.execute(
                f"COPY (SELECT quarter, {_keys(_KEYS)}, {_SUMS}"
                " FROM read_ndjson($lines, columns = $columns)"
                " GROUP BY ALL ORDER BY comp) TO $draft (FORMAT parquet)",
                {"lines": glob.escape(str(lines)), "columns": columns, "draft": str(draft)},
            )
            for suffix, fields in _SUMMARIES.items():
                db.execute(
                    f"COPY (SELECT min(quarter) AS quarter, {_keys(fields)}, {_SUMS}"
                    " FROM read_parquet($draft) GROUP BY ALL) TO $summary (FORMAT parquet)",
                    {"draft": glob.escape(str(draft)), "summary": str(path.with_suffix(suffix))},
                )
        draft.replace(path)
    finally:
        lines.unlink(missing_ok=True)
        draft.unlink(missing_ok=True)


def read(selection: Selection, fields: Collection[str]) -> Iterator[Fact]:
    """The facts, summed over all but `fields`."""
    rows = _select(f"{_keys(fields)}, {_SUMS}", selection, "GROUP BY ALL")
    for *first, amount, revenue, decimals in rows:
        yield Fact._make((*first, amount.quantize(Decimal(1).scaleb(-decimals)), revenue))


def leading_ads(selection: Selection, figure: str, count: int) -> list[str]:
    order = f"GROUP BY adId ORDER BY {_RANKINGS[figure]} DESC NULLS LAST, adId LIMIT {count}"
    return [ad_id for (ad_id,) in _select("adId", selection, order) if ad_id]


def _keys(fields: Collection[str]) -> str:
    """A fact with no merchant always keeps its ad, since that ad may arrive later."""
    kept = {*fields, *_OUTCOME}
    columns = {name: f'"{name}"' if name in kept else "NULL::VARCHAR" for name in _KEYS}
    if "adId" in kept:
        columns["comp"] = "comp"
    else:
        columns["adId"] = "CASE WHEN comp IS NULL THEN adId END"
    return ", ".join(f'{column} AS "{name}"' for name, column in columns.items())


def _select(columns: str, selection: Selection, ending: str) -> list[Any]:
    paths, spans, wanted = selection
    during = " OR ".join(f"(quarter >= {start} AND quarter < {stop})" for start, stop in spans)
    matches = " AND ".join(f'"{name}" IN (SELECT unnest(${name}))' for name in wanted) or "true"
    query = (
        f"SELECT {columns} FROM read_parquet($paths)"
        f" WHERE ({during}) AND ({matches} OR comp IS NULL) {ending}"
    )
    with database().cursor() as db:
        given = {"paths": [glob.escape(str(path)) for path in paths], **wanted}
        return list(db.execute(query, given).fetchall())


def _line(quarter: int, fact: Fact) -> bytes:
    more = {"quarter": quarter, "decimals": -int(fact.amount.as_tuple().exponent)}
    return orjson.dumps(fact._asdict() | more, default=_plain, option=orjson.OPT_APPEND_NEWLINE)


def _plain(amount: Decimal) -> str:
    return f"{amount:f}"
