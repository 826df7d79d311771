"""Examples for training and evaluation: a click, with the visitor's history just before it."""

from collections.abc import Iterator
from typing import NamedTuple

from adtarget.domain.events import Event
from adtarget.domain.history import History
from adtarget.offline.batch.engine import Engine

_CLICKS = "FROM ledger WHERE type = 'click' AND is_person AND visitor IS NOT NULL"

Position = tuple[int, str, str]
"""A click's place in the log: its time, ad and visitor."""


class Case(NamedTuple):
    visitor: str
    history: History
    """As it stood before the click. `walk` changes it when it moves to the next case."""
    time: int
    last: str
    clicked: str


def count_clicks(engine: Engine, until: int) -> int:
    return int(engine.rows(f"SELECT count(*) {_CLICKS} AND time <= {until}")[0][0])


def position_of(engine: Engine, place: int) -> Position:
    query = f"SELECT time, ad_id, visitor {_CLICKS} ORDER BY ALL LIMIT 1 OFFSET {place}"
    position: Position = engine.rows(query)[0]
    return position


def walk(engine: Engine, first: Position, until: int, one_in: int = 1) -> Iterator[Case]:
    """Each click from `first` on that follows one by the same visitor on another ad."""
    tested = f"SELECT visitor {_CLICKS} AND time BETWEEN {first[0]} AND {until}"
    rows = engine.stream(f"""
        SELECT visitor, time, type, ad_id, link, quantity, rating, query,
               area, country, gender, age, age_group
        FROM ledger
        WHERE is_person AND type <> 'impression' AND time <= {until}
          AND hash(visitor) % {one_in} = 0 AND visitor IN ({tested})
        ORDER BY visitor, time, type <> 'click', ad_id, type, link
    """)
    current, history = None, History()
    for visitor, time, kind, ad_id, link, quantity, rating, query, *attributes in rows:
        if visitor != current:
            current, history = visitor, History()
        last = history.click and history.click[1]
        if kind == "click" and last and last != ad_id and (time, ad_id, visitor) >= first:
            yield Case(visitor, history, time, last, ad_id)
        event = Event(
            time, kind, ad_id=ad_id, link=link, quantity=quantity, rating=rating, query=query
        )
        names = ("area", "country", "gender", "age", "age_group")
        history.add(event.replace(**dict(zip(names, attributes, strict=True))), "")
