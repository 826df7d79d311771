"""SKETCH: the counts behind click rates.

A process adds a row `counted:<time>:<name>` with its new counts, and never changes it. Those rows
are later folded into sixteen rows `tally:<shard>`, each of which says how far it has got.
"""

import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from secrets import token_hex
from sys import intern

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
        for key, _, data in self._sketches.between(_key(time), _NEW + "a"):
            listed = orjson.loads(zlib.decompress(data))
            yield key, [Count(_spot(*items[:4]), *items[4:7]) for items in listed]

    def read(self) -> tuple[Tally, set[str]]:
        """Everything, and the keys of the added rows that it includes."""
        tally, folded_until = Tally(), {}
        for shard, data in self._sketches.shared(_SHARDS).items():
            folded_until[shard] = _read_into(tally, data)
        added = dict(self.added_since(min(folded_until.get(shard, 0) for shard in _SHARDS)))
        tally.add(
            count
            for key, counts in added.items()
            for count in counts
            if key >= _key(folded_until.get(_shard_of(count), 0))
        )
        return tally, set(added)

    def fold(self) -> None:
        """Any number of processes may do this at once."""
        until = self._clock.now() - _SETTLED
        settled = [(key, counts) for key, counts in self.added_since(0) if key < _key(until)]
        by_shard: dict[str, list[tuple[str, Count]]] = {shard: [] for shard in _SHARDS}
        for key, counts in settled:
            for count in counts:
                by_shard[_shard_of(count)].append((key, count))
        for shard, added in by_shard.items() if settled else ():
            self._sketches.change_shared(shard, partial(_folded, added, until))
        # Kept a while longer, for a process that read the shards just before they changed.
        self._sketches.delete([key for key, _ in settled if key < _key(until - _SETTLED)])


def _spot(ad_id: str, industry: str, placement: str, position: int) -> Spot:
    """A worker holds many, so they share their names."""
    return Spot(intern(ad_id), intern(industry), intern(placement), position)


def _key(time: int) -> str:
    return f"{_NEW}{max(0, time):013}"


def _shard_of(count: Count) -> str:
    return _SHARDS[zlib.crc32(count.spot.ad_id.encode()) % len(_SHARDS)]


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


def _folded(added: Sequence[tuple[str, Count]], until: int, data: bytes) -> bytes:
    tally = Tally()
    if (since := _read_into(tally, data)) >= until:
        return data
    tally.age((until - since) / times.DAY)
    tally.add(count for key, count in added if key >= _key(since))
    spots = [[*spot, *(round(n, 5) for n in held)] for spot, held in tally.spots.items()]
    return zlib.compress(
        orjson.dumps({"until": until, "spots": spots, "daysShown": tally.days_shown}), 1
    )
