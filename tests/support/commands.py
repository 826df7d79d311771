"""Runs the manual's shell commands against a test's own installation."""

import subprocess
import sys

from tests.support.processes import clean_environment

ADDRESS = "127.0.0.1:8000"
"""Where the manual says that the server is."""


def run(script, site, url=None, folder=None):
    """Gives what it printed. `adtarget` is this checkout's."""
    script = script.replace(ADDRESS, url.removeprefix("http://")) if url else script
    done = subprocess.run(
        ["bash", "-ec", f'adtarget() {{ "{sys.executable}" -m adtarget "$@"; }}\n{script}'],
        cwd=folder or site.folder,
        env=clean_environment(**site.env),
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
