from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from adtarget.domain.events import Event
from adtarget.domain.history import KEPT, History

events = st.builds(
    Event,
    time=st.integers(1, 20),
    type=st.sampled_from(["click", "click", "view"]),
    user_id=st.sampled_from([None, "ann", "bob"]),
    ad_id=st.integers(0, 60).map(str),
    link=st.sampled_from([None, "/a", "/b"]),
    area=st.sampled_from([None, "Beijing", "Shanghai"]),
)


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


def test_a_history_stays_bounded_and_keeps_an_anonymous_click_among_many_users():
    signed_in = [Event(n, ad_id=str(n), user_id=str(n)) for n in range(2, 1000)]

    clicks = list(history_of([Event(1, ad_id="sofa"), *signed_in]).recent("click"))

    assert (len(clicks), clicks[0].subject, clicks[-1].subject) == (KEPT + 1, "999", "sofa")
