"""Housekeeping that spans packages. Background jobs repeat it, and some commands begin with it."""

from adtarget.app.core import Core
from adtarget.domain.campaigns import CPA
from adtarget.domain.times import DAY
from adtarget.storage.tables import layout


class Upkeep:
    def __init__(self, core: Core) -> None:
        self._core = core

    def check_tables(self) -> None:
        """Make sure that the store is usable. The embedded one sets itself up."""
        if self._core.settings.store:
            layout.verify(self._core.store)
        else:
            layout.create_missing(self._core.store)

    def store_journal(self) -> None:
        """Before the ledger is read, so that it has all that this machine has acknowledged."""
        core = self._core
        if not core.journal.is_empty():
            core.follower.catch_up()
            core.link_recorder.drain()
            core.campaign_spend.sync()

    def prune_counts(self) -> None:
        """Remove what the rules for invalid traffic counted over a day ago."""
        for table in (self._core.allowed_clicks, self._core.paces):
            table.prune(self._core.clock.now() - DAY)

    def learn_traffic_shape(self) -> None:
        self._core.pacer.shape = self._core.traffic_history.shape()

    def learn_conversion_rates(self) -> None:
        core = self._core
        paying = [one.id for one in core.catalogue.campaigns.all() if one.pricing == CPA]
        core.conversion_rates.learn({name: core.figures.of_campaign(name) for name in paying})
