"""The store on Apache HBase, through happybase."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext

import happybase
from Hbase_thrift import Mutation  # Importing happybase is what creates this module.

from adtarget.domain.errors import Problem
from adtarget.domain.settings import HBaseAddress
from adtarget.storage.stores.base import SCAN_PAGE, Changes, R, Row, T, scan_in_pages
from adtarget.storage.stores.thrift import TIMEOUT_SECONDS, Pool, Refused

_FAMILY = {"max_versions": 1, "bloom_filter_type": "ROW", "block_cache_enabled": True}
_BULK_SECONDS = 60.0
_BULK_ROWS = 20
_CONNECTIONS = 4


class HBaseStore:
    def __init__(self, address: HBaseAddress) -> None:
        self._address = address
        self._pool = Pool(address)

    def __str__(self) -> str:
        return str(self._address)

    def families(self) -> dict[str, set[str]]:
        def describe(connection: happybase.Connection) -> dict[str, set[str]]:
            return {
                name.decode(): {family.decode() for family in connection.table(name).families()}
                for name in connection.tables()
                if b":" not in name
            }

        return self._pool.call(describe, repeatable=True)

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
            if table not in self.families():
                raise

    def get(
        self, table: str, keys: Collection[bytes], timeout: float | None = None
    ) -> dict[bytes, Row]:
        if not keys:
            return {}
        return self._pool.call(
            lambda connection: dict(
                connection.table(table).rows(list(keys), include_timestamp=True)
            ),
            repeatable=True,
            timeout=timeout or _timeout_for(keys),
        )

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
        def send(connection: happybase.Connection) -> None:
            with connection.table(table).batch(timestamp, transaction=True) as batch:
                for key, cells in changes.items():
                    if cells:
                        batch.put(key, cells)

        if changes:
            # Retrying a put that has no timestamp could overwrite another client's newer write.
            self._pool.call(send, repeatable=timestamp is not None, timeout=_timeout_for(changes))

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

        def send(connection: happybase.Connection) -> None:
            with connection.table(table).batch(newest, transaction=True) as batch:
                for key, row in rows.items():
                    batch.delete(key, {column.partition(b":")[0] for column in row})

        self._pool.call(send, repeatable=True, timeout=_timeout_for(rows))
        # A delete also hides whatever is written in the same millisecond.
        self.tick()

    def tick(self) -> None:
        time.sleep(0.0011)

    def grouped(self) -> AbstractContextManager[None]:
        return nullcontext()

    def each(self, work: Callable[[T], R], items: Sequence[T]) -> list[R]:
        if len(items) <= 2:
            return [work(item) for item in items]
        with ThreadPoolExecutor(_CONNECTIONS) as threads:
            return list(threads.map(work, items))

    def flush(self) -> None:
        """Nothing to do: HBase syncs its own log."""

    def close(self) -> None:
        self._pool.close()


def _timeout_for(rows: Collection[bytes]) -> float:
    return _BULK_SECONDS if len(rows) > _BULK_ROWS else TIMEOUT_SECONDS
