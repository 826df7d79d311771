"""Ads that go together: in visitors' histories, and in baskets."""

from adtarget.domain import limits
from adtarget.offline.steps.job import Job

_LARGEST_BASKET = 200


def related(job: Job) -> None:
    job.engine.run("touches")
    job.run_in_slices("related")
    job.store_pairs("related")


def chosen_with(job: Job) -> None:
    job.run_in_slices("chosen_with")
    job.store_pairs("chosen_with")


def bought_with(job: Job) -> None:
    job.engine.run("basket_lines", top=limits.CATALOGUE_ADS, least=1, most=_LARGEST_BASKET)
    [(baskets,)] = job.engine.rows("SELECT count(DISTINCT order_id) FROM basket_lines")
    # Lift is highest for the rarest pairs, so a pair must be seen too often to be chance.
    least = job.settings.min_baskets or min(10, max(2, baskets // 1000))
    job.engine.run("basket_pairs", least=least)
    job.engine.run("bought_with")
    job.store_pairs("bought_with")
