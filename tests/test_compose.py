"""What can be checked about the images and the Compose file without a Docker engine."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).resolve().parent.parent
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def dockerfile(app: str) -> str:
    build = SERVICES[app]["build"]
    path = Path(build, "Dockerfile") if isinstance(build, str) else Path(build["dockerfile"])
    return (ROOT / path).read_text()


def compose_command() -> list[str]:
    for command in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(command[0]):
            version = subprocess.run([*command, "version"], capture_output=True, check=False)
            if version.returncode == 0:
                return command
    pytest.skip("Docker Compose is not installed")


@pytest.mark.parametrize("service", ["hbase", "api"])
def test_copied_files_are_in_the_build_context(app: str) -> None:
    rules = (ROOT / ".dockerignore").read_text().split()
    allowed = {path for rule in rules if rule.startswith("!") for path in ROOT.glob(rule[1:])}
    sources = re.findall(r"^COPY (?!--from)(.+) \S+$", dockerfile(app), re.MULTILINE)
    assert sources
    for source in " ".join(sources).split():
        for name in ["pyproject.toml", "README.md", "adtarget"] if source == "." else [source]:
            path = ROOT / name
            assert path.exists()
            assert allowed & {path, *path.parents}, f".dockerignore leaves out {name}"


@pytest.mark.parametrize(
    ("service", "variable"),
    [("hbase", "HBASE_DATA"), ("init", "ADTARGET_HOME"), ("api", "ADTARGET_HOME")],
)
def test_state_is_on_a_volume_owned_by_the_images_user(app: str, variable: str) -> None:
    image = dockerfile(app)
    (folder,) = re.findall(rf"{variable}=(\S+)", image)
    (user,) = re.findall(r"^USER (\S+)", image, re.MULTILINE)
    assert user != "root"
    assert f"-o {user} -g {user} {folder}" in image
    assert folder in [volume.split(":")[1] for volume in SERVICES[app]["volumes"]]


@pytest.mark.parametrize("service", ["hbase", "api"])
def test_the_exposed_port_is_published_on_loopback_only(app: str) -> None:
    (exposed,) = re.findall(r"^EXPOSE (\d+)", dockerfile(app), re.MULTILINE)
    (published,) = SERVICES[app]["ports"]
    assert published.startswith("127.0.0.1:")
    assert published.endswith(f":{exposed}")


@pytest.mark.parametrize("key", [None, "a-key"])
def test_compose_accepts_the_file_and_passes_the_key_through(key: str | None) -> None:
    env = {name: value for name, value in os.environ.items() if name != "ADTARGET_API_KEY"}
    if key:
        env["ADTARGET_API_KEY"] = key
    command = [*compose_command(), "--env-file", os.devnull, "config", "--format", "json"]
    result = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    api = json.loads(result.stdout)["services"]["api"]
    assert api["environment"].get("ADTARGET_API_KEY") == key
