"""The demo runs from an installed copy, outside the checkout, and its calls work when pasted."""

import json
import subprocess
import sys
import tomllib
from itertools import chain

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from uv import find_uv_bin

from tests.support.needs import ROOT, program
from tests.support.processes import clean_environment


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def uv(*arguments):
    return run(find_uv_bin(), "--quiet", "--native-tls", *arguments)


def test_the_lock_file_pins_every_declared_library_and_names_no_host():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = chain(project["dependencies"], *project["optional-dependencies"].values())
    lock = (ROOT / "requirements.lock").read_text()
    pins = [Requirement(line) for line in lock.splitlines()]
    versions = {pin.name: str(pin.specifier).removeprefix("==") for pin in pins}

    assert "://" not in lock
    for wanted in map(Requirement, declared):
        version = versions.get(canonicalize_name(wanted.name))
        assert version and version in wanted.specifier, f"{wanted} is not pinned; run: make lock"


def test_an_install_from_a_git_url_has_the_queries_and_pages(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    target = ["--python", sys.executable, "--target", tmp_path]

    uv("pip", "install", *target, "--no-deps", f"git+{ROOT.as_uri()}")

    committed = run("git", "ls-tree", "-r", "--name-only", "HEAD", "adtarget", cwd=ROOT).split()
    installed = [path for path in (tmp_path / "adtarget").rglob("*") if path.is_file()]
    assert {str(path.relative_to(tmp_path)) for path in installed} == set(committed)
    assert (tmp_path / "bin/adtarget").exists()


@pytest.mark.slow
def test_an_installed_wheel_runs_the_demo(tmp_path):
    program("curl")
    python = ["--python", sys.executable]
    uv("build", *python, "--out-dir", tmp_path, ROOT)
    uv("venv", *python, tmp_path / "env")
    pinned = ["--constraint", ROOT / "requirements.lock", *tmp_path.glob("*.whl")]
    uv("pip", "install", "--python", tmp_path / "env/bin/python", *pinned)
    env = clean_environment(ADTARGET_HOME=tmp_path / "home", PYTHONPATH="")
    command = [tmp_path / "env/bin/adtarget", "demo", "--bind", "127.0.0.1:0"]

    with subprocess.Popen(
        command, cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True
    ) as demo:
        try:
            calls = []
            while (line := demo.stdout.readline()) and not line.startswith("Ctrl-C"):
                if line.startswith(("curl", "ADTARGET_")):
                    calls.append(line)
            click, push, best, row, page, campaign, losses = (
                run("bash", "-c", call, cwd=tmp_path, env=env) for call in calls
            )
        finally:
            demo.terminate()

    assert json.loads(click)["stored"]
    assert {ad["adHy"] for ad in json.loads(push)["ads"]} == {"Furniture"}
    assert json.loads(best)["ads"][0]["reason"] == "best"
    assert "value=sofa" in row
    home, shop = ([ad["campaignId"] for ad in slot["ads"]] for slot in json.loads(page)["slots"])
    assert home in (["phone-launch"], ["home-sponsor"])
    assert sorted(shop) == ["garden-shop", "wine-club"]
    assert json.loads(campaign)["delivered"]["impressions"] > 0
    assert "devices" in {row["reason"] for row in json.loads(losses)["rows"]}
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize(
    ("platform", "python"),
    [
        ("aarch64-apple-darwin", "3.14"),
        pytest.param("x86_64-apple-darwin", "3.13", marks=pytest.mark.slow),
        pytest.param("x86_64-manylinux_2_28", "3.14", marks=pytest.mark.slow),
        pytest.param("aarch64-manylinux_2_28", "3.11", marks=pytest.mark.slow),
    ],
)
def test_every_required_library_has_a_wheel(platform, python, monkeypatch):
    monkeypatch.setenv("MACOSX_DEPLOYMENT_TARGET", "14.0")
    target = ["--python", sys.executable, "--python-platform", platform, "--python-version", python]
    compile_ = [find_uv_bin(), "--native-tls", "pip", "compile", ROOT / "pyproject.toml"]

    pins = run(*compile_, *target, "--only-binary", ":all:")

    assert ("datasketches==" in pins) == (python != "3.14")
