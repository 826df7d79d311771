"""python -m bench.faults [EMBEDDED_FAULTS HBASE_FAULTS]"""

import json
import sys
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.faults.injector import small_disk
from bench.faults.run import run
from bench.harness import running_hbase
from tests.support.site import Site


def main(folder: Path, embedded: int = 20, on_hbase: int = 12) -> Iterator[dict]:
    """The small disk holds the embedded store, or on HBase only the journals."""
    with small_disk(folder / "disk") as mounted:
        if not mounted:
            print("The disk is not filled: mounting a small one needs root.", file=sys.stderr)
        kinds = ["kill_worker", "kill_server", "kill_worker", *["fill_disk"] * mounted]
        if embedded:
            names = list(islice(cycle(kinds), embedded))
            yield run(Site(folder / "disk").empty(), folder / "log", names, None, 100)
        if on_hbase:
            kinds += ["kill_thrift", "freeze_hbase", *kinds, "move_regions", "kill_hbase"]
            names = list(islice(cycle(kinds), on_hbase))
            with running_hbase(folder) as hbase:
                site = Site(folder / "disk", hbase.url).empty()
                yield run(site, folder / "log", names, hbase, 60, second=True)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        failed = False
        for result in main(Path(scratch), *map(int, sys.argv[1:])):
            print(json.dumps(result), flush=True)
            failed |= any(result["wrong"].values())
    sys.exit(failed)
