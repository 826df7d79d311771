"""Cuts a call to HBase into requests that each fit a frame.

A Thrift server started with --framed drops the connection when a request is over 2 MiB.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from more_itertools import constrained_batches

from adtarget.storage.stores.base import Changes

Rows = Sequence[tuple[bytes, Mapping[bytes, bytes]]]

_REQUEST_BYTES = 1024 * 1024
_ENCODING_BYTES = 32
"""More than Thrift adds to a key or a cell."""


def of_keys(keys: Iterable[bytes]) -> Iterator[Sequence[bytes]]:
    return constrained_batches(keys, _REQUEST_BYTES, get_len=_key_bytes, strict=False)


def of_rows(changes: Changes) -> Iterator[Rows]:
    """Rows with no cells are left out. Only a row too large for one request is divided."""
    rows = (
        (key, dict(some))
        for key, cells in changes.items()
        for some in constrained_batches(
            cells.items(), _REQUEST_BYTES, get_len=_cell_bytes, strict=False
        )
    )
    return constrained_batches(rows, _REQUEST_BYTES, get_len=_row_bytes, strict=False)


def _key_bytes(key: bytes) -> int:
    return len(key) + _ENCODING_BYTES


def _cell_bytes(cell: tuple[bytes, bytes]) -> int:
    column, value = cell
    return len(column) + len(value) + _ENCODING_BYTES


def _row_bytes(row: tuple[bytes, Mapping[bytes, bytes]]) -> int:
    key, cells = row
    return _key_bytes(key) + sum(map(_cell_bytes, cells.items()))
