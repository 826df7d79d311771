"""An ad and its fields."""

from collections.abc import Mapping
from datetime import tzinfo
from decimal import Decimal
from functools import partial
from sys import intern
from typing import Any, NamedTuple

from adtarget.domain import times, values
from adtarget.domain.errors import Invalid
from adtarget.domain.fields import Field, parse_field, parse_fields


class Ad(NamedTuple):
    id: str
    industry: str
    money: Decimal
    merchant: str
    title: str | None = None
    text: str | None = None
    url: str | None = None
    image: str | None = None
    width: int | None = None
    height: int | None = None
    tags: tuple[str, ...] = ()
    status: str | None = None
    start: int | None = None
    end: int | None = None
    budget: Decimal | None = None
    daily_budget: Decimal | None = None
    daily_cap: int | None = None
    countries: tuple[str, ...] = ()
    areas: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    domain: str | None = None


def _shared_name(value: object) -> str:
    return intern(values.name(value))


_pixels = values.integer(1, 100_000)

AD_FIELDS = {
    "adId": Field("id", values.name, "The ad's id."),
    "adHy": Field("industry", _shared_name, "The industry. Letter case makes no difference."),
    "adMoney": Field("money", values.money, "What a click earns, with up to six decimals."),
    "comp": Field("merchant", _shared_name, "The merchant."),
    "title": Field("title", values.text, "The headline."),
    "text": Field("text", values.text, "The body."),
    "url": Field("url", values.web_address, "The landing page."),
    "image": Field("image", values.web_address, "The picture's address."),
    "width": Field("width", _pixels, "In pixels.", "integer"),
    "height": Field("height", _pixels, "In pixels.", "integer"),
    "tags": Field("tags", values.names, "Topics, matched against interests.", "array"),
    "status": Field("status", values.one_of("active", "paused"), "`active` or `paused`."),
    "start": Field("start", lambda value: value, "When delivery starts."),
    "end": Field("end", lambda value: value, "When it ends. A bare day is included."),
    "budget": Field("budget", values.money, "The most to bill in all. 0 stops the ad."),
    "dailyBudget": Field("daily_budget", values.money, "The most to bill in a day."),
    "dailyCap": Field(
        "daily_cap", values.integer(0, 1000), "Impressions a visitor a day.", "integer"
    ),
    "countries": Field("countries", values.names, "Only visitors with this `ipCountry`.", "array"),
    "areas": Field("areas", values.names, "Only visitors with this `ipArea`.", "array"),
    "categories": Field("categories", values.names, "IAB categories, for OpenRTB.", "array"),
    "domain": Field("domain", values.name, "The advertiser's domain, for OpenRTB."),
}
REQUIRED_AD_FIELDS = ("adId", "adHy", "adMoney", "comp")


def parse_ad(given: Mapping[str, object], zone: tzinfo) -> Ad:
    parsed = parse_fields(AD_FIELDS, given)
    for name in REQUIRED_AD_FIELDS:
        if AD_FIELDS[name].attribute not in parsed:
            raise Invalid(name, "is required")
    for name, parse in (("start", times.parse_time), ("end", times.parse_end)):
        if name in parsed:
            parsed[name] = parse_field(name, partial(parse, zone=zone), parsed[name])
    ad = Ad(**parsed)
    if ad.start is not None and ad.end is not None and ad.end < ad.start:
        raise Invalid("end", "is before start", given["end"])
    return ad


def ad_fields(ad: Ad) -> dict[str, Any]:
    """The fields that the ad has, as JSON values that `parse_ad` reads back."""
    fields: dict[str, Any] = {}
    for name, value in zip(AD_FIELDS, ad, strict=True):
        if value is None or value == ():
            continue
        if isinstance(value, Decimal):
            fields[name] = format(value, "f")
        elif name in ("start", "end"):
            fields[name] = times.iso(value)  # type: ignore[arg-type]
        else:
            fields[name] = value
    return fields


def by_profit(ad: Ad) -> tuple[Decimal, str]:
    """The sort key that puts the highest `adMoney` first, and then goes by id."""
    return -ad.money, ad.id
