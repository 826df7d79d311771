"""The store on Apache HBase, through happybase."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence, Sized
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial

import happybase
from Hbase_thrift import Mutation  # Importing happybase is what creates this module.

from adtarget.domain.errors import Problem
from adtarget.domain.settings import HBaseAddress
from adtarget.storage.stores import batches
from adtarget.storage.stores.base import SCAN_PAGE, Changes, R, Row, T, scan_in_pages
from adtarget.storage.stores.sharing import SharedCall
from adtarget.storage.stores.thrift import TIMEOUT_SECONDS, Pool, Refused

_FAMILY = {"max_versions": 1, "bloom_filter_type": "ROW", "block_cache_enabled": True}
_BULK_SECONDS = 60.0
_BULK_ROWS = 20
_SHARED_ROWS = 3
_CONNECTIONS = 4


class HBaseStore:
    def __init__(self, address: HBaseAddress) -> None:
        self._address = address
        self._pool = Pool(address)
        self._shared_get = cache(lambda table: SharedCall(partial(self._get_for_all, table)))
        self._shared_put = cache(lambda table: SharedCall(partial(self._put_for_all, table)))

    def __str__(self) -> str:
        return str(self._address)

    def tables(self) -> set[str]:
        names = self._pool.call(lambda connection: connection.tables(), repeatable=True)
        return {name.decode() for name in names if b":" not in name}

    def has_family(self, table: str, family: str) -> bool:
        # Describing a table needs the right ADMIN or CREATE, so try a read instead.
        try:
            self._pool.call(
                lambda connection: connection.table(table).row(b"any row", [family]),
                repeatable=True,
            )
        except Refused as error:
            if "NoSuchColumnFamily" in error.trace:
                return False
            raise
        return True

    def create(self, table: str, families: Collection[str]) -> None:
        try:
            self._pool.call(
                lambda connection: connection.create_table(table, dict.fromkeys(families, _FAMILY)),
                repeatable=True,
                timeout=_BULK_SECONDS,
            )
        except Refused as error:
            if "NamespaceNotFound" in error.trace:
                raise Problem(
                    f"HBase has no namespace {self._address.namespace}, and Thrift cannot create"
                    f" one. In the HBase shell, run: create_namespace '{self._address.namespace}'"
                ) from error
            if table not in self.tables():
                raise

    def get(
        self, table: str, keys: Collection[bytes], timeout: float | None = None
    ) -> dict[bytes, Row]:
        if timeout is None and 0 < len(keys) <= _SHARED_ROWS:
            return self._shared_get(table)(keys)
        return self._get(table, keys, timeout)

    def _get_for_all(self, table: str, each: Sequence[Collection[bytes]]) -> list[dict[bytes, Row]]:
        rows = self._get(table, {key for keys in each for key in keys}, TIMEOUT_SECONDS)
        return [{key: dict(rows[key]) for key in keys if key in rows} for keys in each]

    def _get(self, table: str, keys: Collection[bytes], timeout: float | None) -> dict[bytes, Row]:
        def fetch(some: Sequence[bytes], connection: happybase.Connection) -> dict[bytes, Row]:
            return dict(connection.table(table).rows(list(some), include_timestamp=True))

        rows: dict[bytes, Row] = {}
        for some in batches.of_keys(keys):
            rows |= self._pool.call(
                partial(fetch, some), repeatable=True, timeout=timeout or _timeout_for(some)
            )
        return rows

    def scan(
        self, table: str, start: bytes = b"", stop: bytes | None = None
    ) -> Iterator[tuple[bytes, Row]]:
        def page(first: bytes) -> list[tuple[bytes, Row]]:
            if stop is not None and first >= stop:
                return []
            return self._pool.call(
                lambda connection: list(
                    connection.table(table).scan(
                        first, stop, include_timestamp=True, batch_size=SCAN_PAGE, limit=SCAN_PAGE
                    )
                ),
                repeatable=True,
                timeout=_BULK_SECONDS,
            )

        return scan_in_pages(page, start)

    def put(self, table: str, changes: Changes, timestamp: int | None = None) -> None:
        if timestamp is None and 0 < len(changes) <= _SHARED_ROWS:
            self._shared_put(table)(changes)
        else:
            self._put(table, changes, timestamp)

    def _put_for_all(self, table: str, each: Sequence[Changes]) -> list[None]:
        merged: dict[bytes, dict[bytes, bytes]] = {}
        for key, cells in (row for changes in each for row in changes.items()):
            merged.setdefault(key, {}).update(cells)
        self._put(table, merged, None)
        return [None] * len(each)

    def _put(self, table: str, changes: Changes, timestamp: int | None) -> None:
        def send(rows: batches.Rows, connection: happybase.Connection) -> None:
            with connection.table(table).batch(timestamp, transaction=True) as batch:
                for key, cells in rows:
                    batch.put(key, cells)

        for rows in batches.of_rows(changes):
            # Retrying a put that has no timestamp could overwrite another client's newer write.
            self._pool.call(
                partial(send, rows), repeatable=timestamp is not None, timeout=_timeout_for(rows)
            )

    def swap(
        self, table: str, key: bytes, column: bytes, expected: bytes | None, value: bytes
    ) -> bool:
        def send(connection: happybase.Connection) -> bool:
            change = Mutation(column=column, value=value)
            name = connection.table(table).name
            return bool(connection.client.checkAndPut(name, key, column, expected, change, {}))

        return self._pool.call(send, repeatable=False)

    def delete(self, table: str, keys: Collection[bytes], until: int | None = None) -> None:
        rows = self.get(table, keys)
        if not rows:
            return
        # With a timestamp, a delete that times out and is applied late keeps newer cells.
        newest = until or max(timestamp for row in rows.values() for _, timestamp in row.values())

        def send(some: batches.Rows, connection: happybase.Connection) -> None:
            with connection.table(table).batch(newest, transaction=True) as batch:
                for key, families in some:
                    batch.delete(key, families.keys())

        # Thrift takes a delete as a change, with no value, to each family of the row.
        deletions = {
            key: {column.partition(b":")[0]: b"" for column in row} for key, row in rows.items()
        }
        for some in batches.of_rows(deletions):
            self._pool.call(partial(send, some), repeatable=True, timeout=_timeout_for(some))
        # A delete also hides whatever is written in the same millisecond.
        self.tick()

    def tick(self) -> None:
        time.sleep(0.0011)

    def grouped(self) -> AbstractContextManager[None]:
        return nullcontext()

    def shared(self, work: Callable[[], R]) -> R:
        """Here it is the small gets and puts that are shared, whoever makes them."""
        return work()

    def each(self, work: Callable[[T], R], items: Sequence[T]) -> list[R]:
        if len(items) <= 2:
            return [work(item) for item in items]
        with ThreadPoolExecutor(_CONNECTIONS) as threads:
            return list(threads.map(work, items))

    def flush(self) -> None:
        """Nothing to do: HBase syncs its own log."""

    def close(self) -> None:
        self._pool.close()


def _timeout_for(rows: Sized) -> float:
    return _BULK_SECONDS if len(rows) > _BULK_ROWS else TIMEOUT_SECONDS
