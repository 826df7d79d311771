"""What each step of a build works with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from adtarget.decision.snapshots.snapshot import SnapshotWriter
from adtarget.domain.ads import Ad
from adtarget.domain.settings import Settings
from adtarget.offline.batch.engine import Engine
from adtarget.storage.tables.users import Users

_EVENTS_A_SLICE = 1_000_000


@dataclass(frozen=True, slots=True)
class Job:
    engine: Engine
    """It has the tables `ledger`, `ads` and `events`."""
    output: SnapshotWriter
    ads: Sequence[Ad]
    """An ad's place in this list is its number in tables and in the snapshot."""
    until: int
    events: int
    settings: Settings
    users: Users | None
    """None in a build as of a past time, since visitors' rows hold what happened after it."""

    def run_in_slices(
        self, name: str, before: Callable[..., None] | None = None, **more: object
    ) -> None:
        """Run a query for a share of the ads at a time, so that its pairs fit in memory."""
        slices = max(self.events, 10 * len(self.ads) * bool(before)) // _EVENTS_A_SLICE + 1
        slices = slices if self.engine.name == "duckdb" else 1
        for part in range(slices):
            if before:
                before(slices=slices, slice=part)
            self.engine.run(name, None, part > 0, slices=slices, slice=part, **more)

    def store_pairs(self, table: str) -> None:
        """Store a table of `a`, `b` and `score` as a scored list for each `a`, an ad or a text."""
        for a, pairs in self.engine.groups(table, "a", "score DESC, b"):
            key = a if isinstance(a, str) else self.ads[a].id
            self.output.put_scored(table, key, pairs["b"], pairs["score"])
