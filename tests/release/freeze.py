"""Writes `frozen` with the release's own code: python -m tests.release.freeze

The installation is made only if its archive is absent, since its keys and links are random.
The answers are always recorded anew.
"""

import json
import shutil
import sqlite3
import sys
import tarfile
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.release import source

_WIDTH = 200


def freeze(scratch):
    release = source.extract(scratch / "release")
    # Before anything imports adtarget, so that it is the release's.
    sys.path.insert(0, str(release))
    import adtarget
    from tests.release import fixtures

    assert Path(adtarget.__file__).is_relative_to(release)
    if not fixtures.ARCHIVE.exists():
        _make_installation(scratch / "made")
    answers = fixtures.answers_of_store(fixtures.unpack(scratch / "store"))
    restored = fixtures.answers_of_export(fixtures.unpack(scratch / "export"))
    _save("answers", answers)
    _save("answers-restored", {k: v for k, v in restored.items() if v != answers.get(k)})
    _save("interface", _interface(scratch / "interface"))


def _make_installation(folder):
    from tests.release import fixtures, generating
    from tests.release.recorder import recording

    home = folder / "home"
    home.mkdir(parents=True)
    with recording(home, "", fixtures.FILLED_AT) as site:
        _save("issued", generating.fill(site))
    # An export purges what is erased, so it is taken from a copy.
    with recording(shutil.copytree(home, folder / "copy"), "", fixtures.OPENED_AT) as site:
        site.command(None, "export export")
    with closing(sqlite3.connect(home / "store.sqlite")) as db:
        [busy, *_] = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    assert not busy, "some of the store is still in its write-ahead log"
    in_home = ("store.sqlite", "snapshots", "spool", "evaluation.json")
    with tarfile.open(fixtures.ARCHIVE, "w:xz") as archive:
        for name in (*(f"home/{name}" for name in in_home), "export"):
            archive.add(folder / name, name, filter=_without_owner)


def _without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def _interface(folder):
    from adtarget.cli import main
    from tests.release import fixtures
    from tests.release.interface import commands_of, routes_of
    from tests.release.recorder import recording

    with recording(fixtures.unpack(folder), "", fixtures.OPENED_AT) as site, site.serving():
        return {"routes": routes_of(site.client.application), "commands": commands_of(main)}


def _save(name, value):
    path = Path(__file__).parent / "frozen" / f"{name}.json"
    path.write_text(_formatted(value) + "\n", encoding="utf-8")


def _formatted(value, indent=""):
    """JSON with a line for each row or ad, so that a correction is a small diff."""
    line, inner = json.dumps(value, ensure_ascii=False), indent + " "
    if len(line) <= _WIDTH or not isinstance(value, dict | list):
        return line
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + _formatted(v, inner) for v in value) + f"\n{indent}]"
    pairs = (f"{inner}{_formatted(k)}: {_formatted(v, inner)}" for k, v in value.items())
    return "{\n" + ",\n".join(pairs) + f"\n{indent}}}"


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        freeze(Path(temporary))
