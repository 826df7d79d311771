"""What several tables share: cells typed by hand, and JSON cells changed by compare-and-set."""

import random
import time
from collections.abc import Callable, Iterator
from typing import Any

import orjson

from adtarget.storage.stores.base import Row, Store, StoreUnavailable, value_of

_CONTENTION_SECONDS = 10


def qualifier(column: bytes) -> str:
    """A column's name, less its family and any spaces typed around it."""
    return column.partition(b":")[2].decode(errors="replace").strip()


def oldest_first(row: Row) -> list[tuple[bytes, tuple[bytes, int]]]:
    """The cells in the order in which one spelling of a column overrides another."""
    return sorted(row.items(), key=lambda item: (item[1][1], bool(item[1][0])))


def prefix_end(prefix: bytes) -> bytes:
    return prefix[:-1] + bytes([prefix[-1] + 1])


def attempts() -> Iterator[None]:
    """The turns of a compare-and-set loop, with a growing random pause between them."""
    yield
    deadline = time.monotonic() + _CONTENTION_SECONDS
    pause = 0.002
    while time.monotonic() < deadline:
        time.sleep(random.uniform(0, pause))
        pause = min(pause * 2, 0.05)
        yield
    raise StoreUnavailable("too many writers are changing one row")


def change_json(
    store: Store, table: str, key: bytes, column: bytes, change: Callable[[Any], Any]
) -> Any:
    """Replace a JSON cell by `change` of it (of None, if absent), and return the result.

    A change may be applied twice, since a swap can succeed and answer false.
    """
    for _ in attempts():
        with store.grouped():
            held = value_of(store.get(table, [key]).get(key), column)
            changed = change(held and orjson.loads(held))
            written = orjson.dumps(changed)
            if written == held or store.swap(table, key, column, held, written):
                break
    return changed
