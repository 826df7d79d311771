"""Builds a snapshot and publishes it; and rolls back to an earlier one."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from adtarget.advice.feedback import Feedback
from adtarget.batch.engine import Engine
from adtarget.batch.workshop import Workshop, load_ads
from adtarget.build import advisor, clicks, pairs, people, summaries, training
from adtarget.build.job import Job
from adtarget.build.lease import only_builder
from adtarget.domain import times
from adtarget.domain.ads import Ad
from adtarget.domain.errors import Problem
from adtarget.settings import Settings
from adtarget.snapshots.notices import Notices
from adtarget.snapshots.shelf import Shelf
from adtarget.snapshots.snapshot import SnapshotWriter
from adtarget.tables.adverts import Adverts
from adtarget.tables.meta import Meta
from adtarget.tables.users import Users

log = logging.getLogger(__name__)

Step = Callable[[Job], None]

_FOR_TARGETING: dict[str, Step] = {
    "related ads": pairs.related,
    "neighbours": pairs.chosen_with,
    "baskets": pairs.bought_with,
    "ads": clicks.describe_ads,
    "popularity": clicks.popularity,
    "sequences": clicks.sequences,
    "trails": clicks.learn_trails,
    "ratings": people.ratings_and_likes,
    "attributes": people.attributes,
}


def make_snapshot(
    engine: Engine,
    ads: Sequence[Ad],
    as_of: int | None,
    settings: Settings,
    more_steps: Mapping[str, Step] | None = None,
    users: Users | None = None,
) -> tuple[Path, dict[str, Any]]:
    """Returns the folder, within the engine's scratch folder, and the manifest."""
    created = times.system_time()
    snapshot_id = f"{times.digits(created)[:8]}T{times.digits(created)[8:]}{created % 1000:03}Z"
    load_ads(engine, ads)
    engine.run("events", since=0, until=created + times.DAY if as_of is None else as_of)
    [(events, newest)] = engine.rows("SELECT count(*), max(time) FROM events")
    output = SnapshotWriter(engine.scratch / snapshot_id, [ad.id for ad in ads])
    job = Job(engine, output, ads, as_of or newest or 0, events, settings, None if as_of else users)
    steps = {**_FOR_TARGETING, **(more_steps or {}), "ranker": training.train_ranker}
    for name, step in steps.items():
        started = time.monotonic()
        step(job)
        log.info("%s: %.1f s", name, time.monotonic() - started)
    return output.folder, output.finish(
        id=snapshot_id,
        created=times.iso(created),
        asOf=times.iso(job.until),
        engine=engine.name,
        ads=len(ads),
        merchants=len({ad.merchant for ad in ads}),
        events=events,
    )


@dataclass(frozen=True, slots=True)
class Builder:
    workshop: Workshop
    adverts: Adverts
    users: Users
    feedback: Feedback
    shelf: Shelf
    notices: Notices | None
    leases: Meta
    settings: Settings

    def build(self, as_of: int | None = None) -> dict[str, Any]:
        started = time.monotonic()
        with (
            only_builder(self.settings.home, self.leases) as hold,
            self.workshop.engine() as engine,
        ):
            log.info("copying the ledger: %.1f s", time.monotonic() - started)
            self.feedback.reload()
            advise = partial(advisor.advise, dismissed=self.feedback.dismissed())
            steps: dict[str, Step] = {"advisor": advise, "summaries": summaries.summarise}
            ads = list(self.adverts.scan())
            folder, manifest = make_snapshot(engine, ads, as_of, self.settings, steps, self.users)
            hold()
            self.shelf.publish(manifest["id"], folder)
            self._announce(manifest["id"])
            self.shelf.prune(self.settings.snapshots_kept)
        del manifest["files"], manifest["format"]
        return manifest | {"seconds": round(time.monotonic() - started, 1)}

    def roll_back(self, snapshot_id: str | None = None) -> str:
        """Make the named snapshot current, or else the one before the current one."""
        with only_builder(self.settings.home, self.leases):
            ids, current = self.shelf.ids(), self.shelf.current() or ""
            wanted = snapshot_id or max((other for other in ids if other < current), default="")
            if wanted not in ids:
                raise Problem("there is no such snapshot to go back to; see: adtarget snapshots")
            with TemporaryDirectory(dir=self.settings.home) as trial:
                self.shelf.fetch(wanted, Path(trial))
            self.shelf.point_at(wanted)
            self._announce(wanted)
        return wanted

    def _announce(self, snapshot_id: str) -> None:
        if self.notices:
            self.notices.send(snapshot_id)
