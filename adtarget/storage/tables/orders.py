"""ACCOUNT: a row `order:<digest>` for each order that a click has earned, or that has a return."""

from collections.abc import Mapping
from hashlib import blake2b
from typing import Any

from adtarget.domain.orders import Line, Order
from adtarget.domain.stored_event import StoredEvent
from adtarget.storage.stores.base import Store
from adtarget.storage.tables.cells import change_json
from adtarget.storage.tables.layout import ACCOUNT


def order_name(purchase: StoredEvent) -> str:
    order_id = purchase.event.order_id
    identity = b"id:" + order_id.encode() if order_id else purchase.key
    return blake2b(identity, digest_size=12).hexdigest()


class Orders:
    def __init__(self, store: Store) -> None:
        self._store = store

    def add_lines(self, name: str, order_id: str | None, lines: Mapping[str, Line]) -> Order:
        def add(held: Any) -> dict[str, Any]:
            order = Order.from_fields(held) if held else Order(order_id)
            return order.with_lines(lines).to_fields()

        key = f"order:{name}".encode()
        return Order.from_fields(change_json(self._store, ACCOUNT, key, b"a:order", add))
