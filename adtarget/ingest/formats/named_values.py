"""Matches columns in formats where each record names its own values, as JSON and XML do."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from adtarget.ingest.columns import (
    MOST_NAMED,
    absent_fields,
    match_columns,
    missing_columns_error,
    warn_of_unread,
)
from adtarget.ingest.records import Options
from adtarget.ingest.schema import FileSchema

SAMPLED = 1000


class NamedValues:
    def __init__(self, schema: FileSchema, options: Options) -> None:
        self._schema = schema
        self._options = options
        self._found: set[str] = set()
        self._unread: dict[str, None] = {}
        self._cached_match = lru_cache(256)(self._match)

    def columns(self, sample: Iterable[Iterable[str]]) -> dict[str, str]:
        """Each field's column, going by the names in the first records."""
        keys = list(dict.fromkeys(key for names in sample for key in names))
        positions, missing = match_columns(keys, self._schema, self._options)
        if missing and keys:
            raise missing_columns_error(missing, keys)
        return {name: keys[position] for name, position in positions.items()}

    def fields(self, given: Mapping[str, object]) -> dict[str, object]:
        return {name: given[key] for name, key in self._cached_match(tuple(given)).items()}

    def warn_of_unread(self) -> None:
        """Call it at the end, since any record may bring a new name."""
        warn_of_unread(list(self._unread), absent_fields(self._found, self._schema, self._options))

    def _match(self, keys: tuple[str, ...]) -> dict[str, str]:
        positions, _ = match_columns(keys, self._schema, self._options)
        matched = {name: keys[position] for name, position in positions.items()}
        self._found.update(matched)
        if len(self._unread) <= MOST_NAMED:
            self._unread.update((key[:100], None) for key in keys if key not in matched.values())
        return matched
