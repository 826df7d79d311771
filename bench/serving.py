"""Pushes and clicks under wrk, each against its baseline.

python -m bench.serving [embedded] [hbase]
"""

import sys
import time
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from adtarget.domain.history import History
from adtarget.settings import read_settings
from adtarget.store.opening import open_store
from adtarget.tables import user_row
from bench import generated
from bench.harness import adtarget, processor_seconds, resident_mib, running_hbase
from bench.load import CLICK, Result, Route, compare, serving, show_ratio

SIZES = [(200_000, 10_000), (2_000_000, 100_000)]


def grow(env: dict[str, str], folder: Path, known: int, visitors: int, ads: int) -> None:
    """Each visitor gets a row of three clicks. They are put directly, since replaying is slow."""
    adtarget(env, "init")
    adtarget(env, "import", "ads", generated.write_ads(folder / "ads.csv", ads))
    store, random, rows = open_store(read_settings(env)), Random(1), []
    for _ in range(1000):
        history = History()
        for step in range(3):
            history.add_click(
                [generated.START * 1000 + step, f"ad{random.randrange(ads)}", "", "/news"]
            )
        rows.append(user_row.shown_cells(history) | {user_row.RECENT: user_row.encode(history)})

    def put(first: int) -> None:
        store.put(
            "USER", {generated.address(first + n).encode(): rows[n % 1000] for n in range(5000)}
        )

    store.each(put, range(known, visitors, 5000))
    store.close()


def measure(env: dict[str, str], folder: Path, visitors: int, ads: int) -> dict[str, Result]:
    with serving(env, folder / "log") as server:

        def route(path: str, expected: str, body: str = "-") -> Route:
            return Route(server.url, path, expected, body, visitors, ads)

        # A click that is rightly not billed, being a repeat, counts as unexpected.
        routes = {
            "push": route("/v1/push?ip=IP", '"reason":"industry"'),
            "billed click": route("/v1/clicks", '"billed":true', CLICK),
        }
        if env.get("ADTARGET_STORE"):
            routes |= {
                "one row": route("/base/row?ip=IP", '"adId"'),
                "textbook push": route("/base/push?ip=IP", '"adHy"'),
                "textbook click": route("/base/click", '"stored"', CLICK),
                "unbilled click": route(
                    "/v1/clicks", "unbillable", CLICK[:-1] + ', "bill": false}'
                ),
                "billed on one ad": route(
                    "/v1/clicks", '"billed":true', CLICK.replace("AD", "ad0")
                ),
            }
            # Last, since its scans go on for a while after wrk has stopped.
            slow = {"textbook push": routes.pop("textbook push")}
            results = compare(routes) | compare(slow, rounds=1, seconds=4)
            pairs = [("push", "textbook push"), ("push", "one row")]
            pairs += [(name, "textbook click") for name in routes if "billed" in name]
        else:
            results = compare(routes | {"empty": route("/base/empty", "ok")})
            pairs = [("push", "empty"), ("billed click", "empty")]
        for pair in pairs:
            show_ratio(results, *pair)
        time.sleep(3)
        before = processor_seconds(server)
        time.sleep(10)
        idle = (processor_seconds(server) - before) / 10
        print(f"A worker holds {resident_mib(server):.0f} MiB. Idle, all use {idle:.1%} of a core.")
    return results


def run(name: str, env: dict[str, str], folder: Path) -> None:
    known, runs = 0, []
    for visitors, ads in SIZES:
        grow(env, folder, known, visitors, ads)
        print(f"\n{name}: {visitors:,} visitors, {ads:,} ads", flush=True)
        runs.append(measure(env, folder, visitors, ads))
        known = visitors
    for route in runs[0]:
        print(
            f"{route}, large / small: {runs[1][route].rate / runs[0][route].rate:.2f}", flush=True
        )


if __name__ == "__main__":
    for store in sys.argv[1:] or ["embedded", "hbase"]:
        with TemporaryDirectory() as scratch:
            home = {"ADTARGET_HOME": f"{scratch}/home"}
            if store == "embedded":
                run(store, home, Path(scratch))
            else:
                with running_hbase(Path(scratch)) as hbase:
                    run(store, home | {"ADTARGET_STORE": hbase.url}, Path(scratch))
