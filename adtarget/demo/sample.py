"""Generates the sample, the same each time but for its dates, and stores it."""

from collections.abc import Iterator
from decimal import Decimal
from random import Random

from adtarget.demo.products import SHELVES
from adtarget.domain import times
from adtarget.domain.ads import Ad
from adtarget.domain.events import Event
from adtarget.service import Service

_VISITORS = 600


def load(service: Service, url: str) -> tuple[int, int]:
    """Returns how many ads and events were stored."""
    random = Random(1)
    ads = list(_ads(random, url))
    service.adverts.put(ads)
    service.follower.catch_up()
    events = list(_events(random, service.clock.now()))
    return len(ads), sum(stored.new for stored in service.recorder.replay(events))


def _ads(random: Random, site: str) -> Iterator[Ad]:
    for industry, shelf in SHELVES.items():
        for place, (ad_id, title, text) in enumerate(shelf.products):
            # Each industry's first ad earns most, so a stranger sees a mix, led by the sofa.
            cents = random.randrange(10, 150) if place else 200 - 5 * list(SHELVES).index(industry)
            money = Decimal(cents).scaleb(-2)
            merchant = shelf.merchants[place % len(shelf.merchants)]
            url = f"{site}/demo/shop/{ad_id}"
            yield Ad(ad_id, industry, money, merchant, title, text, url, tags=shelf.tags)


def _events(random: Random, now: int) -> Iterator[Event]:
    for number in range(_VISITORS):
        ip = f"198.18.{number // 250}.{number % 250 + 1}"
        shelf = random.choice(list(SHELVES.values()))
        for _ in range(random.randint(1, 5)):
            time = now - random.randrange(14 * times.DAY)
            yield Event(time, ip=ip, ad_id=random.choice(shelf.products)[0], link="/news")
