"""Collects events from any thread, and sends them in the background."""

import atexit
import threading
import time
from collections.abc import Callable
from typing import Self, Unpack

from adtarget.client import bulk
from adtarget.client.errors import BatchFull, Failure, NotStored
from adtarget.client.transport import Transport, encode, log
from adtarget.client.types import Event


class EventBatch:
    """Made by `Client.batch`, which describes the options."""

    def __init__(
        self,
        transport: Transport,
        size: int,
        age: float,
        capacity: int,
        wait: float,
        on_failure: Callable[[Failure], object] | None,
    ) -> None:
        if not 1 <= size <= min(capacity, bulk.MOST_ITEMS):
            raise ValueError(f"size must be from 1 to {bulk.MOST_ITEMS:,}, and at most capacity")
        self._transport = transport
        self._size, self._age, self._capacity, self._wait = size, age, capacity, wait
        self._on_failure = on_failure
        self._changed = threading.Condition()
        """Guards everything below."""
        self._waiting: list[bytes] = []
        self._due = 0.0
        """When the oldest waiting event reaches its age."""
        self._added = self._settled = self._flush_to = 0
        self._failures: list[Failure] = []
        self._failed = 0
        self._closed = False
        self._sender = threading.Thread(target=self._run, name="adtarget-events", daemon=True)
        self._sender.start()
        atexit.register(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def add(self, **event: Unpack[Event]) -> None:
        encoded = encode(bulk.stamped(event))
        self._require_sender()
        with self._changed:
            if not self._changed.wait_for(self._has_room, self._wait):
                raise BatchFull(f"{self._capacity:,} events are waiting to be sent")
            if self._closed:
                raise RuntimeError("the batch is closed")
            if not self._waiting:
                self._due = time.monotonic() + self._age
            self._waiting.append(encoded)
            self._added += 1
            if len(self._waiting) in (1, self._size):
                self._changed.notify_all()

    def flush(self) -> None:
        """Wait for the events added so far. Raises `NotStored` for failures not yet reported."""
        self._require_sender()
        with self._changed:
            self._flush_to = added = self._added
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._settled >= added)
        self._raise_failures()

    def close(self) -> None:
        """Send what is waiting, and stop. Raises as `flush` does."""
        atexit.unregister(self.close)
        if self._sender.is_alive():
            with self._changed:
                self._closed = True
                self._changed.notify_all()
            self._sender.join()
            self._raise_failures()

    def _require_sender(self) -> None:
        if not self._sender.is_alive():
            raise RuntimeError("the batch is closed, or was made before this process was forked")

    def _has_room(self) -> bool:
        return self._added - self._settled < self._capacity

    def _is_urgent(self) -> bool:
        return self._closed or self._flush_to > self._settled or len(self._waiting) >= self._size

    def _run(self) -> None:
        while events := self._take():
            for failure in bulk.send(self._transport, "events", events, self._size).failures:
                self._report(failure)
            with self._changed:
                self._settled += len(events)
                self._changed.notify_all()

    def _take(self) -> list[bytes]:
        """Every waiting event, once they are due. None are left when the batch is closed."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            self._changed.wait_for(self._is_urgent, self._due - time.monotonic())
            taken, self._waiting = self._waiting, []
            return taken

    def _report(self, failure: Failure) -> None:
        if self._on_failure:
            try:
                self._on_failure(failure)
                return
            except Exception:
                log.exception("on_failure raised an error")
        state = "rejected" if failure.rejected else "not confirmed"
        log.error("event %s was %s: %s", failure.item["eventId"], state, failure.error)
        with self._changed:
            self._failed += 1
            if len(self._failures) < self._capacity:
                self._failures.append(failure)

    def _raise_failures(self) -> None:
        with self._changed:
            error = NotStored(self._failures, self._failed)
            self._failures, self._failed = [], 0
        if error.count:
            raise error
