"""What can be checked about the images and the Compose file without a Docker engine."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import fields
from pathlib import Path
from typing import get_args

import pytest
import yaml

from adtarget.domain.settings import Settings
from tests.support.needs import ROOT
from tests.support.processes import clean_environment

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def dockerfile(service: str) -> str:
    build = SERVICES[service]["build"]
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
def test_copied_files_are_in_the_build_context(service: str) -> None:
    rules = (ROOT / ".dockerignore").read_text().split()
    allowed = {path for rule in rules if rule.startswith("!") for path in ROOT.glob(rule[1:])}
    sources = re.findall(r"^COPY (?!--from)(.+) \S+$", dockerfile(service), re.MULTILINE)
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
def test_state_is_on_a_volume_owned_by_the_images_user(service: str, variable: str) -> None:
    image = dockerfile(service)
    (folder,) = re.findall(rf"{variable}=(\S+)", image)
    (user,) = re.findall(r"^USER (\S+)", image, re.MULTILINE)
    assert user != "root"
    assert f"-o {user} -g {user} {folder}" in image
    assert folder in [volume.split(":")[1] for volume in SERVICES[service]["volumes"]]


def test_nginx_is_the_only_way_to_the_api_and_has_its_files() -> None:
    configuration = (ROOT / "nginx/adtarget.conf").read_text()
    (exposed,) = re.findall(r"^EXPOSE (\d+)", dockerfile("api"), re.MULTILINE)
    mounted = {volume.split(":")[0] for volume in SERVICES["nginx"]["volumes"]}

    assert "ports" not in SERVICES["api"]
    assert f"server api:{exposed};" in configuration
    published = [port.rpartition(":")[2] for port in SERVICES["nginx"]["ports"]]
    assert published == re.findall(r"listen (\d+)", configuration)
    assert mounted > {f"./nginx/{file.name}" for file in (ROOT / "nginx").iterdir()}


def resolved(**variables: str) -> dict:
    """The services, as Compose reads them."""
    command = [*compose_command(), "--env-file", os.devnull, "config", "--format", "json"]
    env = clean_environment(**variables)
    result = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["services"]


def ports(services: dict) -> set[tuple[str, str]]:
    return {(p["host_ip"], p["published"]) for s in services.values() for p in s.get("ports", [])}


def test_with_nothing_set_only_loopback_is_published_and_no_certificate_is_needed() -> None:
    services = resolved()

    assert ports(services) == {("127.0.0.1", port) for port in ("8000", "8443", "9090")}
    assert services["api"]["environment"].get("ADTARGET_API_KEY") is None
    assert services["nginx"]["volumes"][-1]["type"] == "volume"


def test_the_key_the_ports_and_the_certificate_can_be_set(tmp_path: Path) -> None:
    services = resolved(
        ADTARGET_API_KEY="a-key",
        ADTARGET_PORT="8001",
        ADTARGET_TLS_BIND="0.0.0.0:443",
        ADTARGET_TLS_FOLDER=str(tmp_path),
    )

    assert ports(services) == {("127.0.0.1", "8001"), ("0.0.0.0", "443"), ("127.0.0.1", "9090")}
    assert services["api"]["environment"]["ADTARGET_API_KEY"] == "a-key"
    assert services["nginx"]["volumes"][-1]["source"] == str(tmp_path)


def test_every_setting_is_passed_on_but_the_store_and_the_home_folder() -> None:
    names = {f"ADTARGET_{get_args(setting.type)[1]}" for setting in fields(Settings)}

    services = resolved(**dict.fromkeys(names, "from-the-host"))

    for service in ("api", "builder", "init"):
        given = services[service]["environment"]
        left_out = {name for name in names if "from-the-host" not in given.get(name, "")}
        assert left_out == {"ADTARGET_STORE", "ADTARGET_HOME"}, "list it in docker-compose.yml"
