"""The part of an ad that is shown, kept ready to send."""

from typing import Any

from adtarget.domain.ads import Ad, ad_fields

CREATIVE_FIELDS = (
    *("adId", "adHy", "adMoney", "comp"),
    *("title", "text", "url", "image", "width", "height"),
)
_KEPT = 20_000

_ready: dict[str, tuple[Ad, dict[str, Any]]] = {}


def creative(ad: Ad) -> dict[str, Any]:
    """Shared between requests, so never to be changed."""
    held = _ready.get(ad.id)
    if held is None or held[0] is not ad:
        if len(_ready) >= _KEPT:
            _ready.clear()
        fields = ad_fields(ad)
        held = _ready[ad.id] = (
            ad,
            {name: fields[name] for name in CREATIVE_FIELDS if name in fields},
        )
    return held[1]
