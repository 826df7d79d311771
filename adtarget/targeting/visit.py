"""What a decision is asked, and what it knows of the visitor."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from heapq import merge
from typing import NamedTuple

from adtarget.catalogue.index import Catalogue
from adtarget.domain.ads import Ad
from adtarget.domain.history import Action, History


class Ask(NamedTuple):
    ip: str | None = None
    user_id: str | None = None
    strategy: str | None = None
    limit: int = 10
    offset: int = 0
    excluded: Collection[str] = ()
    fallback: bool = True


class LastClick(NamedTuple):
    ad: Ad
    time: int


@dataclass(slots=True)
class Visit:
    ask: Ask
    now: int
    address: History | None = None
    user: History | None = None
    since: int = 0
    """Actions before this time no longer target."""
    last_click: LastClick | None = None
    """The latest click on an ad that is in the catalogue."""

    def recent(self, kind: str) -> Iterator[Action]:
        """The visitor's own actions, newest first: never those of another user at the address."""
        actions: Iterator[Action] = self.address.recent(kind) if self.address else iter(())
        if user_id := self.ask.user_id:
            # The user's row has these too, unless they were typed into the address's row.
            own = ("",) if self.user else ("", user_id)
            actions = (action for action in actions if action.other in own)
            if self.user:
                actions = merge(self.user.recent(kind), actions, reverse=True)
        for action in actions:
            if action.time < self.since:
                return
            yield action

    def find_last_click(self, catalogue: Catalogue) -> None:
        for click in self.recent("click"):
            if ad := catalogue.get(click.subject):
                self.last_click = LastClick(ad, click.time)
                return
