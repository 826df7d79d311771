"""The files in `frozen`, and the two ways to open them: as a store, and as an export."""

import json
import tarfile
from datetime import UTC, datetime
from pathlib import Path

from tests.release.reading import read
from tests.release.recorder import recording
from tests.release.writing import write

FROZEN = Path(__file__).parent / "frozen"
ARCHIVE = FROZEN / "installation.tar.xz"
FILLED_AT = datetime(2025, 6, 13, 4, tzinfo=UTC)
OPENED_AT = datetime(2025, 6, 15, 5, tzinfo=UTC)


def load(name):
    return json.loads((FROZEN / f"{name}.json").read_bytes())


def unpack(folder):
    """Gives the home folder, beside which is `export`."""
    with tarfile.open(ARCHIVE) as files:
        files.extractall(folder, filter="data")
    return folder / "home"


def answers_of_store(home, store="", steps=(read, write)):
    with recording(home, store, OPENED_AT) as site:
        for step in steps:
            step(site, load("issued"))
    return site.answers


def answers_of_export(home, store=""):
    (home / "store.sqlite").unlink()
    with recording(home, store, OPENED_AT) as site:
        site.command("restore", "restore export --json")
        # So that every later call is made at the same moment as on the store.
        site.clock.move_to(OPENED_AT)
        read(site, load("issued"))
    return site.answers
