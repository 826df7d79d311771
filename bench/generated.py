"""Generated ads and events, with the skew of real traffic: a few of each get most of it."""

import socket
from itertools import accumulate
from pathlib import Path
from random import Random

START = 1_700_000_000
INDUSTRIES = 50


def skewed(count: int, power: float) -> list[float]:
    """Cumulative weights that fall off as a power of the rank."""
    return list(accumulate((rank + 10) ** -power for rank in range(count)))


def address(number: int) -> str:
    return socket.inet_ntoa((0x0A000000 + number).to_bytes(4))


def write_ads(path: Path, ads: int, merchants: int = 100) -> Path:
    random = Random(1)
    words = [f"word{n}" for n in range(max(200, ads // 50))]
    owners = random.choices(range(merchants), cum_weights=skewed(merchants, 0.7), k=ads)
    with path.open("w") as file:
        file.write("adId,adHy,adMoney,comp,title\n")
        for n, owner in enumerate(owners):
            title = " ".join(random.choices(words, k=4))
            money = random.randrange(5, 500) / 100
            file.write(f"ad{n},industry{n % INDUSTRIES},{money:.2f},shop{owner},{title}\n")
    return path


def write_clicks(
    path: Path, events: int, visitors: int, ads: int, start: int = START * 1000, step: int = 100
) -> Path:
    """Clicks `step` milliseconds apart. The first `visitors` of them are one by each visitor."""
    random = Random(2)
    by_visitor, by_ad = skewed(visitors, 0.5), skewed(ads, 0.9)
    with path.open("w") as file:
        file.write("ip,adId,link,time\n")
        for first in range(0, events, 100_000):
            count = min(100_000, events - first)
            who = random.choices(range(visitors), cum_weights=by_visitor, k=count)
            what = random.choices(range(ads), cum_weights=by_ad, k=count)
            for n, visitor, ad in zip(range(first, first + count), who, what, strict=True):
                ip = address(n if n < visitors else visitor)
                file.write(f"{ip},ad{ad},/page{n % 9},{start + n * step}\n")
    return path
