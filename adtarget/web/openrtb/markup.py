"""Checks whether an ad fits a banner or native slot, and builds the bid's markup (`adm`)."""

import re
from typing import Any
from urllib.parse import urlsplit

import orjson

from adtarget.domain.ads import Ad
from adtarget.web.public import drawing

# Codes from the OpenRTB and Native specifications.
_TEXT_AD, _IMAGE_AD, _SCRIPT_AD, _FRAME_AD = 1, 2, 3, 4  # Banner types, which `btype` blocks
_TEXT_ONLY = 12  # A creative attribute, which `battr` blocks
_SPONSOR, _DESCRIPTION, _DISPLAY_URL = 1, 2, 11  # Data asset types
_IMPRESSION = _BY_PIXEL = 1  # An event tracker's event and method

_PLAIN_SOURCE = re.compile(r"""(src\s*=|url\()[\s"']*http:""", re.IGNORECASE)


def domain_of(ad: Ad) -> str | None:
    host = ad.domain or urlsplit(ad.url or "").hostname
    return host and host.lower().removeprefix("www.")


def is_secure(ad: Ad) -> bool:
    """Whether all that it is known to load comes over https."""
    has_plain_image = ad.image and not ad.image.lower().startswith("https:")
    return not (has_plain_image or _PLAIN_SOURCE.search(ad.html or ""))


def banner_size(ad: Ad, banner: dict[str, Any]) -> tuple[int, int] | None:
    """The first of the slot's sizes that the ad fits, or None. An ad with no size fits any."""
    types = {_SCRIPT_AD, _FRAME_AD} if ad.html else {_IMAGE_AD if ad.image else _TEXT_AD}
    if types.intersection(banner.get("btype", ())):
        return None
    if not (ad.image or ad.html) and _TEXT_ONLY in banner.get("battr", ()):
        return None
    sizes = [
        (s["w"], s["h"]) for s in (banner, *banner.get("format", ())) if s.get("w") and s.get("h")
    ]
    fitting = (s for s in sizes if ad.width in (None, s[0]) and ad.height in (None, s[1]))
    return next(fitting, None) if sizes else (ad.width or 300, ad.height or 250)


def banner(ad: Ad, size: tuple[int, int], links: dict[str, str]) -> dict[str, Any]:
    return {"mtype": 1, "w": size[0], "h": size[1], "adm": drawing.markup(ad, links, size)}


def native_assets(ad: Ad, request: dict[str, Any]) -> list[dict[str, Any]]:
    """The requested assets that the ad can supply. Empty if it lacks a required one."""
    assets = []
    for asked in request["assets"]:
        if asset := _asset(ad, asked):
            assets.append({"id": asked["id"], **asset})
        elif asked.get("required") == 1:
            return []
    return assets


def native(ad: Ad, request: dict[str, Any], links: dict[str, str]) -> dict[str, Any]:
    answer = {
        "ver": "1.2",
        "assets": native_assets(ad, request),
        "link": {"url": links["clickUrl"]},
    }
    if any(
        tracker.get("event") == _IMPRESSION and _BY_PIXEL in tracker.get("methods", ())
        for tracker in request.get("eventtrackers", ())
    ):
        pixel = {"event": _IMPRESSION, "method": _BY_PIXEL, "url": links["impressionUrl"]}
        answer["eventtrackers"] = [pixel]
    else:
        answer["imptrackers"] = [links["impressionUrl"]]
    return {"mtype": 4, "adm": orjson.dumps(answer).decode()}


def _asset(ad: Ad, asked: dict[str, Any]) -> dict[str, Any] | None:
    if "title" in asked and ad.title:
        return {"title": {"text": _truncate(ad.title, asked["title"])}}
    if "data" in asked:
        texts = {_SPONSOR: ad.merchant, _DESCRIPTION: ad.text, _DISPLAY_URL: domain_of(ad)}
        if text := texts.get(asked["data"].get("type")):
            return {"data": {"value": _truncate(text, asked["data"])}}
    if "img" in asked and ad.image:
        sides = {side: length for side, length in (("w", ad.width), ("h", ad.height)) if length}
        if all(_side_fits(length, asked["img"], side) for side, length in sides.items()):
            return {"img": {"url": ad.image, **sides}}
    return None


def _side_fits(length: int, image: dict[str, Any], side: str) -> bool:
    """The side must reach `wmin` or `hmin` if that is given, and otherwise equal `w` or `h`."""
    minimum, exact = image.get(f"{side}min"), image.get(side)
    return bool(length >= minimum if minimum else exact in (None, 0, length))


def _truncate(text: str, asked: dict[str, Any]) -> str:
    limit = asked.get("len", 0)
    return text[: limit - 1] + "…" if 0 < limit < len(text) else text
