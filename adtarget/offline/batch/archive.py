"""The ledger as Parquet, with a folder for each day in UTC. Only changed days are copied."""

import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import orjson
from filelock import FileLock

from adtarget.domain import times
from adtarget.offline.batch.copying import Range, write_events
from adtarget.storage.tables.ledger import SHARDS, Ledger
from adtarget.visitors.eraser import Eraser
from adtarget.visitors.erasure_filter import ErasureFilter

# A day is marked before it is written to, at most once a minute, and a write can land late.
_SETTLING = 5 * times.MINUTE

Copier = Callable[[Sequence[Range]], None]


@dataclass(frozen=True, slots=True)
class Archive:
    folder: Path
    ledger: Ledger
    erasures: ErasureFilter
    eraser: Eraser
    source: str
    """Names the store, so that the copy of another is never taken for its own."""

    def update(self, copy: Copier, parts: int, view: Path, purge: bool) -> None:
        """Bring the copy up to date, and link its files into `view`.

        A query reads the view, which stays as it is whoever updates the archive next.
        """
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder.with_suffix(".lock")):
            state_file = self.folder / "state.json"
            state = orjson.loads(state_file.read_bytes()) if state_file.exists() else {}
            copied = state.get("days", {}) if state.get("source") == self.source else {}
            erasures = sha256(repr(sorted(self.erasures.markers.items())).encode()).hexdigest()
            is_news = erasures != state.get("erasures")
            if purge:
                self.eraser.purge(everything=is_news)
            elif is_news or self.erasures.horizon:
                # Every day is copied again through the veil, and the purge is still to come.
                copied, erasures = {}, "" if self.erasures.markers else erasures

            started, changed = times.system_time(), self.ledger.days()
            stale = [
                day
                for day, marked in changed.items()
                if marked + _SETTLING > copied.get(str(day), 0) or not self._of(day).is_dir()
            ]
            self._replace(stale, copy, parts)
            for folder in set(self.folder.glob("[0-9]*")) - set(map(self._of, changed)):
                shutil.rmtree(folder)

            days = copied | {str(day): started for day in stale}
            draft = state_file.with_suffix(".new")
            draft.write_bytes(
                orjson.dumps({"source": self.source, "erasures": erasures, "days": days})
            )
            draft.replace(state_file)

            write_events(view / "none.parquet", [])
            for path in self.folder.glob("[0-9]*/*.parquet"):
                os.link(path, view / f"{path.parent.name}-{path.name}")

    def _replace(self, days: Sequence[int], copy: Copier, parts: int) -> None:
        drafts = self.folder / "drafts"
        shutil.rmtree(drafts, ignore_errors=True)
        copy(
            [
                Range(day, SHARDS[part::parts], drafts / str(day) / f"{part}.parquet")
                for day in days
                for part in range(parts)
            ]
        )
        for day in days:
            if self._of(day).exists():
                self._of(day).rename(drafts / f"old-{day}")
            (drafts / str(day)).rename(self._of(day))
        shutil.rmtree(drafts, ignore_errors=True)

    def _of(self, day: int) -> Path:
        return self.folder / times.iso(day * times.DAY)[:10]
