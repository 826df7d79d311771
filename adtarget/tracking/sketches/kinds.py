"""The sketches' sizes. Only sketches of one size can be merged, so these can never change."""

import zlib
from typing import Any

import datasketches
import orjson

REACH_LOG_SIZE = 14
TRENDING_LOG_SIZE = 10
SOURCES_KEPT = 50


def reach() -> Any:
    return datasketches.hll_sketch(REACH_LOG_SIZE, datasketches.HLL_4)


def trending() -> Any:
    return datasketches.frequent_strings_sketch(TRENDING_LOG_SIZE)


def sources() -> Any:
    return datasketches.count_min_sketch(4, 2048)


def waits() -> Any:
    return datasketches.tdigest_double(200)


def serialised(sketch: Any) -> bytes:
    if isinstance(sketch, datasketches.hll_sketch):
        return bytes(sketch.serialize_compact())
    if isinstance(sketch, datasketches.count_min_sketch):
        return zlib.compress(sketch.serialize(), 1)
    return orjson.dumps(sketch) if isinstance(sketch, dict) else bytes(sketch.serialize())


def read_sources(data: bytes) -> Any:
    return datasketches.count_min_sketch.deserialize(zlib.decompress(data))


def row_key(kind: str, period: str, name: str = "") -> str:
    """A name holds no tab, so one name's days are one range of rows."""
    return f"{kind}:{name}\t{period}"
