"""A segment: the visitors who meet a rule, or who were listed in a file."""

from typing import NamedTuple

from adtarget.domain import limits, values
from adtarget.domain.definitions import Kind, time_field
from adtarget.domain.errors import Invalid
from adtarget.domain.fields import Field, parse_fields

_MOST_CLAUSES = 20


class Clause(NamedTuple):
    """Met by a visitor who has an event like this."""

    type: str
    days: float | None = None
    industry: str | None = None
    merchant: str | None = None
    ad_id: str | None = None


class Segment(NamedTuple):
    id: str
    all: tuple[Clause, ...] = ()
    none: tuple[Clause, ...] = ()
    listed: int | None = None
    """When its list began. Moving or clearing this drops every member without a write to theirs."""

    def lists(self, added: int | None) -> bool:
        """Whether a visitor who was added at that time is on its present list."""
        return added is not None and self.listed is not None and added >= self.listed

    @property
    def has_rule(self) -> bool:
        return bool(self.all or self.none)


def _days(value: object) -> float:
    if (days := values.number(value)) <= 0:
        raise ValueError("must be above 0")
    return int(days) if days.is_integer() else days


# A visitor's row keeps every type of event but impressions.
_TYPES = ("click", "view", "like", "cart", "purchase", "rating", "search")
_CLAUSE_FIELDS = {
    "type": Field("type", values.one_of(*_TYPES), "The type of event."),
    "days": Field("days", _days, "Within so many days."),
    "adHy": Field("industry", values.name, "On an ad of this industry."),
    "comp": Field("merchant", values.name, "On an ad of this merchant."),
    "adId": Field("ad_id", values.name, "On this ad."),
}


def _clauses(value: object) -> tuple[Clause, ...]:
    given = values.structure(value)
    if not (isinstance(given, list | tuple) and all(isinstance(one, dict) for one in given)):
        raise ValueError('must be a list of clauses, such as {"type": "cart", "days": 7}')
    if len(given) > _MOST_CLAUSES:
        raise ValueError(f"has over {_MOST_CLAUSES} clauses")
    return tuple(map(_clause, given))


def _clause(given: dict[str, object]) -> Clause:
    try:
        if unknown := given.keys() - _CLAUSE_FIELDS.keys():
            raise Invalid(min(unknown), f"is not one of {', '.join(_CLAUSE_FIELDS)}")
        if "type" not in (parsed := parse_fields(_CLAUSE_FIELDS, given)):
            raise Invalid("type", "is missing")
    except Invalid as error:
        raise ValueError(f"has a clause in which {error}") from None
    return Clause(**parsed)


def _show(clauses: tuple[Clause, ...]) -> list[dict[str, object]]:
    pairs = (zip(_CLAUSE_FIELDS, clause, strict=True) for clause in clauses)
    return [{name: value for name, value in each if value is not None} for each in pairs]


_FIELDS = {
    "segment": Field("id", values.name, "The segment's name."),
    "all": Field("all", _clauses, "Clauses that a member meets, every one.", "objects", _show),
    "none": Field("none", _clauses, "Clauses of which a member meets none.", "objects", _show),
    "listed": time_field("listed", "Set by `import segment`: when its list of members began."),
}

SEGMENT = Kind("segment", _FIELDS, Segment, limits.SEGMENTS)
