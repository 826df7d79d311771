"""How quickly the console's pages come, with 100,000 ads, 1,000 campaigns and a million events.

python -m bench.console [FOLDER]    a folder keeps the generated store, for the next run
"""

import sys
import time
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

import requests

from adtarget.domain import times
from bench import generated
from bench.harness import adtarget, resident_mib
from bench.load import serving
from tests.support.clients import KEY

ADS, MERCHANTS, CAMPAIGNS, EVENTS, DAYS = 100_000, 500, 1000, 1_000_000, 30
PAGES = [
    *("", "/ads", "/ads?q=word7", "/ads?q=shop3", "/ad?id=ad5", "/campaigns", "/campaign?id=c3"),
    *(
        "/placements",
        "/merchants",
        "/merchant?comp=shop3",
        "/advice?comp=shop3",
        "/segments",
        "/approvals",
        "/invoices",
    ),
    *("/keys", "/changes", "/search-terms", "/orders", "/visitor?key=10.0.0.1", "/audience"),
    *("/baskets", "/strategies", "/report"),
    *(f"/report?by={by}" for by in ("comp", "campaignId", "adId")),
]


def write_files(folder: Path) -> None:
    """Half the ads are in campaigns. A tenth of the events are clicks, spread over 30 days."""
    random = Random(1)
    campaigns = (f"c{n},shop{n % MERCHANTS},0.40,500\n" for n in range(CAMPAIGNS))
    (folder / "campaigns.csv").write_text(
        "campaignId,comp,price,monthlyBudget\n" + "".join(campaigns)
    )
    with (folder / "ads.csv").open("w") as file:
        file.write("adId,adHy,adMoney,comp,campaignId,title\n")
        for n in range(ADS):
            campaign = f"c{n % CAMPAIGNS}" if n < ADS // 2 else ""
            title = " ".join(f"word{random.randrange(2000)}" for _ in range(4))
            file.write(f"ad{n},industry{n % 50},0.50,shop{n % MERCHANTS},{campaign},{title}\n")
    first, step = times.system_time() - DAYS * times.DAY, DAYS * times.DAY // EVENTS
    shown = random.choices(range(ADS), cum_weights=generated.skewed(ADS, 0.9), k=EVENTS)
    with (folder / "events.csv").open("w") as file:
        file.write("ip,adId,type,placement,time\n")
        for n, ad in enumerate(shown):
            ip, kind = generated.address(random.randrange(ADS)), "impression" if n % 10 else "click"
            file.write(f"{ip},ad{ad},{kind},slot{n % 7},{first + n * step}\n")


def milliseconds(session: requests.Session, url: str) -> float:
    started = time.monotonic()
    reply = session.get(url, allow_redirects=False)
    assert reply.status_code == 200, (url, reply.status_code)
    return 1000 * (time.monotonic() - started)


def prepare(folder: Path, env: dict[str, str]) -> None:
    write_files(folder)
    adtarget(env, "import", "campaigns", folder / "campaigns.csv")
    adtarget(env, "import", "ads", folder / "ads.csv")
    adtarget(env, "replay", folder / "events.csv")
    adtarget(env, "build")


def main(folder: Path) -> None:
    env = {"ADTARGET_HOME": str(folder / "home")}
    if not (folder / "home").exists():
        prepare(folder, env)
    with serving(env, folder / "log") as server:
        session = requests.Session()
        session.post(f"{server.url}/console/sign-in", {"key": KEY}, allow_redirects=False)
        base = median(milliseconds(session, f"{server.url}/base/empty") for _ in range(9))
        print(f"An empty route: {base:.1f} ms")
        for path in PAGES:
            first, *later = [milliseconds(session, f"{server.url}/console{path}") for _ in range(4)]
            took = median(later)
            print(f"/console{path}: {took:.0f} ms, {took / base:.0f} x empty; first {first:.0f} ms")
        print(f"A worker holds {resident_mib(server):.0f} MiB.")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
