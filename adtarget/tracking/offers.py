"""Turns each chosen ad into an offer, which fixes who pays and how much."""

import secrets
from dataclasses import dataclass

from adtarget.billing.campaign_spend import CampaignSpend
from adtarget.decision.strategies.base import Candidate
from adtarget.decision.visit import Visit
from adtarget.domain import limits
from adtarget.domain.billing import Deal
from adtarget.domain.placements import UNDECLARED
from adtarget.tracking.links import Offer


@dataclass(frozen=True, slots=True)
class OfferMaker:
    spend: CampaignSpend

    def offer(
        self, visit: Visit, chosen: Candidate, position: int = 0, test: bool = False
    ) -> Offer:
        request, campaign = visit.request, chosen.ad.campaign
        if campaign and campaign.is_limited and not test:
            self.spend.note_offer(campaign.id, visit.now)
        is_declared = visit.placement is not UNDECLARED or bool(campaign and campaign.placements)
        keyword = visit.keyword_of(chosen.ad)
        deal = Deal.of(chosen.ad, visit.bid_of(chosen.ad) if chosen.price is None else chosen.price)
        deal = deal.replace(position=request.offset + position, keyword=keyword and keyword.text)
        offer = Offer(
            secrets.token_hex(12),
            visit.now,
            chosen.ad.id,
            consent=request.consent,
            placement=request.placement,
            strategy=chosen.reason,
            arm=visit.arm,
            test=test,
            deal=deal.replace(undeclared=request.from_tag and not is_declared),
            in_app=request.in_app,
            from_tag=request.from_tag,
        )
        if not request.consent:
            return offer
        # Long text is left out or cut, since the link has to fit in a request line.
        query_fits = len((request.words or "").encode()) <= limits.ID_BYTES
        return offer.replace(
            ip=request.ip,
            user_id=request.user_id,
            query=request.words if query_fits else None,
            page=cut_url(request.page),
        )


def cut_url(url: str | None) -> str | None:
    return url and url.encode()[: limits.PAGE_URL_BYTES].decode(errors="ignore")
