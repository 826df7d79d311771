"""Drives routes with wrk on loopback, alternating them so that each meets the same machine."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from statistics import median
from typing import NamedTuple

from tests.support.clients import KEY
from tests.support.processes import Server

CLICK = '{"ip": "IP", "adId": "AD", "link": "/news", "ipArea": "Shanghai", "ipCountry": "CN"}'

_seeds = count(int(time.time()))


class Route(NamedTuple):
    url: str
    path: str
    expected: str
    body: str = "-"
    visitors: int = 1
    ads: int = 1


class Result(NamedTuple):
    rate: float
    p99: float
    requests: int
    wrong: int

    def __str__(self) -> str:
        return f"{self.rate:,.0f}/s, p99 {self.p99:.0f} ms, {self.wrong}/{self.requests} unexpected"


@contextmanager
def serving(env: dict[str, str], log: Path) -> Iterator[Server]:
    server = Server(
        env | {"ADTARGET_API_KEY": KEY}, log, program=[sys.executable, "-m", "bench.baselines"]
    )
    try:
        yield server.wait()
    finally:
        server.process.terminate()
        server.process.wait()


def run(route: Route, seconds: int) -> dict[str, float]:
    command = [
        "wrk",
        "-t1",
        "-c16",
        f"-d{seconds}s",
        "--timeout",
        "30s",
        "-H",
        f"Authorization: Bearer {KEY}",
    ]
    command += [
        "-s",
        Path(__file__).with_name("traffic.lua"),
        route.url,
        "--",
        route.path,
        route.body,
    ]
    command += [route.expected, route.visitors, route.ads, next(_seeds)]
    output = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, check=True
    ).stdout
    return json.loads(output.splitlines()[-1])


def compare(routes: Mapping[str, Route], rounds: int = 3, seconds: int = 3) -> dict[str, Result]:
    """Medians over the rounds, after one to warm up."""
    runs = [
        {name: run(route, seconds) for name, route in routes.items()} for _ in range(rounds + 1)
    ][1:]
    results = {
        name: Result(
            median(each[name]["requests"] / each[name]["seconds"] for each in runs),
            median(each[name]["p99"] for each in runs),
            *(int(sum(each[name][part] for each in runs)) for part in ("requests", "wrong")),
        )
        for name in routes
    }
    for name, result in results.items():
        print(f"  {name}: {result}", flush=True)
    return results


def show_ratio(results: Mapping[str, Result], name: str, baseline: str) -> None:
    ours, base = results[name], results[baseline]
    print(
        f"{name} / {baseline}: {ours.rate / base.rate:.2f} (p99 {ours.p99 / base.p99:.1f} times)",
        flush=True,
    )
