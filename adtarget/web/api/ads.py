"""/v1/ads: the catalogue."""

from collections.abc import Sequence
from typing import Any

from flask import Response
from marshmallow import Schema, fields
from werkzeug.exceptions import NotFound

from adtarget.catalogue import names
from adtarget.domain import limits, values
from adtarget.domain.ads import AD_FIELDS, Ad, ad_fields
from adtarget.domain.errors import Invalid
from adtarget.domain.fields import parse_field
from adtarget.storage.stores.base import StoreUnavailable
from adtarget.web.context import app, json_response
from adtarget.web.openapi import Routes
from adtarget.web.schemas import Answer, Parsed, Query, listed, schema_of

routes = Routes("ads", __name__, description="The catalogue.")

AdSchema = schema_of("Ad", AD_FIELDS, required=["adHy"])
AdChanges = schema_of("AdChanges", AD_FIELDS)


class SavedAd(AdSchema, Answer):  # type: ignore[misc, valid-type]
    pass


class AdsQuery(Schema):
    industries = listed("Only these industries.", "adHy")
    status = Parsed(AD_FIELDS["status"].parse, "Only `active` or only `paused` ads.")
    campaign = Parsed(values.name, "Only this campaign.", data_key="campaignId")
    merchant = Parsed(values.name, "Only this merchant.", data_key="comp")
    words = Parsed(values.text, "Ads with any of these words, most relevant first.", data_key="q")
    limit = Parsed(values.integer(1, limits.PAGE_ADS), "100 by default.", "integer")
    offset = Parsed(values.integer(0, limits.CATALOGUE_ADS), "How many ads to skip.", "integer")


class AdPage(Answer):
    ads = fields.List(fields.Nested(AdSchema), required=True)
    total = fields.Integer(required=True, metadata={"description": "Matches on all pages."})


class TextQuery(Schema):
    q = Parsed(values.text, "The new ad's title and text.")


_MAX_SEARCH_RESULTS = 5000
_query = Query(AdsQuery, lenient=["status"])
_text_query = Query(TextQuery)


@routes.get("/v1/ads")
@routes.query(_query)
@routes.alt_response(200, schema=AdPage, success=True)
def list_ads() -> Response:
    """List ads, highest adMoney first"""
    query = _query.load()
    first, limit = query.pop("offset", 0), query.pop("limit", 100)
    if not app.follower.loaded:
        raise StoreUnavailable("the catalogue is not loaded yet")
    found = find_ads(
        names.listed_industries(app.catalogue, query.get("industries", ())),
        _merchant(query.get("merchant")),
        query.get("words"),
    )
    if campaign_id := query.get("campaign"):
        found = [ad for ad in found if ad.campaign_id == campaign_id]
    if status := query.get("status"):
        found = [ad for ad in found if (ad.status or "active") == status]
    page = [_shown(ad) for ad in found[first : first + limit]]
    return json_response({"ads": page, "total": len(found)})


@routes.get("/v1/ads/<id:adId>")
@routes.alt_response(200, schema=SavedAd, success=True)
def get_ad(adId: str) -> Response:
    """Read an ad"""
    ad_id = _ad_id(adId)
    return _ad_response(app.adverts.get([ad_id]).get(ad_id), ad_id)


@routes.put("/v1/ads/<id:adId>")
@routes.arguments(AdSchema, example={"adHy": "Furniture", "adMoney": "11.11", "comp": "Taobao"})
@routes.alt_response(200, schema=SavedAd, success=True, description="Replaced.")
@routes.alt_response(201, schema=SavedAd, success=True)
def put_ad(given: dict[str, Any], adId: str) -> Response:
    """Create or replace an ad"""
    ad, new = app.editor.replace(_ad_id(adId, given), given)
    return json_response(_shown(ad), 201 if new else 200)


@routes.patch("/v1/ads/<id:adId>")
@routes.arguments(AdChanges, example={"status": "paused"})
@routes.alt_response(200, schema=SavedAd, success=True)
def patch_ad(given: dict[str, Any], adId: str) -> Response:
    """Change some of an ad's fields

    Fields that you leave out are unchanged, and `null` clears a field.
    """
    ad_id = _ad_id(adId, given)
    return _ad_response(app.editor.merge(ad_id, given), ad_id)


@routes.delete("/v1/ads/<id:adId>")
@routes.alt_response(204, success=True)
def delete_ad(adId: str) -> Response:
    """Delete an ad

    Its events and its past spend are kept.
    """
    if not app.editor.delete(_ad_id(adId)):
        raise no_such_ad(adId)
    return Response(status=204)


@routes.get("/v1/industries")
@routes.query(_text_query)
@routes.alt_response(200, success=True)
def suggest_industries() -> Response:
    """Suggest an industry for a new ad, from its text"""
    words = _text_query.load().get("q", "")
    app.search.warn_unless_searchable(words)
    scores = app.search.industries(words)
    return json_response({"industries": [{"adHy": name, "score": score} for name, score in scores]})


def find_ads(
    industries: Sequence[str] = (), merchant: str | None = None, words: str | None = None
) -> Sequence[Ad]:
    ads = app.catalogue.of_merchant(merchant) if merchant else app.catalogue.ranked()
    if words:
        app.search.warn_unless_searchable(words)
        ads = [ad for ad, _ in app.search.find(words, _MAX_SEARCH_RESULTS)]
    elif industries:
        ads = list(app.catalogue.in_industries(industries))
    if words and (wanted := set(map(str.casefold, industries))):
        ads = [ad for ad in ads if ad.industry.casefold() in wanted]
    return [ad for ad in ads if ad.merchant == merchant] if merchant else ads


def no_such_ad(ad_id: str) -> NotFound:
    return NotFound(f'there is no ad "{ad_id}"')


def _merchant(given: str | None) -> str | None:
    if merchant := given and names.merchant_spelling(app.catalogue, given):
        names.warn_unless_merchant(app.catalogue, merchant)
    return merchant


def _ad_id(in_path: str, body: dict[str, Any] | None = None) -> str:
    ad_id: str = parse_field("adId", values.name, in_path)
    if body and body.get("adId") not in (None, ad_id):
        raise Invalid("adId", "differs from the id in the path", body["adId"])
    return ad_id


def _shown(ad: Ad) -> dict[str, Any]:
    """An ad that takes its merchant from its campaign names it all the same."""
    return ad_fields(ad) | {"comp": ad.merchant}


def _ad_response(ad: Ad | None, ad_id: str) -> Response:
    if ad is None:
        raise no_such_ad(ad_id)
    return json_response(_shown(ad))
