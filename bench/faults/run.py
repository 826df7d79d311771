"""Drives clicks and pushes through faults, and compares what was acknowledged with the store.

python -m bench.faults [EMBEDDED_FAULTS HBASE_FAULTS]
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal
from http.client import HTTPConnection, HTTPException
from itertools import count, cycle, islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from bench import generated
from bench.harness import running_hbase, workers_of
from tests.support.clients import KEY
from tests.support.processes import HBase, Server, eventually
from tests.support.site import Site

ADS, CLIENTS, MOST_CLICKS, MOST_SECONDS = 40, 6, 2_000_000, 3600
PRICE = Decimal("0.25")
BUDGETS = {f"ad{n}": PRICE * 2**n for n in range(14)}


class Traffic:
    """Clients that do as the manual says: after a 503 or no answer, they send the click again."""

    def __init__(self, port: int) -> None:
        self.billed: dict[str, bool] = {}
        """By `eventId`, for each click that was acknowledged."""
        self.answers: Counter[str] = Counter()
        self._port, self._numbers, self._stopping = port, count(), False
        self._deadline = time.monotonic() + MOST_SECONDS
        self._threads = [threading.Thread(target=self._run, daemon=True) for _ in range(CLIENTS)]
        for thread in self._threads:
            thread.start()

    def wait_for(self, clicks: int) -> None:
        goal = len(self.billed) + clicks
        eventually(lambda: len(self.billed) >= goal, 180)

    def stop(self) -> None:
        self._stopping = True
        for thread in self._threads:
            thread.join(60)

    def _run(self) -> None:
        connection = HTTPConnection("127.0.0.1", self._port, timeout=60)

        def call(name: str, path: str, body: dict[str, str] | None = None) -> dict | None:
            headers = {"Authorization": f"Bearer {KEY}"}
            try:
                connection.request(
                    "POST" if body else "GET", path, body and json.dumps(body).encode(), headers
                )
                reply = connection.getresponse()
                answer = json.loads(reply.read())
            except (OSError, HTTPException):
                connection.close()
                self.answers[f"{name} unanswered"] += 1
                return None
            self.answers[f"{name} {reply.status}"] += 1
            return answer if reply.status < 300 else None

        while not self._stopping and (n := next(self._numbers)) < MOST_CLICKS:
            ip = generated.address(n * 7919 % 20_011)
            click = {"eventId": f"e{n}", "ip": ip, "adId": f"ad{n % ADS}"}
            while not (receipt := call("click", "/v1/clicks", click)):
                if time.monotonic() > self._deadline:
                    return
                time.sleep(0.1)
            self.billed[click["eventId"]] = receipt["billed"]
            if n % 5 == 0:
                call("push", f"/v1/push?ip={ip}")


class Faults:
    def __init__(self, site: Site, log: Path, hbase: HBase | None = None) -> None:
        self._site, self._log, self._hbase, self._random = site, log, hbase, Random(1)
        self.server = Server(site.env, log).wait()

    def kill_worker(self) -> None:
        os.kill(self._random.choice(workers_of(self.server)), signal.SIGKILL)

    def kill_server(self) -> None:
        self.server.kill()
        self.server = Server(self._site.env, self._log, port=self.server.port).wait()

    def kill_thrift(self) -> None:
        self._hbase.signal("thrift", signal.SIGKILL)
        time.sleep(0.5)
        self._hbase.run("up")

    def kill_hbase(self) -> None:
        self._hbase.signal("master", signal.SIGKILL)
        time.sleep(0.5)
        self._hbase.run("up")

    def freeze_hbase(self) -> None:
        """For longer than a write waits, so that writes time out and then land."""
        self._hbase.signal("master", signal.SIGSTOP)
        time.sleep(7)
        self._hbase.signal("master", signal.SIGCONT)

    def fill_disk(self) -> None:
        filler = self._site.folder / "filler"
        assert self._site.folder.is_mount(), "only a small disk of this run's own is ever filled"
        with suppress(OSError), filler.open("wb", buffering=0) as file:
            for _ in range(1024):
                file.write(bytes(2**20))
        time.sleep(1.5)
        filler.unlink()


def run(site: Site, log: Path, names: list[str], hbase: HBase | None, between: int) -> dict:
    for n in range(ADS):
        budget = BUDGETS.get(f"ad{n}")
        site.api.ad(f"ad{n}", f"hy{n % 4}", str(PRICE), budget=budget and str(budget))
    faults = Faults(site, log, hbase)
    traffic = Traffic(faults.server.port)
    try:
        for name in names:
            traffic.wait_for(between)
            fault: Callable[[], None] = getattr(faults, name)
            fault()
        traffic.wait_for(between)
    finally:
        traffic.stop()
        faults.server.kill()
    return {"faults": dict(Counter(names)), "answers": dict(traffic.answers)} | compare(
        site, traffic.billed
    )


def compare(site: Site, billed: dict[str, bool]) -> dict:
    app = site.app()
    copies, charged, spend = Counter(), {}, Counter()
    for stored in app.ledger.scan():
        copies[stored.event.event_id] += 1
        charged[stored.event.event_id] = bool(stored.bill.amount)
        spend[stored.event.ad_id] += Decimal(stored.bill.amount or 0)
    return {
        "acknowledged": len(billed),
        "budgetsSpent": sum(spend[ad_id] == budget for ad_id, budget in BUDGETS.items()),
        "wrong": {
            "lost": sum(event_id not in copies for event_id in billed),
            "twice": sum(number > 1 for number in copies.values()),
            "billedOtherwise": sum(
                charged.get(event_id) != was for event_id, was in billed.items()
            ),
            "overBudget": sum(spend[ad_id] > budget for ad_id, budget in BUDGETS.items()),
            "checkNotClean": int(not app.checker.check(repair=False).clean),
        },
    }


@contextmanager
def small_disk(folder: Path) -> Iterator[bool]:
    """Mounts one, where that is allowed, and says whether it is."""
    folder.mkdir()
    mounted = (
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400m", "tmpfs", folder]).returncode == 0
    )
    try:
        yield mounted
    finally:
        if mounted:
            subprocess.run(["umount", "--lazy", folder], check=True)


def main(folder: Path, embedded: int = 80, on_hbase: int = 20) -> Iterator[dict]:
    with small_disk(folder / "disk") as mounted:
        if not mounted:
            print("The disk is not filled: mounting a small one needs root.", file=sys.stderr)
        kinds = ["kill_worker", "kill_server", "kill_worker", *["fill_disk"] * mounted]
        names = list(islice(cycle(kinds), embedded))
        yield run(Site(folder / "disk").empty(), folder / "log", names, None, 1200)
    with running_hbase(folder) as hbase:
        kinds = [
            "kill_worker",
            "kill_thrift",
            "kill_server",
            "freeze_hbase",
            "kill_worker",
            "kill_hbase",
        ]
        names = list(islice(cycle(kinds), on_hbase))
        yield run(Site(folder / "site", hbase.url).empty(), folder / "log", names, hbase, 400)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        failed = False
        for result in main(Path(scratch), *map(int, sys.argv[1:])):
            print(json.dumps(result), flush=True)
            failed |= any(result["wrong"].values())
    sys.exit(failed)
