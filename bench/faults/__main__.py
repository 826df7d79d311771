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


def main(folder: Path, embedded: int = 20, on_hbase: int = 5) -> Iterator[dict]:
    with small_disk(folder / "disk") as mounted:
        if not mounted:
            print("The disk is not filled: mounting a small one needs root.", file=sys.stderr)
        kinds = ["kill_worker", "kill_server", "kill_worker", *["fill_disk"] * mounted]
        names = list(islice(cycle(kinds), embedded))
        yield run(Site(folder / "disk").empty(), folder / "log", names, None, 600)
    with running_hbase(folder) as hbase:
        kinds = ["kill_worker", "kill_thrift", "kill_server", "freeze_hbase", "kill_hbase"]
        names = list(islice(cycle(kinds), on_hbase))
        yield run(Site(folder / "site", hbase.url).empty(), folder / "log", names, hbase, 200)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        failed = False
        for result in main(Path(scratch), *map(int, sys.argv[1:])):
            print(json.dumps(result), flush=True)
            failed |= any(result["wrong"].values())
    sys.exit(failed)
