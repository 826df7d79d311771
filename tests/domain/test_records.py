import pytest
from hypothesis import given
from hypothesis import strategies as st

from adtarget.domain.billing import Account, Charge
from adtarget.domain.errors import Problem
from adtarget.domain.events import Event
from adtarget.domain.history import History
from adtarget.domain.records import NewerRecord
from adtarget.domain.settings import Settings, read_settings
from adtarget.storage.tables.keys import StoredKey
from adtarget.tracking.links import Offer

CHARGE = Charge(amount="0.10", day="2024-01-01", serial=1)
RECORDS = [
    Event(1, ad_id="sofa", area="Beijing"),
    Charge(amount="0.10", serial=1),
    Account().after(CHARGE).listing([(b"key", CHARGE)]),
    Account().after(CHARGE).listing([(b"one", CHARGE), (b"other", CHARGE)]),
    History(click=[1, "sofa", "", "/news"]),
    Offer("1", 1, "sofa"),
    StoredKey("1", "admin"),
]
VALUES = st.recursive(
    st.none() | st.integers(-9, 9) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=4,
)


@given(
    st.sampled_from(RECORDS), st.dictionaries(st.sampled_from(["unknown", "x", "ad_id"]), VALUES)
)
def test_a_record_keeps_the_fields_that_it_does_not_know(record, added):
    written = record.to_fields() | added

    read = type(record).from_fields(written)

    assert type(record).decode(read.encode()) == read
    assert read.to_fields() == written
    assert read.replace(unknown=None) == record


@pytest.mark.parametrize("record", RECORDS)
def test_a_record_of_a_later_version_is_refused(record):
    with pytest.raises(NewerRecord, match=r"version 2.*upgrade adtarget"):
        type(record).from_fields(record.to_fields() | {"version": 2})


def test_every_bad_setting_is_named_at_once():
    with pytest.raises(Problem) as refusal:
        read_settings({"ADTARGET_CLICK_RATE": "2", "ADTARGET_SHARED_USERS": "x", "PATH": "/bin"})

    assert str(refusal.value).splitlines() == [
        'ADTARGET_CLICK_RATE "2" must be from 0 to 1',
        'ADTARGET_SHARED_USERS "x" is not a number',
    ]


def test_an_empty_variable_is_unset_and_a_secret_is_never_shown():
    settings = read_settings({"ADTARGET_STORE": " ", "ADTARGET_SECRET": "hunter2"})

    assert settings == Settings(secret="hunter2")
    assert "hunter2" not in repr(settings)
