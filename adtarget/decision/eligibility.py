"""The rules that an ad must pass, whichever strategy proposed it."""

from adtarget.billing.spending import Spending
from adtarget.decision.visit import Visit
from adtarget.domain import times
from adtarget.domain.ads import Ad
from adtarget.domain.billing import schedule_refusal
from adtarget.domain.places import Place


class Eligibility:
    """For one visit. The day and the place are worked out only if an ad needs them."""

    __slots__ = ("_clock", "_day", "_industry", "_place", "_spending", "_visit")

    def __init__(self, visit: Visit, spending: Spending, clock: times.Clock) -> None:
        self._visit = visit
        self._spending = spending
        self._clock = clock
        self._industry = (visit.industry or "").casefold()
        self._day: str | None = None
        self._place: Place | None = None

    def refusal(self, ad: Ad) -> str | None:
        """The first rule that the ad fails, named after its field or parameter."""
        request = self._visit.request
        if ad.id in request.excluded:
            return "exclude"
        if self._industry and ad.industry.casefold() != self._industry:
            return "adHy"
        if request.size and (
            (ad.width or 0) > request.size[0] or (ad.height or 0) > request.size[1]
        ):
            return "size"
        rule = schedule_refusal(ad, self._visit.now)
        if not rule and (ad.countries or ad.areas):
            rule = self._by_place(ad)
        if not rule and (ad.budget, ad.daily_budget, ad.daily_cap) != (None, None, None):
            rule = self._by_limits(ad)
        return rule or (request.slot_rule(ad) if request.slot_rule else None)

    def _by_place(self, ad: Ad) -> str | None:
        place = self._place = self._place or self._visit.place()
        if ad.countries and not place.is_in_countries(ad.countries):
            return "countries"
        return "areas" if ad.areas and not place.is_in_areas(ad.areas) else None

    def _by_limits(self, ad: Ad) -> str | None:
        visit = self._visit
        if visit.degraded:
            return "degraded"
        day = self._day = self._day or self._clock.day(visit.now)
        if ad.daily_cap is not None and (
            not visit.is_known or visit.impressions(ad, day) >= ad.daily_cap
        ):
            return "dailyCap"
        return self._spending.refusal(ad, day)
