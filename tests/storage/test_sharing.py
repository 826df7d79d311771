"""Threads that need the store at the same moment."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from adtarget.storage.stores.base import StoreUnavailable
from adtarget.storage.stores.sharing import SharedCall


def at_once(work, items):
    """Each item's result, or its error."""
    with ThreadPoolExecutor(len(items)) as threads:
        futures = [threads.submit(work, item) for item in items]
    return [future.exception() or future.result() for future in futures]


def test_those_that_wait_share_one_call_and_its_failure():
    groups, everyone = [], threading.Barrier(8)

    def call_for_all(items):
        groups.append(items)
        time.sleep(0.2)
        if 3 in items:
            raise StoreUnavailable("away")
        return [item * 2 for item in items]

    shared = SharedCall(call_for_all)
    results = at_once(lambda n: everyone.wait() * 0 + shared(n), range(8))

    [failed] = [group for group in groups if 3 in group]
    assert len(groups) < 8
    for n, result in enumerate(results):
        assert isinstance(result, StoreUnavailable) if n in failed else result == n * 2
    assert shared(5) == 10


@pytest.mark.both_stores
def test_each_thread_reads_what_it_wrote_and_an_error_of_its_own_is_only_its_own(site):
    def work(n):
        site.store.put("META", {b"shared": {b"m:%d" % n: b"x"}, b"own%d" % n: {b"m:n": b"%d" % n}})
        if n == 5:
            raise ValueError(n)
        rows = site.store.get("META", [b"own%d" % n, b"shared", b"absent"])
        return rows[b"own%d" % n][b"m:n"][0], b"m:%d" % n in rows[b"shared"], len(rows)

    results = at_once(lambda n: site.store.shared(lambda: work(n)), range(16))

    assert isinstance(results.pop(5), ValueError)
    assert results == [(b"%d" % n, True, 2) for n in range(16) if n != 5]
