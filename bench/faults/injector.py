"""The faults: kills, freezes, moved regions and a full disk, on servers that this starts."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from random import Random

from bench.harness import workers_of
from tests.support.processes import HBase, Server
from tests.support.site import Site

_SHUFFLE_REGIONS = """
connections = org.apache.hadoop.hbase.client.ConnectionFactory
admin = connections.createConnection(org.apache.hadoop.hbase.HBaseConfiguration.create).getAdmin
%w[EVENT ACCOUNT USER].each do |name|
  table = org.apache.hadoop.hbase.TableName.valueOf(name)
  admin.flush(table)
  admin.getRegions(table).to_a.last(2).each do |region|
    admin.unassign(region.getRegionName)
    admin.assign(region.getRegionName)
  end
  # HBase refuses a key that is an edge already, or a region that has only just been split.
  edge = {"EVENT" => "%x:" % rand(16), "ACCOUNT" => "guard:", "USER" => "10."}[name]
  admin.split(table, "#{edge}#{rand(1000)}".to_java_bytes) rescue nil
end
"""


class Faults:
    def __init__(
        self, site: Site, log: Path, hbase: HBase | None = None, second: bool = False
    ) -> None:
        """A `second` instance has a home of its own, and a clock that is a minute fast."""
        self._site, self._log, self._hbase, self._random = site, log, hbase, Random(1)
        self.homes = [site.folder / "home", site.folder / "second"][: 1 + second]
        self.servers = [self._start(n) for n in range(len(self.homes))]

    def _start(self, n: int, port: int | None = None) -> Server:
        env = self._site.env | {"ADTARGET_HOME": self.homes[n]}
        program = [sys.executable, "-m", "bench.faults.fast_clock"] if n else None
        return Server(env, self._log, port=port, program=program).wait()

    def kill_worker(self) -> None:
        workers = [pid for server in self.servers for pid in workers_of(server)]
        os.kill(self._random.choice(workers), signal.SIGKILL)

    def kill_server(self) -> None:
        n = self._random.randrange(len(self.servers))
        self.servers[n].kill()
        self.servers[n] = self._start(n, self.servers[n].port)

    def move_regions(self) -> None:
        """With one region server, a region moves by closing and opening again. Then it splits."""
        self._hbase.run("shell", script=_SHUFFLE_REGIONS)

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
    mounting = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1000m", "tmpfs", folder])
    mounted = mounting.returncode == 0
    try:
        yield mounted
    finally:
        if mounted:
            subprocess.run(["umount", "--lazy", folder], check=True)
