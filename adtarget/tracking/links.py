"""Signed tracking links. A link holds no target address, so it cannot be an open redirect."""

import re
import secrets
from functools import lru_cache
from hashlib import sha256

import orjson
from itsdangerous import BadData, Signer, base64_decode, base64_encode

from adtarget.domain import times
from adtarget.domain.billing import Deal
from adtarget.domain.events import Event
from adtarget.domain.records import Record
from adtarget.storage.secrets import Secrets

LIFETIME = times.DAY
# The payload, and a signature of fixed length. What follows was added on the link's way.
_TOKEN = re.compile(r"[\w-]+\.[\w-]{43}", re.ASCII)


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


class Links:
    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets

    def token(self, offer: Offer) -> str:
        payload = base64_encode(offer.encode())
        return _signer(self._secrets.signing).sign(payload).decode()

    def offer(self, written: str) -> Offer | None:
        token = found[0] if (found := _TOKEN.match(written)) else ""
        try:
            payload = _signer(self._secrets.signing).unsign(token)
        except BadData:
            return None
        # Base64 has several spellings of one signature. Only the one that was issued counts.
        is_exact = _signer(self._secrets.signing).sign(payload) == token.encode()
        return _decode(base64_decode(payload)) if is_exact else None


def _decode(payload: bytes) -> Offer:
    fields = orjson.loads(payload)
    # The first release signed a list of the first twelve fields.
    return Offer(*fields[:12]) if isinstance(fields, list) else Offer.from_fields(fields)


@lru_cache(2)
def _signer(secret: bytes) -> Signer:
    return Signer(secret, salt="link", digest_method=sha256)
