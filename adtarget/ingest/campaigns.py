"""Imports campaigns. What the file leaves out is unchanged, and an empty cell clears its field."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress

from adtarget.catalogue.definition_editor import DefinitionEditor
from adtarget.catalogue.names import MerchantSpellings
from adtarget.domain import values
from adtarget.domain.campaigns import CAMPAIGN, Campaign
from adtarget.domain.errors import Invalid
from adtarget.domain.fields import is_blank, parse_field
from adtarget.ingest.campaign_columns import CAMPAIGNS
from adtarget.storage.sync.follower import wait_for_workers

Fields = Mapping[str, object]


class CampaignLoader:
    schema = CAMPAIGNS

    def __init__(self, editor: DefinitionEditor[Campaign], dry_run: bool = False) -> None:
        """The editor's catalogue must have its ads, against which each campaign is checked."""
        self._editor = editor
        self._table = editor.definitions.table
        self._dry_run = dry_run
        self._free_places = CAMPAIGN.most - len(editor.definitions)
        merchants = [campaign.merchant for campaign in editor.definitions.all()]
        self._merchants = MerchantSpellings(merchants + editor.catalogue.names("merchant"))

    def parse(self, fields: Fields) -> tuple[str, Fields]:
        if is_blank(fields.get("campaignId")):
            raise Invalid("campaignId", "is required")
        return parse_field("campaignId", values.name, fields["campaignId"]), fields

    def store(self, items: Sequence[tuple[str, Fields]]) -> list[bool | Invalid]:
        stored: dict[str, Fields] = {}
        stored.update(self._table.stored_fields({campaign_id for campaign_id, _ in items}))
        changed: dict[str, Campaign] = {}
        given_fields: dict[str, set[str]] = defaultdict(set)
        outcomes: list[bool | Invalid] = []
        for campaign_id, fields in items:
            try:
                campaign = self._merge(stored.get(campaign_id), fields)
            except Invalid as error:
                outcomes.append(error)
                continue
            outcomes.append(campaign is not None)
            if campaign:
                changed[campaign_id], stored[campaign_id] = campaign, CAMPAIGN.fields_of(campaign)
                given_fields[campaign_id].update(fields)
        if not self._dry_run:
            self._table.put(changed.values(), only=given_fields)
        return outcomes

    def finish(self) -> None:
        # Also when nothing changed, since this may be the retry of a load that was killed.
        if not self._dry_run:
            feed = self._editor.feed
            wait_for_workers(feed, feed.publish(self._editor.definitions.topic))

    def _merge(self, stored: Fields | None, fields: Fields) -> Campaign | None:
        """The campaign with the fields merged in, or None if they change nothing."""
        campaign = self._editor.prepare({**(stored or {}), **fields}, stored)
        campaign = campaign._replace(merchant=self._merchants.of(campaign.merchant))
        if stored is None:
            if self._free_places <= 0:
                raise self._editor.no_room()
            self._free_places -= 1
            return campaign
        with suppress(Invalid):
            before = self._table.parse(stored)._replace(created=campaign.created)
            if CAMPAIGN.fields_of(before) == CAMPAIGN.fields_of(campaign):
                return None
        return campaign
