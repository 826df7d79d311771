"""What only the embedded store does."""

import pytest

from adtarget.storage.stores.base import StoreUnavailable


def test_the_file_is_written_by_a_sqlite_that_is_free_of_the_wal_reset_bug(site):
    site.close()
    header = (site.folder / "home/store.sqlite").read_bytes()[:100]

    # SQLite notes its own version in the header's last four bytes.
    assert int.from_bytes(header[96:]) >= 3_051_003


def test_a_group_that_fails_leaves_nothing_and_the_next_write_works(site):
    store = site.store

    with pytest.raises(StoreUnavailable), store.grouped():
        store.put("META", {b"first": {b"m:a": b"1"}})
        store.put("NOWHERE", {b"k": {b"m:a": b"1"}})
    store.put("META", {b"second": {b"m:a": b"1"}})

    assert list(store.get("META", [b"first", b"second"])) == [b"second"]
