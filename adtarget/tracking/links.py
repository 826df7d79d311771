"""Signed tracking links. A link holds no target address, so it cannot be an open redirect."""

import re
import secrets
from collections.abc import Mapping
from functools import lru_cache
from hashlib import sha256
from hmac import compare_digest

import orjson
from itsdangerous import Signer, base64_decode, base64_encode

from adtarget.billing.invalid_traffic.crawlers import flag_for
from adtarget.domain import times
from adtarget.domain.billing import Deal
from adtarget.domain.errors import Invalid
from adtarget.domain.events import Event, parse_event
from adtarget.domain.fields import is_blank
from adtarget.domain.records import Record
from adtarget.storage.secrets import Secrets

LIFETIME = times.DAY
# The payload, and a signature of fixed length. What follows was added on the link's way.
_TOKEN = re.compile(r"[\w-]+\.[\w-]{43}", re.ASCII)
# Some editors escape the braces.
_CLICK_ID = re.compile(r"(\{|%7B)clickId(\}|%7D)", re.IGNORECASE)


class Offer(Record):
    """What a link says: that this ad was pushed to this visitor, under this deal."""

    id: str
    time: int
    ad_id: str
    ip: str | None = None
    user_id: str | None = None
    consent: bool = True
    placement: str | None = None
    strategy: str | None = None
    arm: str | None = None
    query: str | None = None
    page: str | None = None
    test: bool = False
    deal: Deal | None = None
    """None in a link of the first release."""
    in_app: bool = False
    """An ad server said that the ad is for an app."""
    from_tag: bool = False
    """A browser asked for the ad itself, with no key."""
    bid: str | None = None
    """What was bid for the slot over OpenRTB, by the thousand."""

    def landing_page(self, url: str) -> str:
        return _CLICK_ID.sub(self.id, url)

    def event(self, kind: str, now: int, flag: str | None) -> Event:
        """One opening of the link.

        The offer's id becomes the `eventId`, so that the link is billed once. A flagged opening,
        such as a prefetch, gets none, or the person's own click would be taken for its repeat.
        """
        if not flag:
            flag = "test" if self.test else "expired" if now - self.time > LIFETIME else None
        return Event(
            *(now, kind, self.ip, self.user_id, self.ad_id, self.page),
            event_id=None if flag else f"{kind}:{self.id}",
            query=self.query,
            placement=self.placement,
            consent=None if self.consent else False,
            nonce=secrets.token_hex(8),
            flag=flag,
            strategy=self.strategy,
            arm=self.arm,
            pushed=self.time,
        )

    def posted_event(self, given: Mapping[str, object], clock: times.Clock) -> Event:
        """An event that an ad server posted with this offer's id. It counts as the link does."""
        # An offer made without consent names no one, so it stands for a visitor of its own.
        visitor = {"ip": self.ip, "userId": self.user_id or (None if self.ip else self.id)}
        own = {name: value for name, value in given.items() if not is_blank(value)}
        event = parse_event(visitor | own | {"adId": self.ad_id}, clock)
        if own.get("adId", self.ad_id) != self.ad_id:
            raise Invalid("adId", "differs from that of the offer", own["adId"])
        if not (self.consent and (self.ip or self.user_id)):
            event = event.replace(consent=False)
        if event.type == "purchase":
            return event.replace(click_id=event.click_id or self.id)
        if event.type not in ("click", "impression"):
            return event
        flag = event.user_agent and flag_for(event.user_agent, self.in_app)
        opening = self.event(event.type, event.time, flag)
        identity = (
            {"event_id": opening.event_id, "nonce": opening.nonce} if opening.event_id else {}
        )
        return event.replace(
            link=event.link or self.page,
            query=self.query,
            placement=self.placement,
            flag=opening.flag,
            strategy=self.strategy,
            arm=self.arm,
            pushed=self.time,
            **identity,
        )


class Links:
    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets

    def token(self, offer: Offer) -> str:
        payload = base64_encode(offer.encode())
        return _signer(self._secrets.signing).sign(payload).decode()

    def offer(self, written: str) -> Offer | None:
        token = found[0] if (found := _TOKEN.match(written)) else ""
        payload = token.encode().partition(b".")[0]
        # Base64 has several spellings of one signature. Only the one that was issued counts.
        is_ours = compare_digest(_signer(self._secrets.signing).sign(payload), token.encode())
        return _decode(base64_decode(payload)) if is_ours else None


def _decode(payload: bytes) -> Offer:
    fields = orjson.loads(payload)
    # The first release signed a list of the first twelve fields.
    return Offer(*fields[:12]) if isinstance(fields, list) else Offer.from_fields(fields)


@lru_cache(2)
def _signer(secret: bytes) -> Signer:
    return Signer(secret, salt="link", digest_method=sha256)
