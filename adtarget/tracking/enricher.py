"""Prepares an event for the ledger: adds its place, flags crawlers, and honours consent."""

from functools import cache, lru_cache
from typing import Any

from adtarget.domain.events import Event, IncomingEvent, digest, without_visitor
from adtarget.domain.visitors import user_key
from adtarget.storage.secrets import Secrets
from adtarget.visitors.geoip import GeoLocator


class EventEnricher:
    def __init__(self, secrets: Secrets, locator: GeoLocator) -> None:
        self._secrets = secrets
        self._locator = locator

    def receive(self, event: Event) -> IncomingEvent:
        """Prepare a live event. Its visitor is hashed first, since `prepare` may remove them."""
        address = event.ip and self._secrets.hashed(event.ip)
        user = event.user_id and self._secrets.hashed(user_key(event.user_id))
        return IncomingEvent(self.prepare(event), user or address, address)

    @staticmethod
    def flag_for(user_agent: str) -> str | None:
        return _flag_for(user_agent[:512])

    def prepare(self, event: Event) -> Event:
        if event.user_agent and not event.flag and (flag := self.flag_for(event.user_agent)):
            event = event.replace(flag=flag)
        if event.consent is False:
            # Without consent we drop the visitor, so keep a keyed hash of the original event:
            # a retry must get the same row key, and another visitor's event a different one.
            nonce = event.nonce or self._secrets.hashed(digest(event))
            return without_visitor(event).replace(nonce=nonce)
        return self._locator.placed(event)


@lru_cache(4096)
def _flag_for(user_agent: str) -> str | None:
    if not _detector().isCrawler(user_agent):
        return None
    # Developers test their pages in headless Chrome, so targeting learns from its clicks.
    is_only_headless = not _detector().isCrawler(user_agent.replace("HeadlessChrome", "Chrome"))
    return "headless" if is_only_headless else "crawler"


@cache
def _detector() -> Any:
    from crawlerdetect import CrawlerDetect

    return CrawlerDetect()
