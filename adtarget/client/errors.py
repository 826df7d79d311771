"""What a call can raise."""

from typing import Any, NamedTuple


class Error(Exception):
    """The base of the client's errors."""


class ApiError(Error):
    """The server refused the request, or could not carry it out."""

    def __init__(self, status: int, cause: str, field: str | None = None) -> None:
        super().__init__(status, cause, field)
        self.status = status
        self.cause = cause
        self.field = field

    def __str__(self) -> str:
        return f"{self.status}: {self.cause}"


class NoAnswer(Error):
    """No answer came in time. The request may have been carried out all the same."""


class BatchFull(Error):
    """The batch had no room in time, and did not take the event."""


class Failure(NamedTuple):
    item: dict[str, Any]
    """As it was sent. An event has its `eventId`, so it is safe to send again."""
    error: Error

    @property
    def rejected(self) -> bool:
        """Whether the item itself is at fault, so that sending it again cannot help."""
        return isinstance(self.error, ApiError) and self.error.status in (413, 422)


class NotStored(Error):
    """Some events or ads were rejected, or never confirmed. All the others are stored."""

    def __init__(self, failures: list[Failure], count: int) -> None:
        super().__init__(failures, count)
        self.failures = failures
        self.count = count
        """More than `len(failures)` where a batch had too many to keep."""

    def __str__(self) -> str:
        return f"{self.count:,} rejected or not confirmed; the first: {self.failures[0].error}"
