"""Warnings: what a call did not do as it was asked, although it succeeded.

Any code may call `warn`. The request or the command that is running collects the messages, and
gives them to the user with its answer.
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches

from adtarget.domain.errors import shorten

log = logging.getLogger(__name__)

MOST = 100
_TOO_MANY = f"there were more than {MOST} warnings, and the rest are left out"

_collected: ContextVar[list[str] | None] = ContextVar("warnings", default=None)


@contextmanager
def collecting() -> Iterator[list[str]]:
    messages: list[str] = []
    token = _collected.set(messages)
    try:
        yield messages
    finally:
        _collected.reset(token)


def collected() -> list[str]:
    return _collected.get() or []


def warn(message: str) -> None:
    """Each message is given once. Outside a request or a command, it goes to the log."""
    messages = _collected.get()
    if messages is None:
        log.warning("%s", message)
    elif len(messages) <= MOST and message not in messages:
        messages.append(message if len(messages) < MOST else _TOO_MANY)


def warn_unknown(kind: str, name: str, known: Iterable[str]) -> None:
    """As in: the parameter "limt" is not known, and was ignored; did you mean "limit"?"""
    warn(f'the {kind} "{shorten(name)}" is not known, and was ignored{nearest(name, known)}')


def nearest(name: str, known: Iterable[str]) -> str:
    """The end of a message that suggests the closest known name, or "" if none is close."""
    spellings = {one.casefold(): one for one in known}
    close = get_close_matches(name[:100].casefold(), spellings, n=1, cutoff=0.7)
    return f'; did you mean "{spellings[close[0]]}"?' if close else ""
