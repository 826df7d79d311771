"""A rollup's file: one day's facts, summed, as Parquet."""

import glob
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import cache
from pathlib import Path
from secrets import token_hex
from typing import Any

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


@cache
def database() -> Any:
    import duckdb  # Only here, so that a site with no rollups never loads it.

    return duckdb.connect(
        config={"threads": 2, "memory_limit": "512MB", "enable_external_file_cache": False}
    )


def write(path: Path, facts: Iterable[tuple[int, Fact]]) -> None:
    lines, draft = (path.with_name(f"{token_hex(6)}.draft") for _ in range(2))
    columns = _KEYS | _SUMMED | {"decimals": "INTEGER", "quarter": "BIGINT"}
    keys = ", ".join(f'"{name}"' for name in _KEYS)
    try:
        with lines.open("wb") as file:
            file.writelines(_line(quarter, fact) for quarter, fact in facts)
        with database().cursor() as db:
            db.execute(
                f"COPY (SELECT quarter, {keys}, {_SUMS}"
                " FROM read_ndjson($lines, columns = $columns)"
                " GROUP BY ALL ORDER BY comp) TO $draft (FORMAT parquet)",
                {"lines": glob.escape(str(lines)), "columns": columns, "draft": str(draft)},
            )
        draft.replace(path)
    finally:
        lines.unlink(missing_ok=True)
        draft.unlink(missing_ok=True)


def read(
    paths: Sequence[Path],
    spans: Sequence[tuple[int, int]],
    fields: Collection[str],
    wanted: Mapping[str, Sequence[str]],
) -> Iterator[Fact]:
    """The facts of those spans, summed over all but `fields`, with values that are `wanted`.

    A fact with no merchant is always given, with its ad, since that ad may have arrived since.
    """
    kept = {*fields, *_OUTCOME}
    columns = {name: f'"{name}"' if name in kept else "NULL" for name in _KEYS}
    if "adId" in kept:
        columns["comp"] = "comp"
    else:
        columns["adId"] = "CASE WHEN comp IS NULL THEN adId END"
    during = " OR ".join(f"(quarter >= {start} AND quarter < {stop})" for start, stop in spans)
    matches = " AND ".join(f'list_contains(${name}, "{name}")' for name in wanted) or "true"
    query = (
        f"SELECT {', '.join(columns.values())}, {_SUMS} FROM read_parquet($paths)"
        f" WHERE ({during}) AND ({matches} OR comp IS NULL) GROUP BY ALL"
    )
    with database().cursor() as db:
        given = {"paths": [glob.escape(str(path)) for path in paths], **wanted}
        rows = db.execute(query, given).fetchall()
    for *first, amount, revenue, decimals in rows:
        yield Fact._make((*first, amount.quantize(Decimal(1).scaleb(-decimals)), revenue))


def _line(quarter: int, fact: Fact) -> bytes:
    more = {"quarter": quarter, "decimals": -int(fact.amount.as_tuple().exponent)}
    return orjson.dumps(fact._asdict() | more, default=_plain, option=orjson.OPT_APPEND_NEWLINE)


def _plain(amount: Decimal) -> str:
    return f"{amount:f}"
