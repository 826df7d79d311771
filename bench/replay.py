"""How fast a log is replayed into both stores, against a put for each cell.

python -m bench.replay CLICKS.csv.gz
"""

import csv
import gzip
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import happybase

from bench.harness import adtarget, running_hbase

ROUNDS = 3
BASELINE_ROWS = 4000


def put_each_cell(port: int, rows: list[dict[str, str]]) -> float:
    table = happybase.Connection("127.0.0.1", port).table("plain")
    started = time.monotonic()
    for row in rows:
        for name in ("link", "adId", "time"):
            table.put(row["ip"], {f"actionProperty:{name}": row[name]})
    return len(rows) / (time.monotonic() - started)


def main(folder: Path, path: str) -> None:
    with gzip.open(path, "rt") as file:
        rows = list(csv.DictReader(file))
    rates = [
        len(rows) / adtarget({"ADTARGET_HOME": f"{folder}/{n}"}, "replay", path).seconds
        for n in range(ROUNDS)
    ]
    print(f"embedded: {median(rates):,.0f} events/s", flush=True)
    with running_hbase(folder) as hbase:
        hbase.run("shell", script="".join(f"create_namespace 'r{n}'\n" for n in range(ROUNDS + 1)))
        happybase.Connection("127.0.0.1", hbase.port).create_table("plain", {"actionProperty": {}})
        for n in range(ROUNDS + 1):
            env = {"ADTARGET_HOME": str(folder), "ADTARGET_STORE": f"{hbase.url}/r{n}"}
            adtarget(env, "init")
            ours = len(rows) / adtarget(env, "replay", path).seconds
            plain = put_each_cell(hbase.port, rows[:BASELINE_ROWS])
            print(
                f"HBase, {f'round {n}' if n else 'warming up'}: {ours:,.0f} events/s;"
                f" a put for each cell, {plain:,.0f}; ratio {ours / plain:.1f}",
                flush=True,
            )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1])
