"""Lets threads that need the store at the same moment share one call to it."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic

from adtarget.storage.stores.base import R, T


class SharedCall(Generic[T, R]):
    """A thread that comes alone makes its call at once. Those that come during it wait, and one
    of them then makes the call for them all. If that fails, it fails for them all."""

    def __init__(self, call_for_all: Callable[[Sequence[T]], Sequence[R]]) -> None:
        self._call_for_all = call_for_all
        self._waiting: list[tuple[T, Future[R]]] = []
        self._is_calling = False
        self._changed = threading.Condition()

    def __call__(self, item: T) -> R:
        result: Future[R] = Future()
        with self._changed:
            self._waiting.append((item, result))
            self._changed.wait_for(lambda: result.done() or not self._is_calling)
            if result.done():
                return result.result()
            group, self._waiting, self._is_calling = self._waiting, [], True
        try:
            answers = self._call_for_all([item for item, _ in group])
            for (_, future), answer in zip(group, answers, strict=True):
                future.set_result(answer)
        except BaseException as error:
            for _, future in group:
                future.set_exception(error)
        with self._changed:
            self._is_calling = False
            self._changed.notify_all()
        return result.result()
