"""EVENT: the ledger. Each event is stored once, under `<shard>:<time>:<digest>`."""

import secrets
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC
from typing import Any, NamedTuple

import orjson

from adtarget.domain import times
from adtarget.domain.billing import Charge
from adtarget.domain.events import EVENT_FIELDS, Event, digest
from adtarget.storage.stores.base import Row, Store, StoreUnavailable, value_of
from adtarget.storage.tables.layout import EVENT
from adtarget.storage.tables.meta import Meta

SHARDS = "0123456789abcdef"

LIVE = b"e:live"
FILE = b"e:file"
_BILL = b"e:bill"
_VOID = b"e:void"
ALIAS = b"e:key"
NOTES = (*Event._fields[len(EVENT_FIELDS) :], "arrived", "stamp")
"""What a cell holds besides the fields of the API."""
_ROWS_PER_CALL = 1000

_NAMES = (*EVENT_FIELDS, *NOTES[:-2])
_ATTRIBUTES = dict(zip(_NAMES, Event._fields, strict=True))


class StoredEvent(NamedTuple):
    """The copy of an event that the ledger holds."""

    key: bytes
    event: Event
    arrived: int
    live: bool
    new: bool = False
    bill: Charge = Charge()
    void: Charge | None = None

    @property
    def is_billable(self) -> bool:
        event = self.event
        return self.live and event.type == "click" and event.bill is not False and not event.flag

    @property
    def why_unbilled(self) -> str | None:
        if self.bill.amount:
            return "void" if self.void else None
        if self.is_billable:
            return self.bill.reason or "unfinished"
        return self.event.flag or ("unbillable" if self.live else "history")

    def having(self, charge: Charge) -> "StoredEvent":
        return self._replace(void=charge) if charge.reason == "void" else self._replace(bill=charge)


Redact = Callable[[Event], Event]
"""Gives an event as it may be stored. Its key is that of the whole event, so it is stored once."""


def event_key(event: Event) -> bytes:
    identity = digest(event)
    return f"{identity[0]}:{_key_time(event.time)}:{identity}".encode()


def alias_of(key: bytes) -> bytes:
    return b"id:" + key[20:]


class Ledger:
    def __init__(self, store: Store, clock: times.Clock) -> None:
        self._store = store
        self._clock = clock
        self._days = Meta(store, "day:")
        self._marked: dict[int, float] = {}

    def mark_days(self, moments: Iterable[int], always: bool = False) -> None:
        """Call this before changing events, so that a build knows which days to copy again."""
        now = time.monotonic()
        days = {moment // times.DAY for moment in moments}
        if due := [day for day in days if always or now >= self._marked.get(day, now)]:
            self._days.put({str(day): b"1" for day in due})
            self._marked.update(dict.fromkeys(due, now + 60))

    def days(self) -> dict[int, int]:
        """Each day since 1970 that has had events, and when it was last marked."""
        return {int(day): marked for day, marked in self._days.written().items()}

    def append_live(self, event: Event, redact: Redact) -> StoredEvent:
        """Store an event unless it is there, whoever else is storing it at the same moment."""
        key = self._keys([event])[0]
        event = redact(_at_key_time(event, key))
        if (event.event_id or not event.nonce) and (held := self.get([key])):
            return held[key]
        now = self._clock.now()
        cell = _encode(event, arrived=now, stamp=secrets.token_hex(4))
        if self._store.swap(EVENT, key, LIVE, None, cell):
            return StoredEvent(key, event, now, live=True, new=True)
        row = self._store.get(EVENT, [key]).get(key, {})
        if not (stored := decode(key, row)):
            raise StoreUnavailable("the ledger changed while an event was being stored")
        return stored._replace(new=value_of(row, LIVE) == cell)

    def append_history(self, events: Sequence[Event], redact: Redact) -> list[StoredEvent]:
        """Store events from a file, in bulk. They have their own column, and a live copy wins."""
        now = self._clock.now()
        keys = self._keys(events)
        held = self.get(list(dict.fromkeys(keys)))
        results = []
        cells: dict[bytes, dict[bytes, bytes]] = {}
        for key, event in zip(keys, events, strict=True):
            stored, event = held.get(key), redact(_at_key_time(event, key))
            if stored is None or (not stored.live and _outranks(event, stored.event)):
                cells[key] = {FILE: _encode(event, arrived=now)}
                held[key] = StoredEvent(key, event, now, live=False)
            results.append(stored is None)
        parts = _in_parts(sorted(cells))
        self._store.each(lambda part: self._store.put(EVENT, {k: cells[k] for k in part}), parts)
        return [StoredEvent(*held[key][:4], new) for key, new in zip(keys, results, strict=True)]

    def get(self, keys: Sequence[bytes]) -> dict[bytes, StoredEvent]:
        parts = self._store.each(lambda part: self._store.get(EVENT, part), _in_parts(keys))
        return {
            key: stored
            for rows in parts
            for key, row in rows.items()
            if (stored := decode(key, row))
        }

    def scan(
        self, start: int = 0, stop: int | None = None, shards: str = SHARDS
    ) -> Iterator[StoredEvent]:
        """The events from `start` to before `stop`, shard by shard and in time within each."""
        for shard in shards:
            first = f"{shard}:{_key_time(start)}".encode()
            last = f"{shard};" if stop is None else f"{shard}:{_key_time(stop)}"
            for key, row in self._store.scan(EVENT, first, last.encode()):
                if stored := decode(key, row):
                    yield stored

    def enter(self, key: bytes, charge: Charge) -> None:
        """Copy a change of the account to its event. It is final, so it overrides a refusal."""
        column = _VOID if charge.reason == "void" else _BILL
        self._store.put(EVENT, {key: {column: _encode_charge(charge)}})

    def refuse(self, key: bytes, charge: Charge) -> Charge:
        """Say why a click is not billed, unless it has a verdict. Returns the one that it has."""
        if self._store.swap(EVENT, key, _BILL, None, _encode_charge(charge)):
            return charge
        return self.get([key])[key].bill

    def rewrite(self, keys: Sequence[bytes], change: Callable[[Event], Event]) -> None:
        """The one exception to the ledger's immutability, for erasure."""
        changes: dict[bytes, dict[bytes, bytes]] = {}
        for key, row in self._store.get(EVENT, keys).items():
            for column in row.keys() & {LIVE, FILE}:
                if stored := decode(key, {column: row[column]}):
                    cell = _encode(change(stored.event), arrived=stored.arrived)
                    changes.setdefault(key, {})[column] = cell
        self._store.put(EVENT, changes)

    def delete(self, doomed: Sequence[StoredEvent]) -> None:
        aliases = [alias_of(stored.key) for stored in doomed if stored.event.event_id]
        self._store.delete(EVENT, [*aliases, *(stored.key for stored in doomed)])

    def _keys(self, events: Sequence[Event]) -> list[bytes]:
        """An `eventId` claims its key in an alias row first, since a retry's time may differ."""
        keys = [event_key(event) for event in events]
        aliases = {n: alias_of(keys[n]) for n, event in enumerate(events) if event.event_id}
        if not aliases:
            return keys
        rows = self._store.get(EVENT, set(aliases.values()))
        claims = {alias: keys[n] for n, alias in reversed(aliases.items()) if alias not in rows}

        def claim(alias: bytes) -> bytes:
            if self._store.swap(EVENT, alias, ALIAS, None, claims[alias]):
                return claims[alias]
            return self._store.get(EVENT, [alias])[alias][ALIAS][0]

        claimed = dict(zip(claims, self._store.each(claim, list(claims)), strict=True))
        for n, alias in aliases.items():
            keys[n] = claimed.get(alias) or rows[alias][ALIAS][0]
        return keys


def decode(key: bytes, row: Row) -> StoredEvent | None:
    live = value_of(row, LIVE)
    if not (cell := live or value_of(row, FILE)):
        return None
    fields = orjson.loads(cell)
    arrived = fields.pop("arrived")
    fields.pop("stamp", None)
    event = Event(**{_ATTRIBUTES[name]: value for name, value in fields.items()})
    stored = StoredEvent(key, event, arrived, live is not None)
    for column in (_BILL, _VOID) if len(row) > 1 else ():
        if charge := value_of(row, column):
            stored = stored.having(Charge(**orjson.loads(charge)))
    return stored


def _encode_charge(charge: Charge) -> bytes:
    return orjson.dumps({name: value for name, value in charge._asdict().items() if value})


def _encode(event: Event, **incoming: Any) -> bytes:
    fields = {name: value for name, value in zip(_NAMES, event, strict=True) if value is not None}
    fields.update(incoming)
    return orjson.dumps(fields)


def _key_time(moment: int) -> str:
    return f"{times.digits(moment)}{moment % 1000:03}"


def _at_key_time(event: Event, key: bytes) -> Event:
    """The event at the time which its id first claimed."""
    if not event.event_id:
        return event
    return event._replace(time=times.parse_time(key[2:16].decode(), UTC) + int(key[16:19]))


def _outranks(event: Event, held: Event) -> bool:
    """Of two lines that are one event, the same one is kept whichever is read first."""
    if event == held or event.event_id:
        return False
    return (event.link or "", len(repr(event)), repr(event)) > (
        (held.link or "", len(repr(held)), repr(held))
    )


def _in_parts(keys: Sequence[bytes]) -> list[Sequence[bytes]]:
    return [keys[first : first + _ROWS_PER_CALL] for first in range(0, len(keys), _ROWS_PER_CALL)]
