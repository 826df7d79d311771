"""Attribution on a public log, against a query that shares no code with it."""

import duckdb
import pytest

from tests.support.needs import dataset

# The log has one merchant, so its industries are dealt out to five.
_TABLES = """
CREATE TABLE ads AS SELECT * REPLACE ('m' || CAST(adHy AS BIGINT) % 5 AS comp)
FROM read_csv($ads, all_varchar = true);
"""
_EVENTS = """
CREATE TABLE events AS SELECT userId, adId, replace(type, 'view', 'click') AS type, time,
       CASE type WHEN 'purchase' THEN CAST(adId AS BIGINT) % 97 + 1 END AS value
FROM read_csv($events, all_varchar = true)
WHERE time IS NOT NULL AND CAST(userId AS BIGINT) % $one_in = 0
"""
_EXPECTED = """
WITH e AS (SELECT DISTINCT events.*, comp, strptime(time, '%Y%m%d%H%M%S') AS moment
           FROM events JOIN ads USING (adId)),
credited AS (
    SELECT c.comp, CAST(CAST(c.moment AS DATE) AS VARCHAR) AS day, p.value
    FROM e AS p JOIN e AS c ON c.userId = p.userId AND c.comp = p.comp
     AND c.moment BETWEEN p.moment - INTERVAL 7 DAY AND p.moment
    WHERE p.type = 'purchase' AND c.type = 'click'
    QUALIFY row_number() OVER (PARTITION BY p.userId, p.adId, p.time
                               ORDER BY c.adId = p.adId DESC, c.moment DESC) = 1)
SELECT comp, day, count(*), sum(value) FROM credited GROUP BY ALL
"""


@pytest.mark.parametrize(
    ("order", "one_in"),
    [
        pytest.param("hash(rowid)", 16, id="a part, shuffled"),
        pytest.param("hash(rowid)", 1, id="shuffled", marks=pytest.mark.slow),
        pytest.param("rowid", 1, id="in file order", marks=pytest.mark.slow),
    ],
)
def test_conversions_equal_those_of_a_query(site, cli, order, one_in):
    folder, db = dataset("taobao-behaviour"), duckdb.connect()
    db.execute(_TABLES, {"ads": str(folder / "ads.csv.gz")})
    db.execute(_EVENTS, {"events": str(folder / "events.csv.gz"), "one_in": one_in})
    db.sql("FROM ads WHERE adId IN (SELECT adId FROM events)").to_csv(str(site.folder / "ads.csv"))
    cli("import", "ads", site.folder / "ads.csv")
    [(total,)] = db.sql("SELECT count(*) FROM events").fetchall()

    # In several loads, so that clicks also come after the purchases that they earned.
    for first in range(0, total, size := total // 4 + 1):
        part = db.sql(f"FROM events ORDER BY {order} LIMIT {size} OFFSET {first}")
        part.to_csv(str(site.folder / "part.csv"))
        cli("replay", site.folder / "part.csv")

    rows = cli.json("report", "delivery", "--by", "comp,day")["rows"]
    found = {(r["comp"], r["day"], r["conversions"], float(r["revenue"])) for r in rows}
    expected = set(db.sql(_EXPECTED).fetchall())
    print("conversions:", sum(row[2] for row in expected))
    assert {row for row in found if row[2] or row[3]} == expected
    assert len(expected) > 20
