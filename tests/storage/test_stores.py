"""One suite for both stores."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adtarget.storage.stores.base import SCAN_PAGE, StoreUnavailable, value_of

A, B = b"m:a", b"m:b"


@pytest.fixture
def store(site):
    site.store.delete("META", [b"format"])
    return site.store


def values(rows):
    return {key: {c: cell[0] for c, cell in row.items()} for key, row in dict(rows).items()}


@pytest.mark.both_stores
def test_get_leaves_out_missing_rows_and_keeps_any_bytes(store):
    store.put("META", {b"\xff\x00k": {A: b"\x00\xfe", B: b""}})

    assert values(store.get("META", [b"\xff\x00k", b"no"])) == {
        b"\xff\x00k": {A: b"\x00\xfe", B: b""}
    }
    assert store.get("META", []) == {}


@pytest.mark.both_stores
def test_the_highest_timestamp_wins_and_then_the_later_put(store):
    store.put("META", {b"k": {A: b"first"}})
    timestamp = store.get("META", [b"k"])[b"k"][A][1]

    store.put("META", {b"k": {A: b"older"}}, timestamp - 1)
    assert store.get("META", [b"k"])[b"k"][A] == (b"first", timestamp)

    store.put("META", {b"k": {A: b"equal"}}, timestamp)
    assert store.get("META", [b"k"])[b"k"][A] == (b"equal", timestamp)


@pytest.mark.both_stores
def test_swap_compares_and_treats_empty_as_absent(store):
    assert not store.swap("META", b"k", A, b"x", b"1")
    assert store.swap("META", b"k", A, None, b"1")
    assert not store.swap("META", b"k", A, None, b"2")
    assert store.swap("META", b"k", A, b"1", b"")
    assert store.swap("META", b"k", A, None, b"3")


@pytest.mark.both_stores
def test_threads_that_count_by_swapping_lose_nothing(store):
    def add_one(_):
        while True:
            held = value_of(store.get("META", [b"n"]).get(b"n"), A)
            if store.swap("META", b"n", A, held, b"%d" % (int(held or 0) + 1)):
                return

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(add_one, range(120)))

    assert store.get("META", [b"n"])[b"n"][A][0] == b"120"


@pytest.mark.both_stores
def test_a_scan_crosses_pages_in_key_order_and_within_bounds(store):
    keys = [b"%05d" % n for n in range(2 * SCAN_PAGE + 7)]
    store.put("META", {key: {A: key, B: key} for key in reversed(keys)})

    assert [key for key, _ in store.scan("META")] == keys
    assert [key for key, _ in store.scan("META", keys[3], keys[1003])] == keys[3:1003]


@pytest.mark.both_stores
def test_a_missing_table_is_an_error(store):
    with pytest.raises(StoreUnavailable, match="NOWHERE"):
        store.get("NOWHERE", [b"k"])


@pytest.mark.both_stores
def test_create_leaves_an_existing_table_alone(store):
    store.create("META", ["other"])

    assert store.has_family("META", "m")
    assert not store.has_family("META", "other")


keys = st.sampled_from([b"a", b"a\x00", b"b", b"\xff"])
columns = st.sampled_from([A, B])
texts = st.sampled_from([b"", b"1", b"2", "家".encode()])
operations = st.one_of(
    st.tuples(st.just("put"), st.dictionaries(keys, st.dictionaries(columns, texts))),
    st.tuples(st.just("swap"), keys, columns, st.none() | texts, texts),
    st.tuples(st.just("dated"), keys, columns, texts, st.sampled_from([-1, 0])),
    st.tuples(st.just("delete"), st.lists(keys)),
    st.tuples(st.just("scan"), keys, keys),
)


def apply(store, prefix, name, *given):
    match name, given:
        case "put", [changes]:
            store.put("META", {prefix + key: cells for key, cells in changes.items()})
        case "swap", [key, *rest]:
            return store.swap("META", prefix + key, *rest)
        case "dated", [key, column, text, shift]:
            if cell := store.get("META", [prefix + key]).get(prefix + key, {}).get(column):
                store.put("META", {prefix + key: {column: text}}, cell[1] + shift)
        case "delete", [doomed]:
            store.delete("META", [prefix + key for key in doomed])
        case "scan", [start, stop]:
            return values(store.scan("META", prefix + start, prefix + stop))
    return values(store.scan("META", prefix, prefix + b"\xff\xff"))


runs = count()


@settings(max_examples=60)
@given(st.lists(operations, min_size=3, max_size=20))
def test_the_same_operations_have_the_same_results_on_both(embedded, on_hbase, steps):
    prefix = b"%04d:" % next(runs)
    for step in steps:
        assert apply(embedded.store, prefix, *step) == apply(on_hbase.store, prefix, *step), step
