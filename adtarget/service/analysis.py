"""Builds, evaluation and reports."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import orjson

from adtarget.catalogue.spending import Spending
from adtarget.reports.delivery import Delivery
from adtarget.reports.live import live
from adtarget.reports.question import Question, Report
from adtarget.service.core import Core
from adtarget.tables.meta import Meta

if TYPE_CHECKING:
    # The batch engines are imported only when used, which keeps workers small and starts quick.
    from adtarget.batch.workshop import Workshop
    from adtarget.build.builder import Builder


class Analysis:
    def __init__(self, core: Core) -> None:
        self._core = core
        delivery = Delivery(
            core.ledger, core.veil, core.catalogue, core.clock, core.settings.currency
        )
        self.reports: dict[str, Callable[[Question], Report]] = {
            "delivery": delivery.delivery,
            "charges": delivery.charges,
            "audience": self._audience,
            "live": self._live,
            "baskets": self._baskets,
            "adoption": self._adoption,
        }

    def workshop(self) -> "Workshop":
        from adtarget.batch.archive import Archive
        from adtarget.batch.workshop import Workshop

        source = self._core.secrets.hashed(str(self._core.store))
        archive = Archive(
            self._archive_folder, self._core.ledger, self._core.veil, self._core.eraser, source
        )
        return Workshop(archive, self._core.settings)

    def builder(self) -> "Builder":
        from adtarget.build.builder import Builder

        leases = Meta(self._core.store, "lease:")
        return Builder(
            self.workshop(),
            self._core.adverts,
            self._core.users,
            self._core.feedback,
            self._core.shelf,
            self._core.notices,
            leases,
            self._core.settings,
        )

    def evaluate(self, strategies: Sequence[str] = (), most_clicks: int = 50_000) -> Report:
        """The result is also kept in the home folder, for the console."""
        from adtarget.evaluation.evaluate import evaluate

        self._core.decider.random.seed(1)
        decider = replace(
            self._core.decider, spending=Spending(self._core.catalogue, self._core.accounts)
        )
        result = evaluate(self.workshop(), decider, self._core.users, strategies, most_clicks)
        draft = self._core.settings.home / "evaluation.new"
        draft.write_bytes(orjson.dumps(result))
        draft.replace(draft.with_suffix(".json"))
        return result

    def refresh_archive(self) -> None:
        """Carry a purge through to the Parquet copy, where there is one."""
        if self._archive_folder.exists():
            with self.workshop().engine():
                pass

    @property
    def _archive_folder(self) -> Path:
        return (self._core.settings.build_folder or self._core.settings.home / "build") / "archive"

    def _audience(self, question: Question) -> Report:
        from adtarget.reports.audience import audience

        return audience(self.workshop(), self._core.catalogue, self._core.clock, question)

    def _live(self, question: Question) -> Report:
        self._core.live.save()
        return live(self._core.figures, question)

    def _baskets(self, question: Question) -> Report:
        from adtarget.reports.baskets import baskets

        return baskets(self.workshop(), self._core.catalogue, self._core.clock, question)

    def _adoption(self, question: Question) -> Report:
        self._core.holder.refresh()
        return {"rows": self._core.advisor.adoption(question.comp)}
