"""Tells a desktop, a phone and a tablet apart by their user agents."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from adtarget.domain import limits

if TYPE_CHECKING:
    from ua_parser import Parser

DEVICES = DESKTOP, PHONE, TABLET = "desktop", "phone", "tablet"

# ua-parser names the operating system, and has no notion of a kind of device.
_DESKTOP_SYSTEMS = {"Windows", "Mac OS X", "Chrome OS", "Linux"}
_TELEVISION_OR_CONSOLE = re.compile(r"TV\b|BRAVIA|CrKey|\bAFT[A-Z]|Web0S|Xbox|PlayStation|Nintendo")
_TABLET = re.compile(r"iPad|Tablet(?! PC)|Kindle|Silk/")


def device_of(user_agent: str) -> str | None:
    """None for anything else, such as a television or an HTTP library."""
    return _device_of(user_agent[: limits.USER_AGENT_CHARACTERS])


@lru_cache(10_000)
def _device_of(user_agent: str) -> str | None:
    if _TELEVISION_OR_CONSOLE.search(user_agent):
        return None
    if _TABLET.search(user_agent):
        return TABLET
    if "Mobi" in user_agent:
        return PHONE
    found = _parser().parse_os(user_agent)
    system = found.family if found else None
    if system == "Android":
        # Browsers leave out "Mobile" on a tablet. Apps never say it, and most are on phones.
        return TABLET if user_agent.startswith("Mozilla/") else PHONE
    if system == "iOS":
        return PHONE
    return DESKTOP if system in _DESKTOP_SYSTEMS or "X11" in user_agent else None


@cache
def _parser() -> "Parser":
    from ua_parser import BasicResolver, Parser, load_lazy_builtins

    # Lazy patterns are compiled when first tried, so those for browsers and models never are.
    return Parser(BasicResolver(load_lazy_builtins()))
