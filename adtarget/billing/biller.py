"""Charges each event at most once, and never past a budget.

An event is charged to its campaign's account, to a prepaid merchant's, and last to its ad's. If one
refuses it, those before are refunded. Each step can be repeated, so a retry finishes the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Protocol

from adtarget.billing.books import Book
from adtarget.billing.campaign_spend import TOPIC as CAMPAIGN_SPEND
from adtarget.billing.campaign_spend import CampaignSpend
from adtarget.billing.credit import Credit
from adtarget.billing.spending import Spending
from adtarget.catalogue.index import TOPIC, Catalogue
from adtarget.domain import times
from adtarget.domain.ads import Ad
from adtarget.domain.billing import FREE, Account, Charge, Deal, is_running, unit_cost
from adtarget.domain.campaign_account import CampaignAccount
from adtarget.domain.campaigns import DAILY
from adtarget.domain.errors import Problem
from adtarget.domain.events import CONVERSION, IncomingEvent
from adtarget.domain.stored_event import StoredEvent
from adtarget.storage.tables.feed import ChangeFeed
from adtarget.storage.tables.ledger import Ledger


class ClickRule(Protocol):
    def refusal(self, incoming: IncomingEvent, stored: StoredEvent) -> str | None:
        """Why the event may not be billed. If it may, the rule counts it."""

    def release(self, incoming: IncomingEvent, stored: StoredEvent) -> None:
        """Stop counting a click that this rule allowed, but that was not billed after all."""


@dataclass(frozen=True, slots=True)
class Biller:
    ledger: Ledger
    ads: Book[Account]
    campaigns: Book[CampaignAccount]
    credit: Credit
    rules: Sequence[ClickRule]
    catalogue: Catalogue
    spending: Spending
    campaign_spend: CampaignSpend
    feed: ChangeFeed
    clock: times.Clock

    def bill_all(
        self, batch: Sequence[IncomingEvent], stored: Sequence[StoredEvent]
    ) -> list[StoredEvent]:
        """Impressions are charged together. Clicks go in turn, so that the later is the repeat."""
        pairs = list(zip(batch, stored, strict=True))
        charged = self._charged([one for sent, one in pairs if self._is_due_impression(sent, one)])
        return [
            self.bill(sent, charged[one.key]._replace(new=one.new) if one.key in charged else one)
            for sent, one in pairs
        ]

    def bill(self, incoming: IncomingEvent, stored: StoredEvent) -> StoredEvent:
        if stored.is_billable and not stored.new:
            stored = self.with_earlier_bills(stored)
        if stored.is_billable and not stored.is_decided:
            stored = self._decided(incoming, stored)
        return self._with_refunds(stored)

    def with_earlier_bills(self, stored: StoredEvent) -> StoredEvent:
        """A crash may have left a charge in an account, and not yet on the event."""
        if not (stored.bill.amount or stored.campaign_bill) and self.campaigns.owner_of(stored):
            stored = self.campaigns.settle(stored, lambda account, current: None)[1]
        if not (stored.bill.amount or stored.merchant_bill) and self.credit.applies_to(stored):
            stored = self.credit.book.settle(stored, lambda account, current: None)[1]
        return stored

    def void(self, key: bytes) -> StoredEvent:
        """Take a charge back. Voiding it again changes nothing."""
        stored = self.ledger.get([key]).get(key) if key else None
        if stored is None or not stored.bill.amount:
            raise Problem("there is no such charge; see the ids in: adtarget report charges")
        self.ledger.marks.mark([stored.event.time])
        stored = self._with_refunds(self.ads.void(stored)[1])
        self.feed.publish(TOPIC, [stored.event.ad_id or ""])
        if campaign_id := self.campaigns.owner_of(stored):
            self.feed.publish(CAMPAIGN_SPEND, [campaign_id])
        return stored

    def _is_due_impression(self, incoming: IncomingEvent, stored: StoredEvent) -> bool:
        if not (stored.event.type == "impression" and stored.new and stored.is_billable):
            return False
        ad = self.catalogue.get(stored.event.ad_id or "")
        if ad is None or not self._was_running(ad, stored):
            return False
        return not any(rule.refusal(incoming, stored) for rule in self.rules)

    def _decided(self, incoming: IncomingEvent, stored: StoredEvent) -> StoredEvent:
        ad, key = self.catalogue.get_fresh(stored.event.ad_id or ""), stored.key
        if stored.event.type == CONVERSION:
            return self._charged([stored])[key]  # Its click was judged, and the ad may be gone.
        if ad and stored.is_part_charged:
            # An earlier try passed the rules. A refusal now could cross its late write to the ad's
            # account, and the event would be billed although its campaign was refunded.
            return self._charged([stored])[key]
        if ad is None or not self._was_running(ad, stored):
            return self._refused(stored, "stopped" if ad else "unknown")
        allowing = []
        for rule in self.rules:
            if reason := rule.refusal(incoming, stored):
                stored = self._refused(stored, reason)
                break
            allowing.append(rule)
        else:
            stored = self._charged([stored])[key]
        for rule in allowing if stored.bill.reason not in (None, FREE) else ():
            rule.release(incoming, stored)
        return stored

    def _was_running(self, ad: Ad, stored: StoredEvent) -> bool:
        event = stored.event
        campaign_id = stored.deal and stored.deal.campaign_id
        if campaign_id and event.pushed:
            return True  # It ran when the offer was made, and the offer stands.
        merchant = self.catalogue.merchants.get(ad.merchant)
        return (
            is_running(ad, event.time)
            and (ad.campaign is None or is_running(ad.campaign, event.time))
            and not (merchant and merchant.status == "paused")
        )

    def _refused(self, stored: StoredEvent, reason: str) -> StoredEvent:
        return stored._replace(bill=self.ledger.refuse(stored.key, Charge(reason)))

    def _charged(self, batch: Sequence[StoredEvent]) -> dict[bytes, StoredEvent]:
        held = {stored.key: stored for stored in batch}
        for step in (self._charge_campaigns, self._charge_credit, self._charge_ads):
            if undecided := [stored for stored in held.values() if not stored.is_decided]:
                held |= {stored.key: stored for stored in step(undecided)}
        return held

    def _charge_campaigns(self, batch: Sequence[StoredEvent]) -> list[StoredEvent]:
        deals = {one.key: one.deal for one in batch if one.deal and one.deal.campaign_id}

        def charge(account: CampaignAccount, current: StoredEvent) -> Charge | None:
            event, deal = current.event, deals[current.key]
            campaign = self.catalogue.campaigns.get_fresh(deal.campaign_id or "")
            day, is_impression = self.clock.day(event.time), event.type == "impression"
            amount = deal.cost_of(event.type, account, day)
            is_counted = is_impression and (deal.has_goal or deal.pricing != DAILY)
            if current.is_decided or current.campaign_bill or not (amount or is_counted):
                return None
            if campaign and is_impression and account.has_met_goal(campaign):
                return Charge("goal")
            if campaign and amount and (budget := account.limit_passed(campaign, day, amount)):
                return Charge(budget)
            offered = event.pushed if is_impression else None
            return Charge(
                None, f"{amount:f}", day=day, impressions=int(is_impression), offered=offered
            )

        settled = self.campaigns.settle_all((one for one in batch if one.key in deals), charge)
        for account, stored in settled:
            self.campaign_spend.note_account(deals[stored.key].campaign_id or "", account)
        free = [one.key for _, one in settled if not (one.is_decided or Decimal(_amount(one)))]
        bills = self.ledger.refuse_all(dict.fromkeys(free, Charge(FREE)))
        return [one._replace(bill=bills.get(one.key, one.bill)) for _, one in settled]

    def _charge_credit(self, batch: Sequence[StoredEvent]) -> list[StoredEvent]:
        return self.credit.charged(batch, lambda stored: Decimal(_amount(stored)))

    def _charge_ads(self, batch: Sequence[StoredEvent]) -> list[StoredEvent]:
        ads = self.catalogue.get_all_fresh({stored.event.ad_id or "" for stored in batch})

        def charge(account: Account, current: StoredEvent) -> Charge | None:
            ad, day = ads.get(current.event.ad_id or ""), self.clock.day(current.event.time)
            if current.is_decided:
                return None
            if not (deal := current.deal or (ad and Deal.of(ad))):
                return Charge("unknown")
            amount = _amount(current) if current.deal else deal.price
            if ad and (refusal := account.refusal(ad, day, Decimal(amount))):
                return Charge(refusal)
            return Charge(None, amount, deal.comp, deal.industry, day)

        settled = self.ads.settle_all(batch, charge)
        for account, stored in settled:
            if ad := ads.get(stored.event.ad_id or ""):
                self._announce_if_spent(ad, account, self.clock.day(stored.event.time))
        return [stored for _, stored in settled]

    def _with_refunds(self, stored: StoredEvent) -> StoredEvent:
        if stored.is_owed_to_merchant:
            stored = self.credit.refunded(stored)
        if stored.is_owed_to_campaign:
            account, stored = self.campaigns.void(stored)
            self.campaign_spend.note_account(self.campaigns.owner_of(stored) or "", account)
        return stored

    def _announce_if_spent(self, ad: Ad, account: Account, day: str) -> None:
        known, next_charge = self.spending.account_of(ad.id), unit_cost(ad.pricing, ad.bid)
        if account.refusal(ad, day, next_charge) and not known.refusal(ad, day, next_charge):
            self.feed.publish(TOPIC, [ad.id])
            self.spending.update([ad.id])


def _amount(stored: StoredEvent) -> str:
    """What its deal says that it costs. In a campaign, the campaign's account has decided that."""
    if stored.deal and not stored.deal.campaign_id:
        return stored.deal.price
    return (stored.campaign_bill and stored.campaign_bill.amount) or "0"
