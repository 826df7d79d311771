"""Parses records and stores them in batches, counting the outcome of each."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, Protocol, TypeVar

from adtarget.domain.errors import Invalid
from adtarget.ingest.counts import LoadCounts
from adtarget.ingest.records import FileSchema, Record

BATCH = 10_000

T = TypeVar("T")


class Loader(Protocol):
    """Parses and stores one kind of record: ads, events or friend links."""

    schema: FileSchema

    def parse(self, fields: Mapping[str, object]) -> Any:
        """Turn a record's fields into an item for `store`. Raises `Invalid`."""

    def store(self, items: Sequence[Any]) -> Iterable[bool | Invalid]:
        """For each item: True if stored, False if a duplicate, or the error that rejects it."""

    def finish(self) -> None:
        """Called once at the end, even if the load failed."""


def load(loader: Loader, counts: LoadCounts, file: str, records: Iterator[Record]) -> None:
    while batch := list(islice(records, BATCH)):
        valid, items = [], []
        for record in batch:
            try:
                items.append(parsed(record, loader.parse))
                valid.append(record)
            except Invalid as error:
                counts.reject(file, record, error)
        for record, outcome in zip(valid, loader.store(items) if items else (), strict=True):
            counts.count(file, record, outcome)


def parsed(record: Record, parse: Callable[[Mapping[str, object]], T]) -> T:
    if problem := record.problem:
        raise problem if isinstance(problem, Invalid) else Invalid("the row", problem)
    return parse(record.fields)
