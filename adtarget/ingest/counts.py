"""Counts the records of a load. Each one is stored, a duplicate, or rejected."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from adtarget.domain.errors import Invalid
from adtarget.ingest.records import Record


@dataclass(slots=True)
class LoadCounts:
    stored: int = 0
    duplicate: int = 0
    causes: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)
    """For each cause of rejection, the full message of its first occurrence."""
    on_reject: Callable[[str, Record, str], None] | None = None

    @property
    def rejected(self) -> int:
        return self.causes.total()

    @property
    def read(self) -> int:
        return self.stored + self.duplicate + self.rejected

    def count(self, file: str, record: Record, outcome: bool | Invalid) -> None:
        if outcome is True:
            self.stored += 1
        elif outcome is False:
            self.duplicate += 1
        else:
            self.reject(file, record, outcome)

    def reject(self, file: str, record: Record, error: Invalid) -> None:
        cause = f"{error.field} {error.reason}"
        self.causes[cause] += 1
        self.examples.setdefault(cause, f"{file} line {record.line}: {error}")
        if self.on_reject:
            self.on_reject(file, record, str(error))

    def figures(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in ("read", "stored", "duplicate", "rejected")}
