"""Whether a bid request lets us use what we know of its visitor. No consent string is decoded."""

from typing import Any

from adtarget.domain.places import UNDER_GDPR, Place
from adtarget.domain.settings import Settings

_YES = (1, "1")
# Sections of a GPP string.
_NO_SECTION, _EUROPE = -1, 2


def allows_targeting(request: dict[str, Any], place: Place, settings: Settings) -> bool:
    device, regs = request.get("device", {}), request.get("regs", {})
    regs = regs.get("ext", {}) | regs
    signals = device.get("dnt"), device.get("lmt"), regs.get("coppa"), regs.get("gpc")
    # The third character of a US Privacy string, as in "1YYN", is the opt-out of sale.
    opted_out = str(regs.get("us_privacy", ""))[2:3].upper() == "Y"
    if opted_out or any(signal in _YES for signal in signals):
        return False
    return not (_is_under_gdpr(regs, place, settings) or _gpp_may_forbid(regs, settings))


def _is_under_gdpr(regs: dict[str, Any], place: Place, settings: Settings) -> bool:
    if regs.get("gdpr") in (0, "0", *_YES):
        return regs["gdpr"] in _YES
    if settings.gdpr_default == "europe":
        return place.is_in_countries(UNDER_GDPR)
    return settings.gdpr_default == "all"


def _gpp_may_forbid(regs: dict[str, Any], settings: Settings) -> bool:
    sections = regs.get("gpp_sid")
    if not regs.get("gpp") or sections == [_NO_SECTION]:
        return False
    return not settings.gpp_targeting or (isinstance(sections, list) and _EUROPE in sections)
