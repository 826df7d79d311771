"""What a test needs from outside the checkout."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("ADTARGET_TEST_DATA") or ROOT.parent / "shared" / "data")


def program(name):
    """The program's path. Without it a test skips, except in CI, where it fails."""
    if path := shutil.which(name):
        return path
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")


def dataset(name):
    if not (DATA / name).is_dir():
        pytest.skip(f"the public data set {name} is not in ADTARGET_TEST_DATA")
    return DATA / name
