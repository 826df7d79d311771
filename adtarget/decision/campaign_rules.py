"""The rules that a campaign must pass, for any of its ads to be shown. Each names itself."""

from decimal import Decimal

from adtarget.billing.pacer import Offering
from adtarget.decision.visit import Visit
from adtarget.domain import times
from adtarget.domain.billing import schedule_refusal
from adtarget.domain.campaigns import Campaign
from adtarget.domain.hours import open_minutes


def targeting_refusal(campaign: Campaign, visit: Visit) -> str | None:
    """The rules that depend on the slot and the visitor."""
    request = visit.request
    if campaign.placements and request.placement not in campaign.placements:
        return "placements"
    if campaign.devices and request.device not in campaign.devices:
        return "devices"
    for key, wanted in (campaign.key_values or {}).items():
        if not any((key.casefold(), value.casefold()) in request.key_values for value in wanted):
            return "keyValues"
    if campaign.keywords and not any(visit.query.matching(campaign.keywords)):
        return "keywords"
    if campaign.negative_keywords and any(visit.query.matching(campaign.negative_keywords)):
        return "negativeKeywords"
    if campaign.countries and not visit.place.is_in_countries(campaign.countries):
        return "countries"
    if campaign.areas and not visit.place.is_in_areas(campaign.areas):
        return "areas"
    if visit.degraded and (campaign.is_limited or campaign.cap or campaign.excluded_segments):
        return "degraded"
    if campaign.segments and not any(map(visit.segments.has, campaign.segments)):
        return "segments"
    if any(map(visit.segments.has, campaign.excluded_segments)):
        return "excludedSegments"
    return _cap_refusal(campaign, visit)


def running_refusal(campaign: Campaign, visit: Visit, price: Decimal) -> str | None:
    """The rules that depend on the time and the spend, and are the same for every visitor."""
    if rule := schedule_refusal(campaign, visit.now):
        return rule
    if campaign.hours and not open_minutes(campaign.hours)[visit.week_minute]:
        return "hours"
    offering = Offering(price, visit.click_rate, visit.page.campaigns.get(campaign.id, 0))
    answers, asked = visit.page.pacing, (campaign.id, offering)
    if asked not in answers:
        answers[asked] = visit.pacer.refusal(campaign, offering, visit.now, visit.day)
    return answers[asked]


def _cap_refusal(campaign: Campaign, visit: Visit) -> str | None:
    """A visitor who is anonymous cannot be counted, so sees no campaign with a cap."""
    if campaign.cap is None:
        return None
    since = visit.now - campaign.cap.hours * times.HOUR
    seen = visit.own_row.capped_since(campaign.id, since) if visit.own_row else 0
    seen += visit.page.campaigns[campaign.id]
    return "cap" if not visit.is_known or seen >= campaign.cap.impressions else None
