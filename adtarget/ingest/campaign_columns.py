"""The columns of a campaigns file. Those that ads have too go by the same names."""

import re
from decimal import Decimal

from adtarget.domain.campaigns import CAMPAIGN
from adtarget.ingest.ad_columns import ADS, with_plain_values
from adtarget.ingest.records import Options, Record
from adtarget.ingest.schema import FileSchema

_FIELDS = [name for name in CAMPAIGN.fields if name != "created"]
# "CPC" and "CPM" are left out on purpose: such a column gives a price, but not the `pricing`.
_ALIASES = {name: others for name, others in ADS.aliases.items() if name in _FIELDS} | {
    "campaignId": ["ID", "Campaign"],
    "name": ["Campaign name", "Campaign"],
    "status": ["Campaign status", "Campaign state"],
    "pricing": ["Pricing model", "Cost type", "Rate type"],
    "price": ["Rate", "Bid"],
    "share": ["Share of voice"],
    "goal": ["Impression goal", "Impressions goal", "Booked impressions"],
    "monthlyBudget": ["Budget per month", "Budget a month"],
    "cap": ["Frequency cap"],
    "placements": ["Placement", "Ad units", "Ad unit"],
    "devices": ["Device", "Device category"],
    "hours": ["Ad schedule", "Dayparts", "Dayparting"],
    "keyValues": ["Key value", "Custom targeting"],
    "segments": ["Segment", "Audiences", "Audience"],
    "excludedSegments": ["Excluded segment", "Excluded audiences", "Excluded audience"],
}
_PERCENTAGE = re.compile(r"\s*(\d{1,3}(?:[.,]\d{1,6})?)\s?%\s*")


def _combine(record: Record, options: Options) -> Record:
    share = record.fields.get("share")
    if isinstance(share, str) and (found := _PERCENTAGE.fullmatch(share)):
        record.fields["share"] = float(Decimal(found[1].replace(",", ".")) / 100)
    return with_plain_values(record, options)


CAMPAIGNS = FileSchema(
    _FIELDS,
    [["campaignId"]],
    combine=_combine,
    aliases=_ALIASES,
    times=("start", "end"),
    numbers=("share", "goal"),
    money=("price", "budget", "monthlyBudget", "dailyBudget"),
    key="campaignId",
    objects=("cap", "keyValues"),
)
