"""Compares what the clients were told with the ledger, and the ledger with the budgets."""

from collections import Counter
from collections.abc import Collection, Sequence
from decimal import Decimal

from bench.faults.budgets import AD_BUDGETS, COMMISSION
from tests.support.site import Site


def compare(
    site: Site,
    billed: dict[str, bool],
    shown: Collection[str],
    orders: Collection[str] = (),
    closings: Sequence[list[dict]] = (),
) -> dict:
    app = site.app()
    copies, charged, by_ad, by_campaign = Counter(), {}, Counter(), Counter()
    for stored in app.ledger.scan():
        event, amount = stored.event, Decimal(stored.bill.amount or 0)
        names = {"impression": event.user_id, "purchase": event.order_id}
        name = names.get(event.type, event.event_id)
        copies[name] += 1
        charged[name] = bool(amount)
        by_ad[event.ad_id] += amount
        by_campaign[stored.deal and stored.deal.campaign_id] += amount
    campaigns, ads = app.catalogue.campaigns.all(), app.catalogue.ranked()
    numbers = [invoice.number for invoice in app.invoices.find(None, None)]
    return {
        "clicks": len(billed),
        "impressions": len(shown),
        "orders": len(orders),
        "closings": len(closings),
        "adBudgetsSpent": sum(by_ad[ad_id] == budget for ad_id, budget in AD_BUDGETS.items()),
        "campaignBudgetsSpent": Counter(
            one.pricing for one in campaigns if by_campaign[one.id] == one.budget
        ),
        "wrong": {
            "lost": sum(name not in copies for name in (*billed, *shown, *orders)),
            "twice": sum(number > 1 for number in copies.values()),
            "billedOtherwise": sum(charged.get(name) != was for name, was in billed.items()),
            "adOverBudget": sum(by_ad[ad.id] > ad.budget for ad in ads if ad.budget),
            "campaignOverBudget": sum(
                by_campaign[one.id] > one.budget for one in campaigns if one.budget
            ),
            "campaignPaidOtherwise": sum(
                app.campaign_accounts.read(one.id)[0].total != by_campaign[one.id]
                for one in campaigns
            ),
            "commissionsOtherwise": int(by_campaign["club"] != COMMISSION * len(orders)),
            "invoicesDiffer": sum(invoices != closings[0] for invoices in closings),
            "invoiceNumbersHaveGaps": int(numbers != list(range(1, len(numbers) + 1))),
            "checkNotClean": int(not app.checker.check(repair=False).clean),
        },
    }
