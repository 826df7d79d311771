"""Warnings: what a call did not do as it was asked, although it succeeded.

Any code may call `warn`. The request or the command that is running collects the messages, and
gives them to the user with its answer.
"""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from typing import NamedTuple

from adtarget.domain.errors import shorten

log = logging.getLogger(__name__)

MOST = 100
_TOO_MANY = f"there were more than {MOST} warnings, and the rest are left out"


class _Collection(NamedTuple):
    messages: list[str]
    tell: Callable[[str], None] | None


_current: ContextVar[_Collection | None] = ContextVar("warnings", default=None)


@contextmanager
def collecting(tell: Callable[[str], None] | None = None) -> Iterator[list[str]]:
    """`tell` gets each message as it comes, for a command that may run for days."""
    messages: list[str] = []
    token = _current.set(_Collection(messages, tell))
    try:
        yield messages
    finally:
        _current.reset(token)


def collected() -> list[str]:
    return collection.messages if (collection := _current.get()) else []


def warn(message: str) -> None:
    """Each message is given once. Outside a request or a command, it goes to the log."""
    if (collection := _current.get()) is None:
        log.warning("%s", message)
        return
    messages, tell = collection
    if len(messages) <= MOST and message not in messages:
        messages.append(message if len(messages) < MOST else _TOO_MANY)
        if tell:
            tell(messages[-1])


def warn_unknown(kind: str, name: str, known: Iterable[str]) -> None:
    """As in: the parameter "limt" is not known, and was ignored; did you mean "limit"?"""
    warn(f'the {kind} "{shorten(name)}" is not known, and was ignored{nearest(name, known)}')


def nearest(name: str, known: Iterable[str], prefix: str = "") -> str:
    """The end of a message that suggests the closest known name, or "" if none is close.

    Give a `prefix` that all the names share apart from them, or it would make them all close.
    """
    if len(collected()) >= MOST:
        return ""  # The message will be left out, and the search is slow.
    spellings = {one.casefold(): one for one in known}
    close = get_close_matches(name[:100].casefold(), spellings, n=1, cutoff=0.7)
    return f'; did you mean "{prefix}{spellings[close[0]]}"?' if close else ""
