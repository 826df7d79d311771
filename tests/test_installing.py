"""The demo runs from an installed copy, outside the checkout, and its calls work when pasted."""

import json
import subprocess
import sys
import sysconfig

import pytest

from tests.support.needs import ROOT, program
from tests.support.processes import clean_environment


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(folder):
    run(sys.executable, "-m", "build", "--outdir", folder, ROOT)
    return [next(folder.glob("*.whl"))]


def git_url(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    # The wheel's test shows that the dependencies install, so this one borrows them.
    [packages] = folder.glob("env/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return ["--no-deps", f"git+{ROOT.as_uri()}"]


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_runs_the_demo(tmp_path, source):
    program("curl")
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "env/bin/python"]
    run(*pip, "install", "--no-compile", *source(tmp_path))
    env = clean_environment(ADTARGET_HOME=tmp_path / "home")
    command = [tmp_path / "env/bin/adtarget", "demo", "--bind", "127.0.0.1:0"]

    with subprocess.Popen(
        command, cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True
    ) as demo:
        try:
            calls = []
            while (line := demo.stdout.readline()) and not line.startswith("Ctrl-C"):
                if line.startswith(("curl", "ADTARGET_")):
                    calls.append(line)
            click, push, best, row = (
                run("bash", "-c", call, cwd=tmp_path, env=env) for call in calls
            )
        finally:
            demo.terminate()

    assert json.loads(click)["stored"]
    assert {ad["adHy"] for ad in json.loads(push)["ads"]} == {"Furniture"}
    assert json.loads(best)["ads"][0]["reason"] == "best"
    assert "value=sofa" in row
    assert not (tmp_path / "home").exists()
