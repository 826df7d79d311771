"""How quickly the console's pages render, and what the sketches cost the click route.

python -m bench.console    with 100,000 generated ads and a million clicks
"""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import requests

from bench import generated
from bench.harness import adtarget, resident_mib
from bench.load import CLICK, Route, compare, serving, show_ratio
from tests.support.clients import KEY

VISITORS, ADS = 100_000, 100_000
PAGES = [
    *("", "/ads", "/ads?q=word7", "/ads?q=shop3", "/ad?id=ad5", "/visitor?key=10.0.0.1"),
    *("/audience", "/baskets", "/strategies", "/merchant?comp=shop3"),
]


def milliseconds(session: requests.Session, url: str) -> float:
    started = time.monotonic()
    session.get(url, allow_redirects=False).raise_for_status()
    return 1000 * (time.monotonic() - started)


def main(folder: Path) -> None:
    env = {"ADTARGET_HOME": str(folder / "home")}
    adtarget(env, "import", "ads", generated.write_ads(folder / "ads.csv", ADS, 3000))
    adtarget(env, "replay", generated.write_clicks(folder / "clicks.csv", 1_000_000, VISITORS, ADS))
    adtarget(env, "build")
    bare = env | {"BENCH_WITHOUT_SKETCHES": "1"}
    with serving(env, folder / "log") as server, serving(bare, folder / "log") as other:
        click = Route(server.url, "/v1/clicks", '"stored":true', CLICK, VISITORS, ADS)
        results = compare({"with sketches": click, "without": click._replace(url=other.url)}, 5)
        show_ratio(results, "with sketches", "without")
        print(f"A worker holds {resident_mib(server):.0f} MiB.")
        session = requests.Session()
        session.post(f"{server.url}/console/sign-in", {"key": KEY}).raise_for_status()
        base = median(milliseconds(session, f"{server.url}/base/empty") for _ in range(9))
        for path in PAGES:
            first, *later = [milliseconds(session, f"{server.url}/console{path}") for _ in range(6)]
            took = median(later)
            print(f"/console{path}: {took:.0f} ms, {took / base:.0f} x empty; first {first:.0f} ms")
        print(f"With the text index and the models, {resident_mib(server):.0f} MiB.")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
