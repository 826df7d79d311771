"""Checks a definition against the rest of the catalogue, before it is stored or deleted.

What would leave the catalogue inconsistent is refused. What can have no effect gets a warning.
"""

from collections.abc import Collection
from typing import Any

from adtarget.catalogue.index import Catalogue
from adtarget.catalogue.names import merchant_spelling
from adtarget.domain.ads import Ad
from adtarget.domain.campaigns import CPC, GUARANTEED, HOUSE, SPONSORSHIP, Campaign
from adtarget.domain.errors import Invalid
from adtarget.domain.merchants import Merchant
from adtarget.domain.placements import Placement
from adtarget.domain.places import warn_unless_country
from adtarget.domain.segments import Segment
from adtarget.domain.warnings import nearest, warn


def checked(definition: Any, catalogue: Catalogue, strategies: Collection[str]) -> Any:
    """The definition as it should be stored."""
    match definition:
        case Campaign():
            return _checked_campaign(definition, catalogue)
        case Placement(strategy=str(name)) if name not in strategies:
            raise Invalid("strategy", f"must be one of {', '.join(strategies)}", name)
        case Segment(id=name, listed=None) if (old := catalogue.segments.get(name)) and old.listed:
            warn(f'the segment "{name}" lost its list of members, since listed was not given')
        case Merchant(id=name):
            _warn_of_merchant(definition, catalogue, name)
    return definition


def check_unused(definition: Any, catalogue: Catalogue) -> None:
    if isinstance(definition, Campaign) and (ads := catalogue.in_campaign(definition.id)):
        reason = f'still has {len(ads):,} ads, such as "{ads[0].id}"; move or delete them first'
        raise Invalid("campaignId", reason, definition.id)
    for campaign in catalogue.campaigns.all() if isinstance(definition, Segment) else ():
        if definition.id in (*campaign.segments, *campaign.excluded_segments):
            raise Invalid("segment", f'is used by the campaign "{campaign.id}"', definition.id)


def warn_of_unused_price(ad: Ad) -> None:
    if not (ad.campaign and ad.own_terms):
        return
    pays_for_clicks = ad.pricing == CPC and ad.priority != HOUSE
    if ad.own_terms[0] and not pays_for_clicks:
        warn(f'adMoney is not used in the campaign "{ad.campaign_id}", whose clicks are free')
    elif pays_for_clicks and ad.own_terms[0] is None and ad.campaign.price is None:
        warn(f'the campaign "{ad.campaign_id}" has no price, so ads with no adMoney earn nothing')


def _checked_campaign(campaign: Campaign, catalogue: Catalogue) -> Campaign:
    campaign = campaign._replace(merchant=merchant_spelling(catalogue, campaign.merchant))
    for ad in catalogue.in_campaign(campaign.id):
        own = ad.own_terms and ad.own_terms[1]
        if own and own.casefold() != campaign.merchant.casefold():
            raise Invalid("comp", f'differs from that of its ad "{ad.id}"', campaign.merchant)
    for country in campaign.countries:
        warn_unless_country(country)
    for name in (*campaign.segments, *campaign.excluded_segments):
        if not catalogue.segments.get_fresh(name):
            hint = nearest(name, (segment.id for segment in catalogue.segments.all()))
            warn(f'there is no segment "{name}" yet, so no one is in it{hint}')
    is_house = campaign.priority == HOUSE
    for applies, message in (
        (
            campaign.share is not None and campaign.priority != SPONSORSHIP,
            "is no sponsorship, so its share is not used",
        ),
        (
            campaign.priority == GUARANTEED and not campaign.is_limited,
            "has no goal, so it takes every slot that it matches",
        ),
        (is_house and campaign.price, "is a house campaign, so its price is not used"),
        (
            not is_house and campaign.pricing != CPC and campaign.price is None,
            "has no price, so it earns nothing",
        ),
    ):
        if applies:
            warn(f'the campaign "{campaign.id}" {message}')
    return campaign


def _warn_of_merchant(merchant: Merchant, catalogue: Catalogue, name: str) -> None:
    if (ads := catalogue.of_merchant(name)) and all(ad.merchant != name for ad in ads):
        warn(f'the ads spell this merchant "{ads[0].merchant}", so this does not apply to them')
