"""What events add to visitors' rows."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from adtarget.domain.events import Event
from adtarget.domain.history import History
from adtarget.domain.visitors import user_key
from adtarget.tables.ledger import Stored
from adtarget.tables.users import Change, Users


class Histories:
    def __init__(self, users: Users) -> None:
        self._users = users

    def remember(self, stored: Iterable[Stored]) -> None:
        self._users.change(*self.additions(stored))

    def additions(self, stored: Iterable[Stored]) -> tuple[Collection[str], Change]:
        """The rows that the events belong in, and the change that puts them there."""
        by_row: dict[str, list[tuple[Event, str]]] = defaultdict(list)
        for copy in stored:
            event = copy.event
            if event.type == "impression":
                continue
            if event.ip:
                by_row[event.ip].append((event, event.user_id or ""))
            if event.user_id:
                by_row[user_key(event.user_id)].append((event, event.ip or ""))

        def add(key: str, history: History) -> None:
            for event, other in by_row[key]:
                history.add(event, other)

        return by_row, add
