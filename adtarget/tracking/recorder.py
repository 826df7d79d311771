"""Records events: the ledger first, and then what derives from it.

A duplicate runs the later steps too, which is how a retry finishes a half-done write.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from adtarget.domain.events import Event
from adtarget.domain.history import History
from adtarget.domain.visitors import user_key
from adtarget.store.base import Store
from adtarget.tables.ledger import Ledger, Stored
from adtarget.tables.users import Users


class Recorder:
    def __init__(self, store: Store, ledger: Ledger, users: Users) -> None:
        self._store = store
        self._ledger = ledger
        self._users = users

    def record(self, events: Sequence[Event]) -> list[Stored]:
        """Record events as they happen."""
        with self._store.grouped():
            stored = self._store.each(self._ledger.append_live, events)
            self._remember(copy.event for copy in stored)
        return stored

    def replay(self, events: Sequence[Event]) -> list[Stored]:
        """Record events from a file."""
        with self._store.grouped():
            stored = self._ledger.append_history(events)
            self._remember(copy.event for copy in stored)
        return stored

    def _remember(self, events: Iterable[Event]) -> None:
        by_row: dict[str, list[tuple[Event, str]]] = defaultdict(list)
        for event in events:
            if event.ip:
                by_row[event.ip].append((event, event.user_id or ""))
            if event.user_id:
                by_row[user_key(event.user_id)].append((event, event.ip or ""))

        def add(key: str, history: History) -> None:
            for event, other in by_row[key]:
                history.add(event, other)

        self._users.change(by_row, add)
