"""What the EU's Digital Services Act has a platform tell its users about an ad: `ext.dsa`."""

from typing import Any
from urllib.parse import urlsplit

from adtarget.decision.visit import Visit
from adtarget.domain.ads import Ad
from adtarget.web.public.links import public_url

_REQUIRED = (2, 3)
_PROFILING, _BASIC = 1, 2
_NAME_CHARACTERS = 100


def needs_rendering(asked: dict[str, Any]) -> bool:
    """The notice is required, and the publisher cannot show it."""
    wanted = _wanted(asked)
    return wanted.get("dsarequired") in _REQUIRED and wanted.get("pubrender") == 0


def about(asked: dict[str, Any], ad: Ad, visit: Visit) -> dict[str, Any] | None:
    wanted = _wanted(asked)
    if not (wanted.get("dsarequired") or wanted.get("datatopub")):
        return None
    merchant = visit.catalogue.merchants.get(ad.merchant)
    used = [_PROFILING, _BASIC] if visit.is_known else [_BASIC]
    return {
        "behalf": ad.merchant[:_NAME_CHARACTERS],
        "paid": ((merchant and merchant.name) or ad.merchant)[:_NAME_CHARACTERS],
        "adrender": 0,
        "transparency": [{"domain": urlsplit(public_url()).hostname, "dsaparams": used}],
    }


def _wanted(asked: dict[str, Any]) -> dict[str, Any]:
    wanted = asked.get("regs", {}).get("ext", {}).get("dsa")
    return wanted if isinstance(wanted, dict) else {}
