"""Compares what the clients were told with the ledger, and the ledger with the budgets."""

from collections import Counter
from collections.abc import Collection
from decimal import Decimal

from bench.faults.budgets import AD_BUDGETS
from tests.support.site import Site


def compare(site: Site, billed: dict[str, bool], shown: Collection[str]) -> dict:
    app = site.app()
    copies, charged, by_ad, by_campaign = Counter(), {}, Counter(), Counter()
    for stored in app.ledger.scan():
        event, amount = stored.event, Decimal(stored.bill.amount or 0)
        name = event.event_id if event.type == "click" else event.user_id
        copies[name] += 1
        charged[name] = bool(amount)
        by_ad[event.ad_id] += amount
        by_campaign[stored.deal.campaign_id] += amount
    campaigns, ads = app.catalogue.campaigns.all(), app.catalogue.ranked()
    return {
        "clicks": len(billed),
        "impressions": len(shown),
        "adBudgetsSpent": sum(by_ad[ad_id] == budget for ad_id, budget in AD_BUDGETS.items()),
        "campaignBudgetsSpent": Counter(
            one.pricing for one in campaigns if by_campaign[one.id] == one.budget
        ),
        "wrong": {
            "lost": sum(name not in copies for name in (*billed, *shown)),
            "twice": sum(number > 1 for number in copies.values()),
            "billedOtherwise": sum(charged.get(name) != was for name, was in billed.items()),
            "adOverBudget": sum(by_ad[ad.id] > ad.budget for ad in ads if ad.budget),
            "campaignOverBudget": sum(by_campaign[one.id] > one.budget for one in campaigns),
            "campaignPaidOtherwise": sum(
                app.campaign_accounts.read(one.id)[0].total != by_campaign[one.id]
                for one in campaigns
            ),
            "checkNotClean": int(not app.checker.check(repair=False).clean),
        },
    }
