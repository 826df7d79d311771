"""Trains the click model, and keeps it only if it beats the counts on the latest day."""

import logging
from heapq import nlargest

from adtarget.decision.click_rates import model
from adtarget.decision.models import trees
from adtarget.domain import times
from adtarget.offline import impressions
from adtarget.offline.evaluation.click_scores import log_loss
from adtarget.offline.steps.job import Job

log = logging.getLogger(__name__)

_FEWEST = 100
"""Of clicks, and of impressions with none."""
_HABITS_KEPT = 60


def train_click_model(job: Job) -> None:
    ads = {ad.id: ad for ad in job.ads}
    # `job.until` passes over impressions, unless the build is as of a past time.
    until = job.until if job.users is None else times.system_time()
    examples, habits = impressions.examples(job.engine, ads, until, job.settings.click_rate)
    trained, verdict = proven_model(examples)
    log.info("the click model %s", verdict)
    if trained:
        job.output.put("model", "clicks", trained.text.encode())
        for visitor, own in habits.items():
            kept = nlargest(_HABITS_KEPT, own, key=lambda key: own[key][0])
            job.output.put_json("habits", visitor, {k: [round(n, 4) for n in own[k]] for k in kept})


def proven_model(examples: impressions.Examples) -> tuple[model.ClickModel | None, str]:
    """The model, if it is to be used, and the reason in words."""
    count = len(examples.time)
    # The latest day, or the last fifth of a log that is only a few days long.
    cut = max(
        count * 4 // 5, int((examples.time <= examples.time.max(initial=0) - times.DAY).sum())
    )
    earlier, latest = examples.part(slice(cut)), examples.part(slice(cut, None))
    clicks = int(earlier.clicked.sum())
    if min(clicks, cut - clicks) < _FEWEST or not trees.available():
        return None, f"needs LightGBM, {_FEWEST} impressions with a click and {_FEWEST} without"
    trial = model.train(earlier.rows, earlier.attention, earlier.clicked)
    own = log_loss(trial.predict(latest.rows, latest.attention), latest.clicked)
    counted = log_loss(latest.counted_rates, latest.clicked)
    comparison = f"a log loss of {own:.5f} on the latest day, against {counted:.5f} for the counts"
    if own >= counted:
        return None, f"is not used: it has {comparison}"
    return model.train(examples.rows, examples.attention, examples.clicked), f"has {comparison}"
