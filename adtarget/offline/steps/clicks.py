"""Build steps that use clicks: how popular each ad is, and which ads are clicked after it."""

from collections import defaultdict

import numpy as np

from adtarget.decision.models import order, sequence
from adtarget.domain import times
from adtarget.offline.steps.job import Job

_POPULAR = 1000
_LEARNED_CLICKS = 200_000


def popularity(job: Job) -> None:
    [(first, last)] = job.engine.rows(
        "SELECT min(time), max(time) FROM events WHERE type = 'click'"
    )
    # A short log gets a short half-life, so that its recent clicks still outweigh its early ones.
    half_life = min(14 * times.DAY, max(times.HOUR, ((last or 0) - (first or 0)) // 4))
    job.engine.run("popularity", until=last or 0, half_life=half_life)
    found = job.engine.columns("SELECT * FROM popularity ORDER BY recent DESC, ad")
    for name in ("clicks", "recent"):
        shares = np.zeros(len(job.ads), np.float32)
        shares[found["ad"]] = found[name] / found[name].sum()
        job.output.put_array(name, shares)

    ads, scores = found["ad"], found["recent"] / 1e6
    lists: dict[str, list[int]] = defaultdict(list)
    lists["all"], lists["top"] = (
        list(range(min(len(ads), _POPULAR))),
        list(range(min(len(ads), 20))),
    )
    for place, ad in enumerate(ads.tolist()):
        if len(places := lists[f"adHy:{job.ads[ad].industry.casefold()}"]) < _POPULAR:
            places.append(place)
    for key, places in lists.items():
        job.output.put_scored("popular", key, ads[places], scores[places])
    job.engine.run("popular_in")
    job.store_pairs("popular_in")


def sequences(job: Job) -> None:
    job.engine.run("steps")
    job.engine.run("next")
    job.store_pairs("next")
    [(lately,)] = job.engine.rows("SELECT quantile_disc(time, 0.75) FROM steps")
    job.engine.run("paths", lately=lately or 0)
    job.store_pairs("paths")


def train_network(job: Job) -> None:
    """Train the sequence network on the latest clicks. It needs the table `popularity`."""
    top = f"SELECT ad FROM popularity ORDER BY recent DESC, ad LIMIT {sequence.MOST_ADS}"
    ads = sorted(ad for (ad,) in job.engine.rows(top))
    latest = job.engine.rows(f"""
        SELECT visitor, ad FROM events
        WHERE type = 'click' AND ad IS NOT NULL AND visitor IS NOT NULL
        ORDER BY time DESC, ad DESC, visitor LIMIT {_LEARNED_CLICKS}
    """)
    known, by_visitor = set(ads), defaultdict[str, list[int]](list)
    histories, clicked = np.full((len(latest), sequence.RECENT_ADS), -1, np.int32), list[int]()
    for visitor, ad in reversed(latest):
        recent = by_visitor[visitor]
        if recent and recent[0] != ad and ad in known and not known.isdisjoint(recent):
            histories[len(clicked), : len(recent)] = recent
            clicked.append(ad)
        others = (other for other in recent if other != ad)
        by_visitor[visitor] = [ad, *others][: sequence.RECENT_ADS]
    learned = sequence.train(np.array(ads, np.int32), histories[: len(clicked)], np.array(clicked))
    for name, array in learned.items():
        job.output.put_array(name, array)


def describe_ads(job: Job) -> None:
    """Save each ad's industry, merchant, price and place by id, for the ranker's features."""
    industries = job.engine.columns("SELECT industry FROM ads ORDER BY n")["industry"].tolist()
    for name, values in (("industry", industries), ("merchant", [ad.merchant for ad in job.ads])):
        numbers: dict[str, int] = {}
        column = [numbers.setdefault(value, len(numbers)) for value in values]
        job.output.put_array(name, np.array(column, np.int32))
        job.output.put_json("names", name, list(numbers))
    money = np.array([float(ad.money) for ad in job.ads], np.float32)
    job.output.put_array("log_money", np.log(money + 1e-6))
    job.output.put_array("place", order.places([ad.id for ad in job.ads]))
