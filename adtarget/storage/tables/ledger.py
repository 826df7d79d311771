"""EVENT: the ledger. Each event is stored once, under `<shard>:<time>:<digest>`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from adtarget.domain import times
from adtarget.domain.billing import Charge, Deal
from adtarget.domain.events import Event, digest
from adtarget.domain.orders import Earning
from adtarget.domain.stored_event import StoredEvent
from adtarget.storage.stores.base import Row, Store, StoreUnavailable, value_of
from adtarget.storage.tables.cells import change_json
from adtarget.storage.tables.day_marks import DayMarks
from adtarget.storage.tables.layout import EVENT

SHARDS = "0123456789abcdef"

LIVE = b"e:live"
FILE = b"e:file"
_CHARGES = {
    "bill": b"e:bill",
    "void": b"e:void",
    "campaign_bill": b"e:campaignBill",
    "campaign_void": b"e:campaignVoid",
    "merchant_bill": b"e:merchantBill",
    "merchant_void": b"e:merchantVoid",
}
"""The column of each field of `StoredEvent` that holds a charge."""
_BILL = _CHARGES["bill"]
# The first release refuses an event's cell if it has an unknown field, so these have their own.
_DEAL = b"e:deal"
_COUNT = b"e:count"
_ORDERS = b"e:orders"
ALIAS = b"e:key"
_ROWS_PER_CALL = 1000


Redact = Callable[[Event], Event]
"""Removes an erased visitor from an event. The key is made before that, so it stays the same."""


class Entry(NamedTuple):
    event: Event
    deal: Deal | None
    stamp: str
    """Names this attempt to store it."""


def event_key(event: Event) -> bytes:
    identity = digest(event)
    return f"{identity[0]}:{_key_time(event.time)}:{identity}".encode()


def alias_of(key: bytes) -> bytes:
    """The row that maps an `eventId` to its event's key: `id:` and the digest from that key."""
    return b"id:" + key.rpartition(b":")[2]


class Ledger:
    def __init__(self, store: Store, clock: times.Clock) -> None:
        self._store = store
        self._clock = clock
        self.marks = DayMarks(store, clock)

    def append_live(
        self, event: Event, deal: Deal | None, redact: Redact, stamp: str
    ) -> StoredEvent:
        """Store an event unless it is there, whoever else is storing it at the same moment."""
        key = self._keys([event])[0]
        event = redact(_at_key_time(event, key))
        # An event that is identified by a fresh nonce cannot be there yet, so skip the read.
        if (event.event_id or not event.nonce) and (held := self.get([key])):
            return held[key]
        if deal:
            # First, so that no one ever reads the event without it.
            self._store.put(EVENT, {key: {_DEAL: deal.encode()}})
        now = self._clock.now()
        # HBase retries a slow swap by itself, finds our own write, and answers false.
        # The stamp lets us tell that from another writer's cell.
        if self._store.swap(EVENT, key, LIVE, None, _encode(event, arrived=now, stamp=stamp)):
            return StoredEvent(key, event, now, live=True, new=True, deal=deal, stamp=stamp)
        if not (stored := self.get([key]).get(key)):
            raise StoreUnavailable("the ledger changed while an event was being stored")
        return stored._replace(new=stored.stamp == stamp)

    def append_together(self, entries: Sequence[Entry], redact: Redact) -> list[StoredEvent]:
        """Store live events that have ids, with one write for them all.

        An id's alias gives all its copies one key, so each event is still stored once. But two
        writers at the same moment may both be told that it is new.
        """
        now, keys = self._clock.now(), self._keys([entry.event for entry in entries])
        held, stored = self.get(list(dict.fromkeys(keys))), []
        cells: dict[bytes, dict[bytes, bytes]] = {}
        for key, (given, deal, stamp) in zip(keys, entries, strict=True):
            if is_new := key not in held:
                event = redact(_at_key_time(given, key))
                cells[key] = {LIVE: _encode(event, arrived=now, stamp=stamp)}
                cells[key] |= {_DEAL: deal.encode()} if deal else {}
                held[key] = StoredEvent(key, event, now, live=True, deal=deal, stamp=stamp)
            stored.append(held[key]._replace(new=is_new))
        self._store.put(EVENT, cells)
        return stored

    def append_from_file(
        self, events: Sequence[Event], deals: Sequence[Deal | None], redact: Redact
    ) -> list[StoredEvent]:
        """Store events from a file, in bulk. They have their own column, and a live copy wins."""
        now = self._clock.now()
        keys = self._keys(events)
        held = self.get(list(dict.fromkeys(keys)))
        are_new = []
        cells: dict[bytes, dict[bytes, bytes]] = {}
        for key, event, deal in zip(keys, events, deals, strict=True):
            stored, event = held.get(key), redact(_at_key_time(event, key))
            if stored is None:
                cells[key] = {_DEAL: deal.encode()} if deal else {}
            if stored is None or (not stored.live and _outranks(event, stored.event)):
                cells.setdefault(key, {})[FILE] = _encode(event, arrived=now)
                held[key] = StoredEvent(key, event, now, live=False, deal=deal)
            are_new.append(stored is None)
        parts = _in_parts(sorted(cells))
        self._store.each(lambda part: self._store.put(EVENT, {k: cells[k] for k in part}), parts)
        return [held[key]._replace(new=new) for key, new in zip(keys, are_new, strict=True)]

    def count_again(self, key: bytes, more: int) -> None:
        """Let a stored event stand for so many more."""
        change_json(self._store, EVENT, key, _COUNT, lambda count: (count or 1) + more)

    def credit(self, click: bytes, order: str, earning: Earning) -> int:
        """Note what a click earned from an order. Returns how many conversions that added."""
        added = 0

        def note(held: Any) -> Any:
            nonlocal added
            before = Earning.from_fields((held or {}).get(order, {}))
            newest = max(before, earning, key=lambda one: one.serial)
            added = newest.conversions - before.conversions
            return (held or {}) | {order: newest.to_fields()}

        change_json(self._store, EVENT, click, _ORDERS, note)
        return added

    def find(self, event: Event) -> StoredEvent | None:
        key = event_key(event)
        if event.event_id:
            alias = self._store.get(EVENT, [alias_of(key)]).get(alias_of(key))
            key = value_of(alias, ALIAS) or key
        return self.get([key]).get(key)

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

    def put_charges(self, charges: Mapping[bytes, Mapping[str, Charge]]) -> None:
        """Copy charges or voids to those fields of their events, over any refusal written there."""
        cells = {
            key: {_CHARGES[field]: charge.encode() for field, charge in fields.items()}
            for key, fields in charges.items()
        }
        if cells:
            self._store.put(EVENT, cells)

    def refuse(self, key: bytes, charge: Charge) -> Charge:
        """Store why a click is not billed, unless `e:bill` is set. Returns what that now holds."""
        if self._store.swap(EVENT, key, _BILL, None, charge.encode()):
            return charge
        return self.get([key])[key].bill

    def refuse_all(self, refusals: Mapping[bytes, Charge]) -> dict[bytes, Charge]:
        bills = self._store.each(lambda key: self.refuse(key, refusals[key]), list(refusals))
        return dict(zip(refusals, bills, strict=True))

    def rewrite(self, keys: Sequence[bytes], change: Callable[[Event], Event]) -> None:
        """Only erasure changes a stored event."""
        changes: dict[bytes, dict[bytes, bytes]] = {}
        for key, row in self._store.get(EVENT, keys).items():
            for column in row.keys() & {LIVE, FILE}:
                if stored := decode(key, {column: row[column]}):
                    cell = _encode(change(stored.event), arrived=stored.arrived)
                    changes.setdefault(key, {})[column] = cell
        self._store.put(EVENT, changes)

    def delete(self, events: Sequence[StoredEvent]) -> None:
        aliases = [alias_of(stored.key) for stored in events if stored.event.event_id]
        self._store.delete(EVENT, [*aliases, *(stored.key for stored in events)])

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
    stamp = fields.pop("stamp", None)
    deal = value_of(row, _DEAL)
    charges: dict[str, Any] = {
        field: Charge.decode(charge)
        for field, column in _CHARGES.items()
        if column in row and (charge := value_of(row, column))
    }
    return StoredEvent(
        key,
        Event.from_fields(fields),
        arrived,
        live is not None,
        deal=_decode_deal(deal) if deal else None,
        occurrences=int(value_of(row, _COUNT) or 1),
        stamp=stamp,
        orders=_decode_orders(row[_ORDERS][0]) if _ORDERS in row else None,
        **charges,
    )


def _decode_orders(cell: bytes) -> dict[str, Earning]:
    return {order: Earning.from_fields(fields) for order, fields in orjson.loads(cell).items()}


# An ad's events nearly all have the same deal.
_decode_deal = lru_cache(10_000)(Deal.decode)


def _encode(event: Event, **notes: Any) -> bytes:
    return orjson.dumps(event.to_fields() | notes)


def _key_time(moment: int) -> str:
    return f"{_digits_of_second(moment // 1000)}{moment % 1000:03}"


@lru_cache(256)
def _digits_of_second(second: int) -> str:
    return times.digits(second * 1000)


def _at_key_time(event: Event, key: bytes) -> Event:
    """A retry may have another time than the first try, whose time is in the key. Use that."""
    if not event.event_id or key[2:19] == _key_time(event.time).encode():
        return event
    return event.replace(time=times.parse_time(key[2:16].decode(), UTC) + int(key[16:19]))


def _outranks(event: Event, held: Event) -> bool:
    """Two lines of a file can be one event with different details. Keep the fuller one."""
    if event == held or event.event_id:
        return False
    return (event.link or "", len(repr(event)), repr(event)) > (
        (held.link or "", len(repr(held)), repr(held))
    )


def _in_parts(keys: Sequence[bytes]) -> list[Sequence[bytes]]:
    return [keys[first : first + _ROWS_PER_CALL] for first in range(0, len(keys), _ROWS_PER_CALL)]
