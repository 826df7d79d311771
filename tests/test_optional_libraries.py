"""A host with no compiler and no OpenMP, on a Python for which datasketches has no wheel."""

import json
import subprocess
import sys

import pytest
import requests

from tests.support.clients import KEY
from tests.support.processes import clean_environment

FAILURES = {"datasketches": "ImportError", "gunicorn_h1c": "ImportError", "lightgbm": "OSError"}


@pytest.fixture
def without_them(tmp_path):
    """Modules that come first on the path, and fail as the real ones do on such a host."""
    for name, error in FAILURES.items():
        (tmp_path / f"{name}.py").write_text(f"raise {error}('not on this host')")
    return {"PYTHONPATH": f"{tmp_path}:{clean_environment().get('PYTHONPATH', '')}"}


def test_the_main_job_runs_and_each_missing_part_is_named_with_its_cure(site, without_them):
    def run(*arguments):
        env = clean_environment(**site.env, **without_them)
        command = [sys.executable, "-m", "adtarget", *arguments, "--json"]
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    ads = "".join(f"ad{n},hy{n % 2},1,m\n" for n in range(4))
    clicks = "".join(f"1.1.1.{n % 9},ad{n % 4},{1_700_000_000 + n}\n" for n in range(300))
    run("import", "ads", site.file("ads.csv", "adId,adHy,adMoney,comp\n" + ads))
    run("replay", site.file("clicks.csv", "ip,adId,time\n" + clicks))
    [warning] = run("build")["warnings"]
    api = site.serve(workers=1, **without_them)

    assert "brew install libomp" in warning
    assert "pip install '.[sketches]'" in api.server.log.read_text()
    assert api.click(ip="2.2.2.2", adId="ad1")["billed"]
    assert api.push(ip="2.2.2.2").industries == {"hy1"}
    assert api.push(ip="2.2.2.2", strategy="best").ids
    live = api.get("/v1/reports/live")
    assert sum(day["clicks"] for day in live["rows"]) == 301
    assert live["visitors"]["estimate"] is None
    assert "pip install '.[sketches]'" in live["warnings"][0]
    with requests.Session() as browser:
        overview = browser.post(f"{api.target}/console/sign-in", {"key": KEY})
    assert "Clicks by day" in overview.text
    assert "[sketches]" in overview.text
    # A host that has the library reads what this one stored.
    assert site.cli.json("report", "live")["rows"] == live["rows"]
