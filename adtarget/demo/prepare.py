"""Makes the demo's store, snapshot and evaluation."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

from adtarget.demo import sample
from adtarget.service import Service
from adtarget.settings import Settings


def prepare(settings: Settings, url: str) -> tuple[int, int]:
    """In a process of its own, since workers must not be forked from one that ran a build."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_fill, settings, url).result()


def _fill(settings: Settings, url: str) -> tuple[int, int]:
    service = Service(settings)
    service.check_tables()
    counts = sample.load(service, url)
    service.analysis.builder().build()
    service.analysis.evaluate()
    service.close()
    return counts
