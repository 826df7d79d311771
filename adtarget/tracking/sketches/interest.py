"""A Bloom filter of who has ever shown interest in which industry. It never leaves the server."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from hashlib import blake2b
from math import exp, log

from rbloom import Bloom

from adtarget.storage.tables.sketches import Sketches
from adtarget.visitors.erasure_filter import ErasureFilter

SHARDS = 64
CAPACITY = 16_384
"""Pairs in each shard, at which false positives reach `RATE`."""
RATE = 0.01


class InterestFilter:
    def __init__(self, table: Sketches, erasures: ErasureFilter) -> None:
        self._table = table
        self._erasures = erasures

    def add(self, pairs: Iterable[tuple[str, str]]) -> None:
        by_shard = defaultdict(list)
        for item in (self._item(*pair) for pair in pairs):
            by_shard[_shard(item)].append(item)
        for shard, items in by_shard.items():
            self._table.change_shared(shard, partial(_with, items))

    def has(self, visitor: str, industry: str) -> tuple[bool, float]:
        """Whether the pair was added, and the chance that a yes is wrong. A no is never wrong."""
        item = self._item(visitor, industry)
        bloom = _read(self._table.shared([_shard(item)]).get(_shard(item), b""))
        hashes = int(bloom.size_in_bits / CAPACITY * log(2))
        return item in bloom, (1 - exp(-hashes * bloom.approx_items / bloom.size_in_bits)) ** hashes

    def _item(self, visitor: str, industry: str) -> int:
        # Nothing can be removed from a Bloom filter. With the time of erasure in the item,
        # what was added before an erasure is never looked up again.
        text = f"{visitor}\t{self._erasures.erased_until(visitor)}\t{industry.casefold()}"
        return int.from_bytes(blake2b(text.encode(), digest_size=16).digest(), signed=True)


def _shard(item: int) -> str:
    return f"interest:{(item >> 100) % SHARDS:02}"


def _read(data: bytes) -> Bloom:
    return Bloom.load_bytes(data, int) if data else Bloom(CAPACITY, RATE, int)


def _with(items: list[int], data: bytes) -> bytes:
    bloom = _read(data)
    bloom.update(items)
    return bloom.save_bytes()
