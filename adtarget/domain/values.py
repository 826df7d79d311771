"""Parsers for single values, which arrive as JSON values or as text.

Each raises `ValueError` with a message that follows the field's name, as "is not a number".
"""

import re
from collections.abc import Callable, Iterable
from decimal import Decimal, InvalidOperation
from urllib.parse import urlsplit

import orjson

from adtarget.domain import limits

_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_SEPARATOR = re.compile(r"[,;|]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)
_LARGEST = 10**12
_LONGEST_NUMBER = 1000
_MICRO = Decimal("0.000001")
_TRUTH = dict.fromkeys(("true", "yes", "y", "1"), True) | dict.fromkeys(
    ("false", "no", "n", "0"), False
)


def text(value: object, most: int = limits.TEXT_BYTES) -> str:
    if not isinstance(value, str):
        # A float is refused because a long number has lost digits by the time it is one.
        if type(value) is not int:
            raise ValueError("must be text")
        value = str(value)
    value = value.strip()
    if len(value if value.isascii() else value.encode()) > most:
        raise ValueError(f"is longer than {most:,} bytes")
    return value


def written(value: object) -> str:
    """A single value as text. A list or an object, which may be nested to any depth, gives none."""
    return "" if isinstance(value, (list, dict)) else str(value).strip()


def name(value: object) -> str:
    """An id or a label: short, on one line, and kept exactly."""
    result = text(value, limits.ID_BYTES)
    if not result:
        raise ValueError("is empty")
    if not result.isprintable() and _CONTROL.search(result):
        raise ValueError("contains a control character")
    return result


def names(value: object) -> tuple[str, ...]:
    """A list, or text that is a JSON list or is separated by commas, semicolons or bars."""
    if not isinstance(value, list | tuple):
        listed = text(value)
        is_json = listed.startswith('["') or listed == "[]"
        value = orjson.loads(listed) if is_json else _SEPARATOR.split(listed)
    assert isinstance(value, list | tuple)
    result = tuple(dict.fromkeys(name(item) for item in value if text(item)))
    text(names_as_text(result))
    return result


def names_as_text(items: Iterable[str]) -> str:
    items = list(items)
    if any(_SEPARATOR.search(item) or item.startswith("[") for item in items):
        return orjson.dumps(items).decode()
    return ",".join(items)


def decimal(value: object) -> Decimal:
    digits = written(value)
    if len(digits) > _LONGEST_NUMBER or not _NUMBER.fullmatch(digits):
        raise ValueError("is not a number")
    try:
        result = Decimal(digits)
    except InvalidOperation:
        raise ValueError("is not a number") from None
    if abs(result) >= _LARGEST:
        raise ValueError(f"must be below {_LARGEST:,}")
    return result


def number(value: object) -> float:
    return float(decimal(value))


def money(value: object) -> Decimal:
    amount = decimal(value)
    if amount < 0:
        raise ValueError("must not be negative")
    rounded = amount.quantize(_MICRO)
    if amount != rounded:
        raise ValueError("has more than six decimals")
    return abs(rounded if int(amount.as_tuple().exponent) < -6 else amount)


def signed_money(value: object) -> Decimal:
    """Rounded to six decimals, since a spreadsheet's price times quantity often has more."""
    amount = decimal(value)
    return (amount.quantize(_MICRO) if int(amount.as_tuple().exponent) < -6 else amount) + 0


def integer(least: int = -_LARGEST, most: int = _LARGEST) -> Callable[[object], int]:
    def parse(value: object) -> int:
        is_plain = (
            isinstance(value, str) and value.isascii() and value.isdigit() and len(value) < 10
        )
        amount = int(str(value)) if is_plain else decimal(value)
        if amount != int(amount):
            raise ValueError("is not a whole number")
        if amount < least:
            raise ValueError(f"must be at least {least:,}")
        if amount > most:
            raise ValueError(f"must be at most {most:,}")
        return int(amount)

    return parse


def boolean(value: object) -> bool:
    try:
        return _TRUTH[written(value).lower()]
    except KeyError:
        raise ValueError("must be true or false") from None


def one_of(*choices: str) -> Callable[[object], str]:
    def parse(value: object) -> str:
        choice = text(value).lower()
        if choice not in choices:
            raise ValueError(f"must be one of {', '.join(choices)}")
        return choice

    return parse


def web_address(value: object) -> str:
    url = text(value)
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or _CONTROL.search(url):
        raise ValueError("must be an http:// or https:// address")
    try:
        # A redirect encodes the host and reads the port, so find out now whether those fail.
        parts.hostname.encode("idna"), parts.port
    except ValueError:
        raise ValueError("has a host or a port that cannot be reached") from None
    return url


def size(value: object) -> tuple[int, int]:
    if not (found := re.fullmatch(r"(\d{1,5}) ?[xX\u00d7] ?(\d{1,5})", text(value))):
        raise ValueError("must be a width and a height, as in 300x250")
    return int(found[1]), int(found[2])


def share(value: object) -> float:
    if not 0 <= (amount := number(value)) <= 1:
        raise ValueError("must be from 0 to 1")
    return amount


def structure(value: object) -> object:
    """A JSON object or list, from a cell that holds one as text. Any other value is unchanged."""
    if isinstance(value, str) and value.lstrip().startswith(("{", '["', "[{", "[]")):
        try:
            return orjson.loads(value)
        except ValueError as error:
            raise ValueError(f"is not JSON: {error}") from None
    return value
