"""Copies one key range of the ledger to Parquet. With Spark, this runs on the executors."""

from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from adtarget.domain import times
from adtarget.domain.events import NOT_A_PERSON, visitor_of
from adtarget.storage.tables.ledger import Ledger, StoredEvent
from adtarget.visitors.erasure_filter import ErasureFilter

_TEXT = (
    *("type", "visitor", "ad_id", "order_id", "query", "link", "area", "country", "gender"),
    *("age_group", "placement", "strategy", "arm", "unbilled", "charged_to"),
)
EVENTS = pa.schema(
    [
        *((name, pa.string()) for name in _TEXT),
        *(("time", pa.int64()), ("quantity", pa.int64()), ("age", pa.int32())),
        *(("rating", pa.float64()), ("amount", pa.string()), ("is_person", pa.bool_())),
    ]
)
_ROW_GROUP = 100_000


class Range(NamedTuple):
    day: int
    """Days since 1970."""
    shards: str
    path: Path


def copy_range(ledger: Ledger, erasures: ErasureFilter, part: Range) -> None:
    events = ledger.scan(part.day * times.DAY, (part.day + 1) * times.DAY, part.shards)
    write_events(part.path, filter(None, map(erasures.stored, events)))


def write_events(path: Path, events: Iterable[StoredEvent]) -> None:
    write_rows(path, EVENTS, map(_row, events))


def write_rows(path: Path, schema: pa.Schema, rows: Iterable[Sequence[Any]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = iter(rows)
    with pq.ParquetWriter(path, schema) as writer:
        while batch := list(islice(rows, _ROW_GROUP)):
            writer.write_batch(pa.record_batch(list(zip(*batch, strict=True)), schema))


def _row(stored: StoredEvent) -> tuple[Any, ...]:
    e = stored.event
    query = e.query and " ".join(e.query.lower().split())
    unbilled = stored.why_unbilled if e.type == "click" else None
    return (
        *(e.type, visitor_of(e), e.ad_id, e.order_id, query, e.link, e.area, e.country, e.gender),
        *(e.age_group, e.placement, e.strategy, e.arm, unbilled, stored.bill.comp),
        *(e.time, e.quantity, e.age, e.rating, stored.bill.amount, e.flag not in NOT_A_PERSON),
    )
