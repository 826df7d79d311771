"""Who clicks: exact counts from the batch engine. A visitor has their latest attributes."""

from collections.abc import Sequence

from adtarget.batch.engine import Engine
from adtarget.batch.workshop import Workshop, load_ads
from adtarget.catalogue.index import Catalogue
from adtarget.domain import times
from adtarget.reports.question import Question, Report

_COLUMNS = {
    "country": "country",
    "area": "area",
    "gender": "gender",
    "ageGroup": "age_group",
    "industry": "industry",
    "ipCountry": "country",
    "ipArea": "area",
    "adHy": "industry",
}


def audience(
    workshop: Workshop, catalogue: Catalogue, clock: times.Clock, asked: Question
) -> Report:
    groups, (start, stop) = asked.groups(list(_COLUMNS)), asked.span(clock)
    until = (stop or 2**62) - 1
    with workshop.engine() as engine:
        load_ads(engine, sorted(catalogue.ranked()))
        engine.run("attributes", until=until)
        totals = counted(engine, [], start, until, asked.comp) or [{"visitors": 0, "clicks": 0}]
        return totals[0] | {"rows": counted(engine, groups, start, until, asked.comp)}


def counted(
    engine: Engine, groups: Sequence[str], since: int, until: int, comp: str | None = None
) -> list[Report]:
    """The engine needs the tables `ads` and `attributes`."""
    columns = [_COLUMNS[name] for name in groups]
    switches = {f"by_{column}": column in columns for column in _COLUMNS.values()}
    engine.run("audience", None, False, since=since, until=until, comp=comp or "", **switches)
    wanted, order = (
        ", ".join([*columns, "visitors, clicks"]),
        ", ".join(["visitors DESC", *columns]),
    )
    rows = engine.rows(f"SELECT {wanted} FROM audience ORDER BY {order}")
    return [dict(zip([*groups, "visitors", "clicks"], row, strict=True)) for row in rows]
