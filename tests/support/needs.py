"""What a test needs from outside the checkout."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def find_data():
    """`ADTARGET_TEST_DATA`, or else the nearest `shared/data` above the checkout, or None."""
    if named := os.environ.get("ADTARGET_TEST_DATA"):
        return Path(named).absolute()
    # Where the checkout was entered by a symbolic link, only PWD knows the folders above the link.
    above = [*ROOT.parents, *Path(os.environ.get("PWD", ROOT)).parents]
    return next(filter(Path.is_dir, (folder / "shared/data" for folder in above)), None)


DATA = find_data()


def program(name):
    """The program's path. Without it a test skips, except in CI, where it fails."""
    if path := shutil.which(name):
        return path
    return _lacking(f"{name} is not installed")


def node_modules():
    """The folder of the npm packages that `make test` installs."""
    program("node")
    folder = ROOT / "tests/integrations/node_modules"
    return folder if folder.exists() else _lacking(f"run npm ci in {folder.parent}")


def _lacking(why):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(why)


def dataset(name):
    """A public data set's folder. Without any data a test skips; without this set it fails."""
    if DATA is None:
        pytest.skip(f"needs the public data set {name}: set ADTARGET_TEST_DATA to its parent")
    if not (DATA / name).is_dir():
        pytest.fail(f"the public data set {name} is not in {DATA}")
    return DATA / name
