"""What the last release stored still opens, and every call still gets the release's answer."""

import sqlite3
from contextlib import closing
from urllib.parse import unquote

import pytest
from werkzeug.routing import Map, PathConverter, Rule

from adtarget.cli import main
from tests.release import fixtures
from tests.release.comparing import GONE, Correction, corrected, differences
from tests.release.corrections import AFTER_A_RESTORE, CORRECTIONS, ON_THE_STORE
from tests.release.hbase_copy import copy_to_hbase
from tests.release.interface import commands_of

RECORDED = fixtures.load("answers")
# Only the answers that differ after a restore.
RESTORED = fixtures.load("answers-restored")
INTERFACE = fixtures.load("interface")


@pytest.fixture
def home(tmp_path):
    return fixtures.unpack(tmp_path / "release")


def assert_same(recorded, now):
    found = list(differences(recorded, now))
    assert not found, "\n".join(["If deliberate, add to tests/release/corrections.py:", *found])


def test_the_releases_store_answers_as_it_did(home, store):
    if store:
        copy_to_hbase(home / "store.sqlite", store)
        (home / "store.sqlite").unlink()

    answers = fixtures.answers_of_store(home, store)

    assert_same(corrected(RECORDED, CORRECTIONS + ON_THE_STORE), answers)


def test_the_releases_export_restores_and_answers_as_it_did(home, store):
    recorded = corrected(RECORDED | RESTORED, CORRECTIONS + AFTER_A_RESTORE)

    answers = fixtures.answers_of_export(home, store)

    assert_same({name: recorded[name] for name in answers}, answers)


def test_every_command_keeps_its_flags():
    assert_same(INTERFACE["commands"], commands_of(main))


def test_every_route_of_the_release_has_a_recorded_success():
    rules = [
        Rule(route.split()[1], methods=route.split()[:1], endpoint=route)
        for route in INTERFACE["routes"]
    ]
    routes = Map(rules, converters={"id": PathConverter}).bind("")
    calls = [one["call"].split(" ", 1) for one in RECORDED.values() if one.get("status", 400) < 400]

    covered = {routes.match(unquote(path.split("?")[0]), method)[0] for method, path in calls}

    assert set(INTERFACE["routes"]) == covered


def test_every_command_of_the_release_has_a_recording():
    answers = [*RECORDED.values(), *RESTORED.values()]
    exits = {
        command: {one["exit"] for one in answers if f"{one['call']} ".startswith(f"{command} ")}
        for command in INTERFACE["commands"]
    }

    # These two never return, so only their refusal of a bad address is recorded.
    servers = {"adtarget serve", "adtarget demo"}
    assert all(exits[command] == {2} for command in servers)
    # 3 is the status of a file that was loaded with some rows rejected.
    assert {command for command in exits if not exits[command] & {0, 3}} == servers


def test_one_changed_price_in_the_store_is_noticed(home):
    name = "/v1/ads/every-field"
    with closing(sqlite3.connect(home / "store.sqlite")) as db, db:
        db.execute("UPDATE ADVERT SET value = ? WHERE value = ?", (b"3.123457", b"3.123456"))

    def ask(site, issued):
        with site.serving():
            site.api(name, f"GET {name}")

    answers = fixtures.answers_of_store(home, steps=[ask])

    changed = f"{name} > body > adMoney: was '3.123456', and is '3.123457'"
    assert changed in differences({name: RECORDED[name]}, answers)


ANSWER = {"ads": [{"adId": "a"}, {"adId": "b"}], "billed": True, "score": 0.5, "shows": "2 7.50"}


@pytest.mark.parametrize(
    ("change", "difference"),
    [
        ({"ads": [{"adId": "b"}, {"adId": "a"}]}, "ads > 0 > adId: was 'a', and is 'b'"),
        ({"ads": [{"adId": "a"}]}, "ads: had 2 items, and has 1"),
        ({"ads": [*ANSWER["ads"], {"adId": "c"}]}, "ads: had 2 items, and has 3"),
        ({"ads": [{"id": "a"}, {"adId": "b"}]}, "ads > 0 > adId: is gone"),
        ({"billed": 1}, "billed: was True, and is 1"),
        ({"score": 0.5001}, "score: was 0.5, and is 0.5001"),
        ({"shows": "2 17.50"}, "shows: no longer has 7.50"),
    ],
)
def test_a_changed_answer_is_a_difference(change, difference):
    assert difference in differences(ANSWER, ANSWER | change)


def test_an_answer_may_gain_fields_and_a_page_may_gain_facts():
    more = {"ads": [{"adId": "a", "price": "1"}, {"adId": "b"}], "new": 1, "shows": "7.50 3 2"}

    assert not list(differences(ANSWER, ANSWER | more))


def test_a_correction_requires_the_new_value_in_place_of_the_recorded_one():
    corrections = [Correction("ads > 1 > adId", "c", "why"), Correction("billed", GONE, "why")]

    assert list(differences(corrected(ANSWER, corrections), ANSWER | {"billed": None})) == [
        "ads > 1 > adId: was 'c', and is 'b'"
    ]
    with pytest.raises(KeyError, match="misspelt"):
        corrected(ANSWER, [Correction("misspelt", 1, "why")])
