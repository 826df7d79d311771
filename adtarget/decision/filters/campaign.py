from adtarget.decision import campaign_rules
from adtarget.decision.visit import Visit
from adtarget.domain.ads import Ad


def refusal(ad: Ad, visit: Visit) -> str | None:
    """The ad's campaign does not want this slot, or may not spend more now."""
    if ad.campaign is None:
        return None
    return campaign_rules.targeting_refusal(ad.campaign, visit) or campaign_rules.running_refusal(
        ad.campaign, visit, visit.bid_of(ad)
    )
