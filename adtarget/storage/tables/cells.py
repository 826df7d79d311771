"""What several tables share: cells typed by hand, and JSON cells changed by compare-and-set."""

from collections.abc import Callable
from functools import wraps
from itertools import islice
from typing import Any, ParamSpec, TypeVar

import orjson
import tenacity

from adtarget.storage.stores.base import Row, Store, StoreUnavailable, value_of


class Conflict(StoreUnavailable):
    """Another writer changed a cell between our read and our compare-and-set."""

    def __init__(self) -> None:
        super().__init__("too many writers are changing one row")


_P = ParamSpec("_P")
_R = TypeVar("_R")
_RETRYING = tenacity.Retrying(
    retry=tenacity.retry_if_exception_type(Conflict),
    wait=tenacity.wait_random_exponential(multiplier=0.002, max=0.05),
    stop=tenacity.stop_after_delay(10),
    reraise=True,
)


def retry_conflicts(work: Callable[_P, _R]) -> Callable[_P, _R]:
    """Tenacity's own decorator keeps one record for all threads, and fails when two race."""

    @wraps(work)
    def retried(*arguments: _P.args, **options: _P.kwargs) -> _R:
        try:
            # Nearly every first try works, and tenacity costs as much as the try.
            return work(*arguments, **options)
        except Conflict:
            return _RETRYING.copy()(work, *arguments, **options)

    return retried


def qualifier(column: bytes) -> str:
    """A column's name, less its family and any spaces typed around it."""
    return column.partition(b":")[2].decode(errors="replace").strip()


def oldest_first(row: Row) -> list[tuple[bytes, tuple[bytes, int]]]:
    """A column typed with stray spaces is a second cell for one field. The later one counts."""
    return sorted(row.items(), key=lambda item: (item[1][1], bool(item[1][0])))


def prefix_end(prefix: bytes) -> bytes:
    return prefix[:-1] + bytes([prefix[-1] + 1])


def prune(store: Store, table: str, prefix: bytes, before: int) -> None:
    """Remove the rows under a prefix that were last written before that time."""
    rows = store.scan(table, prefix, prefix_end(prefix))
    old = (key for key, row in rows if all(cell[1] <= before for cell in row.values()))
    while keys := list(islice(old, 1000)):
        store.delete(table, keys, before)


@retry_conflicts
def change_json(
    store: Store, table: str, key: bytes, column: bytes, change: Callable[[Any], Any]
) -> Any:
    """Replace a JSON cell by `change` of it (of None, if absent), and return the result.

    A change may be applied twice, since a swap can succeed and answer false.
    """
    with store.grouped():
        held = value_of(store.get(table, [key]).get(key), column)
        changed = change(held and orjson.loads(held))
        written = orjson.dumps(changed)
        if written == held or store.swap(table, key, column, held, written):
            return changed
    raise Conflict
