"""The faults: kills, freezes and a full disk, on a server that this starts."""

import os
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from random import Random

from bench.harness import workers_of
from tests.support.processes import HBase, Server
from tests.support.site import Site


class Faults:
    def __init__(self, site: Site, log: Path, hbase: HBase | None = None) -> None:
        self._site, self._log, self._hbase, self._random = site, log, hbase, Random(1)
        self.server = Server(site.env, log).wait()

    def kill_worker(self) -> None:
        os.kill(self._random.choice(workers_of(self.server)), signal.SIGKILL)

    def kill_server(self) -> None:
        self.server.kill()
        self.server = Server(self._site.env, self._log, port=self.server.port).wait()

    def kill_thrift(self) -> None:
        self._hbase.signal("thrift", signal.SIGKILL)
        time.sleep(0.5)
        self._hbase.run("up")

    def kill_hbase(self) -> None:
        self._hbase.signal("master", signal.SIGKILL)
        time.sleep(0.5)
        self._hbase.run("up")

    def freeze_hbase(self) -> None:
        """For longer than a write waits, so that writes time out and then land."""
        self._hbase.signal("master", signal.SIGSTOP)
        time.sleep(7)
        self._hbase.signal("master", signal.SIGCONT)

    def fill_disk(self) -> None:
        filler = self._site.folder / "filler"
        assert self._site.folder.is_mount(), "only a small disk of this run's own is ever filled"
        with suppress(OSError), filler.open("wb", buffering=0) as file:
            for _ in range(1024):
                file.write(bytes(2**20))
        time.sleep(1.5)
        filler.unlink()


@contextmanager
def small_disk(folder: Path) -> Iterator[bool]:
    """Mounts one, where that is allowed, and says whether it is."""
    folder.mkdir()
    mounted = (
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400m", "tmpfs", folder]).returncode == 0
    )
    try:
        yield mounted
    finally:
        if mounted:
            subprocess.run(["umount", "--lazy", folder], check=True)
