"""The console's sessions that were signed out, whose cookies still have a good signature."""

import threading
from collections.abc import Collection

from adtarget.domain.times import system_time
from adtarget.storage.sync.follower import wait_for_workers
from adtarget.storage.tables.feed import ChangeFeed
from adtarget.storage.tables.meta import Meta

TOPIC = "sign-outs"


class SignOuts:
    """Every worker holds the list, so that a page can open while the store is away."""

    def __init__(self, meta: Meta, feed: ChangeFeed) -> None:
        self._meta = meta
        self._feed = feed
        self._expiries: dict[str, int] = {}
        # Without it, a slow reload could finish last and bring a session back.
        self._reloading = threading.Lock()

    def __contains__(self, session_id: str) -> bool:
        return session_id in self._expiries

    def add(self, session_id: str, expiry: int) -> None:
        """Every worker refuses the session once this returns. It is listed until it expires."""
        self._meta.put({session_id: b"%d" % expiry})
        sequence = self._feed.publish(TOPIC)
        if expired := [one for one, time in self._expiries.items() if time < system_time()]:
            self._meta.delete(expired)
        self.reload()
        wait_for_workers(self._feed, sequence)

    def reload(self) -> None:
        with self._reloading:
            self._expiries = {one: int(time) for one, time in self._meta.all().items()}

    def update(self, ids: Collection[str]) -> None:
        self.reload()
