"""The one loop that takes records to the store, in batches."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, Protocol

from adtarget.domain.errors import Invalid
from adtarget.ingest.records import Record, Shape
from adtarget.ingest.tally import Tally

BATCH = 5000


class Loader(Protocol):
    """Takes one kind of record."""

    shape: Shape

    def parse(self, fields: Mapping[str, object]) -> Any:
        """What `store` takes. Raises `Invalid`."""

    def store(self, items: Sequence[Any]) -> Iterable[bool | Invalid]:
        """For each item, whether it was news, or why it was refused."""

    def finish(self) -> None:
        """Called at the end, also of a load that failed halfway."""


def load(file: str, records: Iterator[Record], loader: Loader, tally: Tally) -> None:
    while batch := list(islice(records, BATCH)):
        valid, items = [], []
        for record in batch:
            try:
                if record.problem:
                    raise Invalid("the row", record.problem)
                items.append(loader.parse(record.fields))
                valid.append(record)
            except Invalid as error:
                tally.reject(file, record, error)
        for record, outcome in zip(valid, loader.store(items) if items else (), strict=True):
            if outcome is True:
                tally.stored += 1
            elif outcome is False:
                tally.duplicate += 1
            else:
                tally.reject(file, record, outcome)
