"""The source of the last release, taken from git's history."""

import io
import subprocess
import tarfile
from pathlib import Path

COMMIT = "b575a45"
_GIT = ["git", "-C", Path(__file__).parents[2]]


def is_in_history():
    found = subprocess.run([*_GIT, "cat-file", "-e", f"{COMMIT}^{{commit}}"], capture_output=True)
    return found.returncode == 0


def extract(folder):
    archive = subprocess.check_output([*_GIT, "archive", COMMIT, "adtarget"])
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder
