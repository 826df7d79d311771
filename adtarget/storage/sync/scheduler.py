"""Work that a worker repeats in the background."""

import logging
import threading
import time
from collections.abc import Callable

from adtarget.domain.errors import Problem

log = logging.getLogger(__name__)


class Scheduler:
    def __init__(self) -> None:
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []

    def repeat(self, name: str, work: Callable[[], object], pause: float, share: float = 1) -> None:
        """Do `work` for ever, `pause` seconds apart and for at most `share` of the time."""
        thread = threading.Thread(
            target=self._run, args=(name, work, pause, share), name=name, daemon=True
        )
        self._threads.append(thread)
        thread.start()

    def stop(self) -> None:
        self._stopping.set()
        deadline = time.monotonic() + 2
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _run(self, name: str, work: Callable[[], object], pause: float, share: float) -> None:
        failing = False
        wait = pause
        while not self._stopping.wait(wait):
            started = time.monotonic()
            try:
                work()
            except Exception as error:
                if not failing:
                    log.warning("%s: %s", name, error, exc_info=not isinstance(error, Problem))
                failing, wait = True, pause
            else:
                if failing:
                    log.info("%s: working again", name)
                failing = False
                wait = max(pause, (time.monotonic() - started) * (1 / share - 1))
