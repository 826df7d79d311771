"""ACCOUNT: each buyer's clicks and purchases, so that either finds the other with one read.

`clicked:<keyed hash>:<period>` has a column for each click, and `bought:<keyed hash>` one for each
purchase.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from adtarget.domain import times
from adtarget.domain.attribution import Touch
from adtarget.storage.stores.base import Store
from adtarget.storage.tables.layout import ACCOUNT

_PERIOD = 32 * times.DAY
_ROWS_PER_CALL = 1000


class Touches:
    def __init__(self, store: Store, hashed: Callable[[str], str]) -> None:
        self._store = store
        self._hashed = hashed

    def add(self, clicks: Sequence[Touch], purchases: Sequence[Touch]) -> None:
        changes: dict[bytes, dict[bytes, bytes]] = defaultdict(dict)
        for row, touch in self._places(clicks, purchases):
            changes[row][self._column(touch)] = touch.encode()
        if changes:
            self._store.put(ACCOUNT, changes)

    def remove(self, clicks: Sequence[Touch], purchases: Sequence[Touch]) -> None:
        gone: dict[bytes, dict[bytes, bytes]] = defaultdict(dict)
        for row, touch in self._places(clicks, purchases):
            gone[row][self._column(touch)] = b""
        for key, cells in self._store.get(ACCOUNT, gone).items():
            if any(value for column, (value, _) in cells.items() if column not in gone[key]):
                self._store.put(ACCOUNT, {key: gone[key]})
            else:
                self._store.delete(ACCOUNT, [key], max(at for _, at in cells.values()))

    def clicks_before(self, purchases: Sequence[Touch], days: Sequence[int]) -> list[list[Touch]]:
        """For each purchase, its buyer's clicks within so many days, and some others."""
        return self._read(
            [
                [
                    _clicked(buyer, period)
                    for buyer in _buyers(p)
                    for period in range((p.time - n * times.DAY) // _PERIOD, p.time // _PERIOD + 1)
                ]
                for p, n in zip(purchases, days, strict=True)
            ]
        )

    def purchases_after(self, clicks: Sequence[Touch]) -> list[list[Touch]]:
        """For each click, all its visitor's purchases and those that name it."""
        return self._read([self._bought(click) for click in clicks])

    def _read(self, wanted: Sequence[Sequence[bytes]]) -> list[list[Touch]]:
        keys = sorted({key for some in wanted for key in some})
        parts = [keys[n : n + _ROWS_PER_CALL] for n in range(0, len(keys), _ROWS_PER_CALL)]
        held = {
            key: [Touch.decode(value) for value, _ in row.values() if value]
            for rows in self._store.each(lambda part: self._store.get(ACCOUNT, part), parts)
            for key, row in rows.items()
        }
        return [[touch for key in some for touch in held.get(key, ())] for some in wanted]

    def _places(
        self, clicks: Sequence[Touch], purchases: Sequence[Touch]
    ) -> Iterator[tuple[bytes, Touch]]:
        for click in clicks:
            yield from ((_clicked(buyer, click.time // _PERIOD), click) for buyer in _buyers(click))
        for purchase in purchases:
            yield from ((row, purchase) for row in self._bought(purchase))

    def _bought(self, touch: Touch) -> list[bytes]:
        named = [self._hashed(f"click:{touch.click_id}")] if touch.click_id else []
        return [f"bought:{name}".encode() for name in (*_buyers(touch), *named)]

    def _column(self, touch: Touch) -> bytes:
        # A column's name outlives its erased value, so it must not lead to the event.
        return f"a:{self._hashed(touch.key)[:16]}".encode()


def _buyers(touch: Touch) -> list[str]:
    return [name for name in (touch.user, touch.address) if name]


def _clicked(buyer: str, period: int) -> bytes:
    return f"clicked:{buyer}:{period}".encode()
