"""The fields of an ad that a push returns. Budgets and targeting rules are left out."""

from typing import Any

from adtarget.domain.ads import AD_FIELDS, Ad

CREATIVE_FIELDS = (
    *("adId", "adHy", "adMoney", "comp"),
    *("title", "text", "url", "image", "width", "height", "custom"),
)
_ATTRIBUTES = [(name, AD_FIELDS[name].attribute) for name in CREATIVE_FIELDS if name != "custom"]


def creative(ad: Ad) -> dict[str, Any]:
    fields = {name: value for name, attr in _ATTRIBUTES if (value := getattr(ad, attr)) is not None}
    fields["adMoney"] = format(ad.money, "f")
    if ad.custom:
        fields["custom"] = dict(ad.custom)
    return fields
