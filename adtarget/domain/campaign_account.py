"""A campaign's account, which all its ads share."""

from decimal import Decimal
from typing import Self

from msgspec import field

from adtarget.domain import times
from adtarget.domain.billing import ZERO, Account, Charge
from adtarget.domain.campaigns import Campaign

_SECONDS_KEPT = 40


class CampaignAccount(Account):
    impressions: int = 0
    """Counted only under a goal, or a pricing by the thousand."""
    shown: dict[str, int] = field(default_factory=dict)
    """Its latest impressions, by the second of their offers, which are no longer outstanding."""

    def in_month(self, day: str) -> Decimal:
        return sum((spent for d, spent in self.days.items() if d[:7] == day[:7]), ZERO)

    def limit_passed(self, campaign: Campaign, day: str, amount: Decimal) -> str | None:
        """The budget that a charge of that amount on that day would pass."""
        monthly = campaign.monthly_budget
        if monthly is not None and (not monthly or self.in_month(day) + amount > monthly):
            return self.refusal(campaign, day, amount) or "monthlyBudget"
        return self.refusal(campaign, day, amount)

    def has_met_goal(self, campaign: Campaign) -> bool:
        return campaign.goal is not None and self.impressions >= campaign.goal

    def after(self, charge: Charge) -> Self:
        changed = super().after(charge)
        if charge.reason == "void":
            return changed.replace(impressions=self.impressions - charge.impressions)
        shown = self.shown
        if charge.offered:
            second = str(charge.offered // times.SECOND)
            shown = dict(
                sorted((shown | {second: shown.get(second, 0) + 1}).items())[-_SECONDS_KEPT:]
            )
        return changed.replace(impressions=self.impressions + charge.impressions, shown=shown)
