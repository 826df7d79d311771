"""Generated campaigns, and the pixels of their ads."""

from pathlib import Path
from random import Random

from adtarget.app import App
from adtarget.decision.request import AdRequest
from adtarget.decision.strategies.base import Candidate
from adtarget.domain import times
from bench import generated

ADS_A_CAMPAIGN = 5
PAGE = '{"ip": "IP", "slots": [{"placement": "top"}, {"placement": "side"}, {"placement": "end"}]}'


def write_campaigns(path: Path, campaigns: int) -> Path:
    """All are paced. A tenth are capped, and another tenth pay by the thousand."""
    random, now = Random(1), times.system_time()
    flight = f"{now - 15 * times.DAY},{now + 15 * times.DAY}"
    with path.open("w") as file:
        file.write("campaignId,comp,pricing,price,budget,start,end,cap\n")
        for n in range(campaigns):
            pricing, most = ("cpm", 2500) if n % 10 == 1 else ("cpc", 500)
            cap = '"{""impressions"": 3, ""hours"": 24}"' if n % 10 == 0 else ""
            price = random.randrange(5, most) / 100
            file.write(f"c{n},shop{n % 100},{pricing},{price:.2f},100000,{flight},{cap}\n")
    return path


def write_ads(path: Path, ads: int) -> Path:
    """Every other ad is in a campaign, and has its terms."""
    header, *lines = generated.write_ads(path, ads).read_text().splitlines()
    with path.open("w") as file:
        file.write(f"{header},campaignId\n")
        for n, line in enumerate(lines):
            ad_id, industry, _, _, title = line.split(",")
            campaign = f"c{n // 2 // ADS_A_CAMPAIGN}"
            is_sold = (n + n // generated.INDUSTRIES) % 2
            file.write(f"{ad_id},{industry},,,{title},{campaign}\n" if is_sold else f"{line},\n")
    return path


def write_pixels(app: App, path: Path, visitors: int, count: int) -> None:
    """Links that have never been opened, on ads and for visitors as skewed as wrk's."""
    random, ads = Random(), len(app.catalogue)
    nobody = app.decider.visit(AdRequest())
    with path.open("w") as file:
        for _ in range(count):
            ip = generated.address(int(visitors * random.random() ** 2))
            ad = app.catalogue.get(f"ad{int(ads * random.random() ** 4)}")
            visit = nobody.for_slot(AdRequest(ip, placement="top"))
            file.write(
                f"/i/{app.links.token(app.offers.offer(visit, Candidate(ad, 'industry')))}\n"
            )
