"""Build steps that use visitors' ratings, likes and attributes."""

import numpy as np

from adtarget.decision.models import classifier
from adtarget.offline.steps.job import Job

_RATERS_AN_AD = 2000
_EXAMPLES = 10_000


def ratings_and_likes(job: Job) -> None:
    """Ratings go into two compressed sparse tables: by rater, and by ad."""
    engine, output = job.engine, job.output
    engine.run("ratings")
    raters = [
        visitor for (visitor,) in engine.rows("SELECT DISTINCT visitor FROM ratings ORDER BY 1")
    ]
    for number, visitor in enumerate(raters):
        output.put("rater", visitor, b"%d" % number)
    numbered = "(SELECT dense_rank() OVER (ORDER BY visitor) - 1 AS rater, * FROM ratings)"
    newest = f"row_number() OVER (PARTITION BY ad ORDER BY time DESC, rater) <= {_RATERS_AN_AD}"
    for name, row, entry, rows, limit in (
        ("rated", "rater", "ad", len(raters), "true"),
        ("raters", "ad", "rater", len(job.ads), newest),
    ):
        cut = f"SELECT *, {limit} AS kept FROM {numbered}"
        table = engine.columns(
            f"SELECT rater, ad, rating FROM ({cut}) WHERE kept ORDER BY {row}, {entry}"
        )
        output.put_array(f"{name}_ends", np.searchsorted(table[row], np.arange(rows + 1)))
        output.put_array(name, table[entry].astype(np.int32))
        output.put_array(f"{name}_rating", table["rating"])
    engine.run("likes", good=job.settings.good_rating)
    job.store_pairs("likes")


def attributes(job: Job) -> None:
    job.engine.run("attributes", until=job.until)
    clicks = job.engine.rows(f"""
        SELECT visitor, industry, a.country, a.area, a.gender, a.age_group, a.age
        FROM events JOIN ads ON ads.n = events.ad LEFT JOIN attributes AS a USING (visitor)
        WHERE type = 'click' AND visitor IS NOT NULL
        ORDER BY time DESC, visitor, ad LIMIT {_EXAMPLES}
    """)
    # Attributes that were set through the API are in the visitors' rows, and not in the ledger.
    rows = job.users.get({click[0] for click in clicks}) if job.users else {}
    examples = []
    for visitor, industry, *logged in reversed(clicks):
        row = rows.get(visitor)
        profile = tuple(map(row.attribute, classifier.ATTRIBUTES)) if row else tuple(logged)
        if any(profile):
            examples.append((profile, industry))
    if model := classifier.train(examples):
        job.output.put_json("model", "attributes", model)
