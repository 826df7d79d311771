"""What an auction among 100 candidates costs, with the click model, against an empty request.

python -m bench.auction
"""

import json
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from adtarget.decision.snapshots.snapshot import Snapshot
from bench import generated
from bench.harness import adtarget
from bench.load import Route, compare, serving, show_ratio

ADS, VISITORS, IMPRESSIONS = 100, 300, 20_000


def write_log(path: Path) -> Path:
    """Visitors differ in how much they click, which gives the model something to learn."""
    random, lines = Random(1), ["ip,adId,type,time,placement\n"]
    for n in range(IMPRESSIONS):
        visitor, time = random.randrange(VISITORS), generated.START + 30 * n
        event = f"{generated.address(visitor)},ad{random.randrange(ADS)},{{}},{{}},results\n"
        lines.append(event.format("impression", time))
        if random.random() < 0.3 * visitor / VISITORS:
            lines.append(event.format("click", time + 3))
    path.write_text("".join(lines))
    return path


def main(folder: Path) -> None:
    env = {"ADTARGET_HOME": str(folder / "home")}
    adtarget(env, "import", "ads", generated.write_ads(folder / "ads.csv", ADS))
    adtarget(env, "replay", write_log(folder / "log.csv"))
    adtarget(env, "build")
    [copy] = (folder / "home/snapshots").glob("2*")
    assert Snapshot(copy).get("model", "clicks"), "the build published no click model"
    slot = {"placement": "results", "count": 3, "candidates": [f"ad{n}" for n in range(ADS)]}
    body = json.dumps({"ip": "IP", "slots": [slot]})
    with serving(env, folder / "log") as server:
        results = compare(
            {
                "auction": Route(server.url, "/v1/decisions", '"offerId"', body, VISITORS),
                "empty": Route(server.url, "/base/empty", "ok"),
            }
        )
    show_ratio(results, "empty", "auction")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
