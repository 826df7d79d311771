"""The columns of an ads file, with the words of Shopify, WooCommerce and Google Ads."""

import re

from adtarget.domain.ads import AD_FIELDS
from adtarget.domain.errors import shorten
from adtarget.domain.fields import is_blank
from adtarget.domain.warnings import warn
from adtarget.ingest.records import Options, Record, column_key
from adtarget.ingest.schema import FileSchema

# "Price" and "Vendor" are left out on purpose. A product's price is not a click's, and its maker
# need not be the merchant who pays.
_ALIASES = {
    "adId": ["ID", "Handle", "URL handle", "Product ID", "Item ID", "SKU"],
    "adHy": ["Industry"],
    "adMoney": ["Profit a click", "Profit per click", "Cost per click", "CPC", "Max CPC"],
    "comp": ["Merchant", "Advertiser", "Company"],
    "title": ["Headline", "Headline 1", "Product title", "Product name", "Name"],
    "text": ["Ad text", "Short description", "Description", "Description 1", "Body"],
    "url": ["Landing page", "Landing page URL", "Final URL", "Destination URL", "Link"],
    "image": ["Image URL", "Image link", "Image src", "Product image URL", "Images"],
    "tags": ["Tag"],
    "start": ["Start date", "Start time", "Starts"],
    "end": ["End date", "End time", "Ends"],
    "budget": ["Total budget", "Lifetime budget"],
    "dailyBudget": ["Budget per day", "Budget a day"],
    "countries": ["Country", "Target countries", "Target country"],
    "areas": ["Area", "Regions", "Cities"],
    "published": ["Published on online store"],
    "inStock": ["Availability", "Stock status"],
    "adStatus": ["Ad state", "Post status"],
}
_STATUS_PARTS = ("published", "inStock", "adStatus", "approvalStatus")
_ACTIVE = (
    "active, enabled, approved, eligible, serving, live, publish, published, unlisted, in stock,"
    " preorder, backorder, on backorder, true, yes, 1"
)
_PAUSED = (
    "paused, draft, archived, private, pending, future, trash, unpublished, inactive, disabled,"
    " removed, ended, disapproved, not eligible, under review, campaign paused, campaign removed,"
    " campaign ended, ad group paused, ad group removed, out of stock, sold out, discontinued,"
    " false, no, 0"
)
_STATUSES = {
    column_key(word): status
    for status, words in (("active", _ACTIVE), ("paused", _PAUSED))
    for word in words.split(",")
}
_WOOCOMMERCE_DRAFT = "-1"
_GOOGLE_ADS_EMPTY = "--"
_NEXT_ADDRESS = re.compile(r"[,;|\s](?=https?://)")


def with_plain_values(record: Record, options: Options) -> Record:
    """Rewrites other products' ways to give an empty cell, a status and an image."""
    fields = record.fields
    for name, value in fields.items():
        is_empty = isinstance(value, str) and value.strip() == _GOOGLE_ADS_EMPTY
        if is_empty and name not in ("adId", "title", "text"):
            fields[name] = ""
    if "image" in fields:
        fields["image"] = _first_address(fields["image"])
    parts = {name: fields.pop(name) for name in _STATUS_PARTS if name in fields}
    if parts and "status" in options.constants:
        warn(f"--set status takes the place of the columns for {', '.join(parts)}")
        parts = {}
    _settle_status(fields, parts)
    return record


def _settle_status(fields: dict[str, object], parts: dict[str, object]) -> None:
    """An ad is paused if any of its columns says that it is not for sale."""
    statuses = []
    if not is_blank(fields.get("status")):
        if (status := _status(fields["status"])) is None:
            return  # Left as it is, so that the row is rejected.
        statuses.append(status)
    for name, value in parts.items():
        if status := _status(value):
            statuses.append(status)
        elif not is_blank(value):
            warn(f"a value for {name} that is not a known status was not read")
    if statuses:
        fields["status"] = "paused" if "paused" in statuses else "active"


def _status(value: object) -> str | None:
    # Google Ads adds a detail, as in "Eligible (limited)".
    word = shorten(value).partition("(")[0].strip()
    return "paused" if word == _WOOCOMMERCE_DRAFT else _STATUSES.get(column_key(word))


def _first_address(cell: object) -> object:
    if isinstance(cell, list) and cell:
        return cell[0]
    if isinstance(cell, str) and (found := _NEXT_ADDRESS.search(cell.strip())):
        return cell.strip()[: found.start()].rstrip(",;| \t\r\n")
    return cell


ADS = FileSchema(
    list(AD_FIELDS),
    [["adId"]],
    parts=_STATUS_PARTS,
    combine=with_plain_values,
    aliases=_ALIASES,
    dispensable={name: AD_FIELDS[name].parse for name in ("title", "text", "url", "image", "tags")},
    times=("start", "end"),
    numbers=("dailyCap", "width", "height"),
    money=("adMoney", "budget", "dailyBudget"),
    key="adId",
)
