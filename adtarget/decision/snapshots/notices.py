"""Tells servers at once, through Redis, that the current snapshot has changed."""

import logging
from typing import Any

from adtarget.domain.errors import Problem

log = logging.getLogger(__name__)

_CHANNEL = "adtarget:snapshots"


class SnapshotNotices:
    def __init__(self, url: str) -> None:
        try:
            import redis

            self._redis = redis.Redis.from_url(url, socket_timeout=2, socket_connect_timeout=2)
        except (ImportError, ValueError) as error:
            raise Problem(f"ADTARGET_REDIS_URL: {error}. It needs the extra redis") from None
        self._failure = redis.RedisError
        self._subscription: Any = None

    def send(self, snapshot_id: str) -> None:
        try:
            self._redis.publish(_CHANNEL, snapshot_id)
        except self._failure as error:
            log.warning(
                "Redis did not take the notice, so servers will find the snapshot by polling: %s",
                error,
            )

    def wait(self, seconds: float) -> bool:
        """Whether a notice came within that time."""
        try:
            if self._subscription is None:
                self._subscription = self._redis.pubsub()
                self._subscription.subscribe(_CHANNEL)
            # The reply to subscribing counts too, since a notice may have been missed before it.
            return self._subscription.get_message(timeout=seconds) is not None
        except self._failure as error:
            self._subscription = None
            raise Problem(
                f"Redis is unavailable, so snapshots are found by polling: {error}"
            ) from None
