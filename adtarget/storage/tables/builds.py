"""When a build last succeeded and last failed, kept in META for the servers' metrics."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from adtarget.domain.times import system_time
from adtarget.storage.stores.base import Store, StoreUnavailable
from adtarget.storage.tables.meta import Meta


class LastBuilds(NamedTuple):
    """Times in milliseconds, or 0 for never."""

    succeeded: int = 0
    failed: int = 0


class BuildOutcomes:
    def __init__(self, store: Store) -> None:
        self._rows = Meta(store, "build:")

    def last(self) -> LastBuilds:
        stored = self._rows.get(LastBuilds._fields)
        return LastBuilds(**{outcome: int(time) for outcome, time in stored.items()})

    @contextmanager
    def recording(self) -> Iterator[None]:
        try:
            yield
        except Exception:
            # If the store is down too, the build's own error is the one to report.
            with suppress(StoreUnavailable):
                self._record("failed")
            raise
        self._record("succeeded")

    def _record(self, outcome: str) -> None:
        self._rows.put({outcome: b"%d" % system_time()})
