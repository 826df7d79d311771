"""The base of every record that is stored or signed.

During an upgrade, instances of two releases share one store. So a record has named fields, and
keeps those that this release does not know. A new field needs no new version. Raise the version
only when a field changes its meaning, so that older releases refuse the record.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any, Self

import msgspec
import orjson

from adtarget.domain.errors import Problem

VERSION = 1


class NewerRecord(Problem):
    """The record was written by a later release, in a form that this one must not use."""


class Record(msgspec.Struct, kw_only=True, omit_defaults=True, rename="camel"):
    version: int = 1
    """Left out when it is 1, since the first release refuses any field that it does not know."""
    unknown: dict[str, Any] | None = None

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> Self:
        """Raises `ValueError` if a field has the wrong type."""
        if fields.get("version", 1) > VERSION:
            raise NewerRecord(
                f"a stored {cls.__name__} has version {fields['version']}, and this release"
                f" reads version {VERSION}; upgrade adtarget"
            )
        names = _stored_names(cls)
        if not names.issuperset(fields):
            unknown = {name: value for name, value in fields.items() if name not in names}
            fields = {**fields, "unknown": unknown}
        return msgspec.convert(fields, cls)

    def to_fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = msgspec.to_builtins(self)
        if fields.get("version") == 1:
            del fields["version"]
        fields.update(fields.pop("unknown", None) or {})
        return fields

    @classmethod
    def decode(cls, data: bytes) -> Self:
        return cls.from_fields(orjson.loads(data))

    def encode(self) -> bytes:
        return orjson.dumps(self.to_fields())

    def replace(self, **changes: Any) -> Self:
        return msgspec.structs.replace(self, **changes)


@cache
def _stored_names(kind: type[Record]) -> frozenset[str]:
    return frozenset(field.encode_name for field in msgspec.structs.fields(kind)) - {"unknown"}
