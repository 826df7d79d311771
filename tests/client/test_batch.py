import json
import queue
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from werkzeug import Response

from adtarget.client import BatchFull, NotStored

SHOWN = {"type": "impression", "adId": "sofa", "userId": "7"}


def test_events_from_many_threads_count_once_through_lost_answers(api, client, gateway):
    api.ad("sofa")
    gateway.faults = ["lose the answer", None, Response(status=503)]

    with (
        client.batch(size=20, age=60, capacity=30, wait=60) as batch,
        ThreadPoolExecutor(4) as pool,
    ):
        list(pool.map(lambda n: batch.add(**SHOWN | {"userId": str(n)}), range(105)))

    assert api.delivered()["sofa"]["impressions"] == 105
    assert max(len(json.loads(body)["events"]) for body in gateway.bodies) == 20
    with pytest.raises(RuntimeError, match="closed"):
        batch.add(**SHOWN)


@pytest.mark.parametrize("options", [{"size": 2, "age": 600}, {"age": 0.02}])
def test_it_sends_by_size_or_age_and_hands_over_what_was_rejected(client, options):
    failures = queue.Queue()

    with client.batch(on_failure=failures.put, **options) as batch:
        batch.add(**SHOWN)
        batch.add(userId="8")
        failure = failures.get(timeout=30)

    assert (failure.item["userId"], failure.rejected) == ("8", True)


@pytest.mark.parametrize("on_failure", [None, lambda failure: 1 / 0])
def test_a_failure_that_no_one_took_is_logged_and_raised_once(client, gateway, caplog, on_failure):
    batch = client.batch(age=600, on_failure=on_failure)
    batch.add(userId="8", eventId="bad")
    with pytest.raises(NotStored, match="adId is required"):
        batch.flush()
    batch.flush()
    gateway.faults = [Response("Welcome to another server")]
    batch.add(**SHOWN)

    with pytest.raises(NotStored, match=r"^1 .* other than adtarget"):
        batch.close()
    assert "event bad was rejected: 422: adId is required" in caplog.text


def test_a_full_batch_refuses_an_event_and_loses_none_that_it_took(api, client, gateway):
    api.ad("sofa")
    gateway.faults = [released := threading.Event()]

    with client.batch(size=2, capacity=3, wait=0.01) as batch:
        for _ in range(3):
            batch.add(**SHOWN)
        with pytest.raises(BatchFull):
            batch.add(**SHOWN)
        released.set()

    assert api.delivered()["sofa"]["impressions"] == 3


def test_what_cannot_be_json_is_refused_before_it_can_spoil_a_batch(client, gateway):
    with client.batch() as batch:
        for bad in {"rating": float("nan")}, {"link": "\ud800"}, {"link": object()}:
            with pytest.raises((TypeError, ValueError)):
                batch.add(**SHOWN | bad)

    assert not gateway.bodies
