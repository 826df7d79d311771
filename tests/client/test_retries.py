import socket
import threading
import time

import pytest
from werkzeug import Response

from adtarget.client import ApiError, Client, NoAnswer, NotStored
from tests.support.clients import KEY
from tests.support.console import serving
from tests.support.stores import Faulty

LOST = "lose the answer"


def unavailable(seconds=0):
    return Response("<h1>Try later</h1>", 503, {"Retry-After": str(seconds)})


@pytest.fixture
def waits(monkeypatch):
    """The waits of half a second or more, which are noted and skipped."""
    noted, sleep, caller = [], time.sleep, threading.current_thread()

    def skip(seconds):
        is_retry = seconds >= 0.5 and threading.current_thread() is caller
        (noted.append if is_retry else sleep)(seconds)

    monkeypatch.setattr(time, "sleep", skip)
    return noted


def test_an_event_whose_answer_is_lost_counts_once(api, client, gateway):
    api.ad("sofa")
    gateway.faults = [LOST, None, LOST]

    receipt = client.click(ip="11.11.11.1", adId="sofa", eventId=" ")
    counts = client.events([{"type": "impression", "ip": "11.11.11.1", "adId": "sofa"}] * 2)

    assert (receipt["stored"], receipt["billed"]) == (False, True)
    assert counts == {"stored": 0, "duplicate": 2}
    row = api.delivered()["sofa"]
    assert (row["clicks"], row["impressions"], row["spend"]) == (1, 2, "1.00")


def test_a_click_outlasts_the_store_failing_halfway(site, waits):
    store = Faulty(site.store)
    api = site.worker(store=store)
    api.ad("sofa")

    with serving(api) as url:
        store.fail_call(4)
        assert Client(url, KEY).click(ip="11.11.11.1", adId="sofa")["billed"]

    assert waits == [1]
    row = api.delivered()["sofa"]
    assert (row["clicks"], row["spend"]) == (1, "1.00")


def test_what_would_happen_twice_is_not_sent_again(api, client, gateway):
    gateway.faults = [LOST, LOST, unavailable()]

    with pytest.raises(NoAnswer, match="POST /v1/keys"):
        client.request("post", "/v1/keys", {"role": "ad-server"})
    with pytest.raises(NoAnswer):
        client.add_credit("Velo", "500")
    with pytest.raises(ApiError, match="503"):
        client.add_credit("Velo", "500")

    assert len(gateway.bodies) == 3
    assert len(api.get("/v1/keys")["keys"]) == 1
    gateway.faults = [LOST]
    assert client.add_credit("Velo", "20", reference="transfer-88")["paid"] == "520.00"


def test_a_delete_whose_answer_is_lost_succeeds(api, client, gateway):
    api.ad("sofa")
    gateway.faults = [LOST]

    client.ads.delete("sofa")

    assert api.get("/v1/ads")["total"] == 0


def test_retry_after_is_waited_for_unless_it_is_past_the_deadline(client, gateway, waits):
    gateway.faults = [unavailable(7), unavailable(3600)]

    with pytest.raises(ApiError, match="503"):
        client.push(ip="11.11.11.1")

    assert waits == [7]


def test_it_gives_up_on_a_server_that_is_silent_or_gone():
    with socket.create_server(("127.0.0.1", 0)) as silent, socket.socket() as gone:
        gone.bind(("127.0.0.1", 0))
        for server, cause in (silent, "timed out"), (gone, "refused"):
            client = Client(
                f"http://127.0.0.1:{server.getsockname()[1]}", KEY, timeout=0.05, retry_for=0.1
            )
            with pytest.raises(NoAnswer, match=cause):
                client.push(ip="11.11.11.1")


def test_events_that_were_never_confirmed_are_handed_back_safe_to_send_again(client, gateway):
    gateway.faults = [LOST]

    with pytest.raises(NotStored) as raised:
        Client(gateway.url, KEY, retry_for=0).events([{"userId": "7", "adId": "sofa"}])

    [failure] = raised.value.failures
    assert not failure.rejected
    assert client.events([failure.item]) == {"stored": 0, "duplicate": 1}
