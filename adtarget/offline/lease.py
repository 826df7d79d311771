"""Keeps builds from overlapping: by a lock on this machine, and by a lease in the store."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex

from filelock import FileLock, Timeout

from adtarget.domain import times
from adtarget.domain.errors import Problem
from adtarget.storage.sync.scheduler import Scheduler
from adtarget.storage.tables.meta import Meta

_LEASE_TIME = 2 * times.MINUTE
_BUSY = "another build or rollback is running"


@contextmanager
def only_builder(home: Path, leases: Meta) -> Iterator[Callable[[], None]]:
    """Gives a function that renews the lease, and raises if it has been lost."""
    lock = FileLock(home / "build.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise Problem(_BUSY) from None
    scheduler = Scheduler()
    try:
        # Builds from one home folder share an owner name. We hold the folder's lock, so a lease
        # under that name was left by a killed build, and we may take it over.
        name = home / "builder-name"
        if not name.exists():
            name.write_text(token_hex(8))
        owner = name.read_text()

        def renew(duration: int = _LEASE_TIME) -> None:
            now = times.system_time()

            def claim(lease: dict[str, int] | None) -> dict[str, int]:
                if any(other != owner and until > now for other, until in (lease or {}).items()):
                    raise Problem(f"{_BUSY} on another machine")
                return {owner: now + duration}

            leases.change("build", claim)

        renew()
        scheduler.repeat("renewing the lease", renew, pause=20)
        try:
            yield renew
        finally:
            scheduler.stop()
            with suppress(Problem):
                renew(duration=0)
    finally:
        lock.release()
