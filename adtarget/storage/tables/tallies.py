"""SKETCH: the counts behind click rates.

A process adds a row `counted:<time>:<name>` with its new counts, and never changes it. Those rows
are later folded into sixteen rows `tally:<shard>`, each of which says how far it has got.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from secrets import token_hex
from sys import intern
from typing import Any

import orjson

from adtarget.domain import times
from adtarget.domain.tally import Count, Spot, Tally
from adtarget.storage.tables.sketches import Sketches

_NEW = "counted:"
_SHARDS = [f"tally:{n:x}" for n in range(16)]
_COUNTS_A_ROW = 5000
# Longer than a write can take to land, and than two machines' clocks should differ.
_SETTLED = 5 * times.MINUTE


class Tallies:
    def __init__(self, sketches: Sketches, clock: times.Clock) -> None:
        self._sketches = sketches
        self._clock = clock

    def add(self, counts: Sequence[Count]) -> None:
        rows = {}
        for first in range(0, len(counts), _COUNTS_A_ROW):
            some = [[*count.spot, *count[1:]] for count in counts[first : first + _COUNTS_A_ROW]]
            rows[f"{_key(self._clock.now())}:{token_hex(4)}"] = zlib.compress(orjson.dumps(some), 1)
        self._sketches.put_shared(rows)

    def added_since(self, time: int) -> Iterator[tuple[str, list[Count]]]:
        """The counts of each row, with its key."""
        for key, listed in self._rows(time):
            yield key, [Count(_spot(*items[:4]), *items[4:7]) for items in listed]

    def read(self) -> tuple[Tally, set[str]]:
        """Everything, and the keys of the added rows that it includes."""
        tally, folded = self._read_shards()
        counts, keys = self._unfolded(folded)
        tally.add(counts)
        return tally, keys

    def fold(self) -> None:
        """Any number of processes may do this at once."""
        until, folded = self._clock.now() - _SETTLED, self._read_shards()[1]
        counts, keys = self._unfolded(folded, until)
        by_shard: dict[str, list[Count]] = {shard: [] for shard in _SHARDS}
        for count in counts:
            by_shard[_shard_of(count.spot.ad_id)].append(count)
        for shard, added in by_shard.items() if keys else ():
            self._sketches.change_shared(shard, partial(_folded, added, folded[shard], until))
        # Rows are kept a while longer, for a process that read the shards just before they changed.
        done = _key(min(*folded.values(), until - _SETTLED))
        self._sketches.delete([key for key, _, _ in self._sketches.between(_key(0), done)])

    def _read_shards(self) -> tuple[Tally, dict[str, int]]:
        """Their counts, and the time up to which each has been folded."""
        tally, held = Tally(), self._sketches.shared(_SHARDS)
        return tally, {shard: _read_into(tally, held.get(shard, b"")) for shard in _SHARDS}

    def _rows(self, start: int, stop: int | None = None) -> Iterator[tuple[str, list[Any]]]:
        last = _NEW + "a" if stop is None else _key(stop)
        for key, _, data in self._sketches.between(_key(start), last):
            yield key, orjson.loads(zlib.decompress(data))

    def _unfolded(
        self, folded: Mapping[str, int], stop: int | None = None
    ) -> tuple[list[Count], set[str]]:
        """The counts that each shard lacks, and their rows' keys.

        They are summed as they are read, since a long replay leaves millions.
        """
        first_key = {shard: _key(time) for shard, time in folded.items()}
        sums: dict[tuple[Any, ...], list[float]] = defaultdict(lambda: [0, 0])
        keys = set()
        for key, listed in self._rows(min(folded.values()), stop):
            keys.add(key)
            for items in listed:
                if key >= first_key[_shard_of(items[0])]:
                    held = sums[tuple(items[:5])]
                    held[0] += items[5]
                    held[1] += items[6]
        return [Count(_spot(*of[:4]), of[4], *held) for of, held in sums.items()], keys


def _spot(ad_id: str, industry: str, placement: str, position: int) -> Spot:
    """A worker holds many, so they share their names."""
    return Spot(intern(ad_id), intern(industry), intern(placement), position)


def _key(time: int) -> str:
    return f"{_NEW}{max(0, time):013}"


def _shard_of(ad_id: str) -> str:
    return _SHARDS[zlib.crc32(ad_id.encode()) % len(_SHARDS)]


def _read_into(tally: Tally, data: bytes) -> int:
    """Returns the time up to which added rows are in the shard."""
    if not data:
        return 0
    held = orjson.loads(zlib.decompress(data))
    tally.spots |= {_spot(*items[:4]): items[4:6] for items in held["spots"]}
    tally.days_shown |= {
        intern(ad_id): (span[0], span[1]) for ad_id, span in held["daysShown"].items()
    }
    return int(held["until"])


def _folded(added: Sequence[Count], since: int, until: int, data: bytes) -> bytes:
    tally = Tally()
    if _read_into(tally, data) != since or since >= until:
        return data  # Another process has folded it meanwhile.
    tally.age((until - since) / times.DAY)
    tally.add(added)
    spots = [[*spot, *(round(n, 5) for n in held)] for spot, held in tally.spots.items()]
    return zlib.compress(
        orjson.dumps({"until": until, "spots": spots, "daysShown": tally.days_shown}), 1
    )
