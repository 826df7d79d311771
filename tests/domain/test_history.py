from itertools import permutations
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from adtarget.domain.events import Event
from adtarget.domain.history import KEPT, History

FIELDS = {
    "time": range(1, 21),
    "type": ["click", "click", "view"],
    "user_id": [None, "ann", "bob"],
    "ad_id": [str(n) for n in range(61)],
    "link": [None, "/a", "/b"],
    "area": [None, "Beijing", "Shanghai"],
}


def event_from(seed):
    pick = Random(seed).choice
    return Event(**{name: pick(values) for name, values in FIELDS.items()})


# One draw for an event, since a draw for each field makes long lists slow to generate.
events = st.integers().map(event_from)


def history_of(events):
    history = History()
    for event in events:
        history.add(event, event.user_id or "")
    return history


@settings(max_examples=40)
@given(st.lists(events, min_size=100, max_size=150) | st.lists(events), st.integers())
def test_order_and_repeats_make_no_difference(events, seed):
    shuffled = Random(seed).sample(events * 2, len(events) * 2)

    assert history_of(events) == history_of(shuffled)


def test_the_later_click_wins_and_a_tie_goes_to_the_greater_ad_id_then_user_then_link():
    losers = [
        Event(4, ad_id="z", user_id="zoe", link="/z"),
        Event(5, ad_id="a", user_id="zoe", link="/z"),
        Event(5, ad_id="b", user_id="ann", link="/z"),
        Event(5, ad_id="b", user_id="bob", link="/a"),
    ]

    for order in permutations([*losers, Event(5, ad_id="b", user_id="bob", link="/b")]):
        history = history_of(order)

        assert tuple(history.latest_click) == (5, "b", "bob", "/b")
        clicks = [(click.subject, click.other) for click in history.recent("click")]
        assert clicks == [("b", "bob"), ("b", "ann"), ("a", "zoe"), ("z", "zoe")]


def test_an_attribute_is_the_latest_given_and_a_tie_goes_to_the_greater_text():
    given = [(4, "Wuhan"), (5, "Beijing"), (5, "Shanghai"), (6, None)]

    for order in permutations(Event(time, ad_id="a", area=area) for time, area in given):
        assert history_of(order).attribute("ipArea") == "Shanghai"


def test_a_history_stays_bounded_and_keeps_an_anonymous_click_among_many_users():
    signed_in = [Event(n, ad_id=str(n), user_id=str(n)) for n in range(2, 1000)]

    clicks = list(history_of([Event(1, ad_id="sofa"), *signed_in]).recent("click"))

    assert (len(clicks), clicks[0].subject, clicks[-1].subject) == (KEPT + 1, "999", "sofa")
