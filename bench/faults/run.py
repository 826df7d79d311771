"""One run, on one store."""

from collections import Counter
from pathlib import Path

from bench.faults import budgets
from bench.faults.comparison import compare
from bench.faults.injector import Faults
from bench.faults.traffic import CLIENTS, Traffic
from tests.support.processes import HBase
from tests.support.site import Site


def run(site: Site, log: Path, names: list[str], hbase: HBase | None, between: int) -> dict:
    """Each fault comes after `between` events, as its two campaigns are about to run out."""
    budgets.create_ads(site.api)
    for number in range(len(names)):
        budgets.create_campaigns(site.api, number, charges=between // 4 + CLIENTS // 2)
    faults = Faults(site, log, hbase)
    traffic = Traffic(faults.server.port)
    try:
        for number, name in enumerate(names):
            traffic.fault = number
            traffic.wait_for(between)
            getattr(faults, name)()
            traffic.wait_for(between // 2)
    finally:
        traffic.stop()
        faults.server.kill()
    counts = {"faults": dict(Counter(names)), "answers": dict(traffic.answers)}
    return counts | compare(site, traffic.billed, traffic.shown)
