"""During an upgrade, a server of the last release and a current one bill clicks on one store."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from decimal import Decimal
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.release import source
from tests.support.clients import KEY, Api
from tests.support.processes import Server, clean_environment, eventually

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    if not source.is_in_history():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"commit {source.COMMIT} is not in this checkout; run: git fetch --unshallow")
    return source.extract(tmp_path_factory.mktemp("release"))


class Version:
    """Runs the code in one folder, whatever is installed or in the working directory."""

    def __init__(self, code, home, store):
        self.env = {"ADTARGET_HOME": home, "ADTARGET_STORE": store, "ADTARGET_API_KEY": KEY}
        self.env |= {"PYTHONPATH": code, "PYTHONSAFEPATH": "1"}
        assert Path(self._python("-c", "import adtarget as a; print(a.__file__)")).is_relative_to(
            code
        )

    def check(self):
        return json.loads(self._python("-m", "adtarget", "check", "--json"))

    def _python(self, *arguments):
        done = subprocess.run(
            [sys.executable, *arguments],
            env=clean_environment(**self.env),
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


@pytest.fixture
def versions(release, store, tmp_path):
    """The embedded store is in the home folder, so the two share it. On HBase each has its own."""
    old_home, new_home = tmp_path / "old", tmp_path / ("new" if store else "old")
    return Version(release, old_home, store), Version(ROOT, new_home, store)


@pytest.fixture
def servers(versions, tmp_path):
    with ExitStack() as stack:
        started = []
        for version, log in zip(versions, ("old.log", "new.log"), strict=True):
            started.append(Server(version.env, tmp_path / log, workers=1))
            stack.callback(started[-1].kill)
        yield [Api(server.wait().url) for server in started]


def test_the_release_and_the_current_code_bill_each_click_once(versions, servers):
    old, new = servers
    merchant = new.with_key(comp="Taobao")
    merchant.ok("PUT", "/v1/ads/unapproved", {"adHy": "open", "adMoney": "9"})
    assert Api(old.target, merchant.key).delivered() == {}
    old.ad("open", adHy="open", adMoney="0.37", url="https://shop.example/open")
    new.ad("budgeted", adHy="budgeted", adMoney="1.25", budget="12.50", url="https://shop.example/")
    eventually(lambda: all(len(api.push(ip="192.0.2.1").ids) == 2 for api in servers))
    addresses = (f"198.51.100.{n}" for n in count(1))

    def link(api, ad_id):
        # A busy machine can make a push degraded, and such a push leaves budgeted ads out.
        query = {"ip": next(addresses), "adHy": ad_id, "track": "true"}
        [ad] = eventually(lambda: api.push(**query)["ads"])
        return urlsplit(ad["clickUrl"]).path

    def post(api, click):
        assert api.call("POST", "/v1/clicks", click).status in (200, 201)

    def open_link(api, path):
        assert api.open(path).status == 302

    calls = []
    for n in range(6):
        for ad_id in ("open", "budgeted"):
            # Six visitors click once. A click posted to both servers is stored once. A link
            # opened on both is stored twice and billed once. So seven are stored, and six billable.
            calls += [(post, api, {"ip": next(addresses), "adId": ad_id}) for api in servers]
            retried = {"ip": next(addresses), "adId": ad_id, "eventId": f"{ad_id}-{n}"}
            calls += [(post, api, retried) for api in servers]
            old_link = link(old, ad_id)
            calls += [(open_link, api, old_link) for api in servers]
            calls.append((open_link, new, link(old, ad_id)))
            # The release cannot read the links of later versions.
            calls.append((open_link, new, link(new, ad_id)))
        # Two clicks by one visitor within a minute, of which one is billed.
        repeater = {"ip": next(addresses), "adId": "open"}
        calls += [(post, api, repeater | {"eventId": api.target + str(n)}) for api in servers]

    with ThreadPoolExecutor(8) as clients:
        for sent in [clients.submit(*call) for call in calls]:
            sent.result()

    # A link's click is spooled if the store is slow, and stored a moment later.
    homes = [version.env["ADTARGET_HOME"] for version in versions]
    eventually(lambda: not any(file for home in homes for file in home.glob("spool/*.json*")))
    with ThreadPoolExecutor(2) as both:
        for found in both.map(Version.check, versions):
            assert (found["clean"], found["events"]) == (True, 54 + 42)
    for api in servers:
        figures = {
            ad_id: (row["clicks"], row["billedClicks"], Decimal(row["spend"]))
            for ad_id, row in api.delivered(by="adId").items()
        }
        assert figures == {
            "open": (54, 42, 42 * Decimal("0.37")),
            "budgeted": (42, 10, Decimal("12.50")),
        }
        eventually(lambda api=api: api.push(ip="192.0.2.1").ids == ["open"])
