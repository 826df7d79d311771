import pytest

from adtarget.cli.schema import schema_files
from tests.support.clients import KEY, Api
from tests.support.needs import ROOT


@pytest.mark.parametrize("key", [None, "wrong", "é"])
def test_v1_needs_the_key_and_health_does_not(embedded, key):
    api = Api(embedded.api.target, key)

    assert api.call("GET", "/v1/push", ip="1.1.1.1").status == 401
    assert api.call("GET", "/v1/nothing").status == 401
    assert [api.call("GET", path).status for path in ("/healthz", "/readyz")] == [200, 200]


def test_a_key_is_generated_once_kept_private_and_shown(embedded):
    api = embedded.serve(ADTARGET_API_KEY="")
    path = embedded.folder / "home/api-key"
    api.key = path.read_text().strip()

    assert api.push(ip="1.1.1.1").ids == []
    assert api.key in api.server.log.read_text()
    assert path.stat().st_mode & 0o077 == 0
    assert embedded.service(ADTARGET_API_KEY="").admin_key == api.key


def test_errors_are_json(embedded):
    api = embedded.api

    assert "error" in api.call("GET", "/nothing").json
    assert "POST" in api.call("GET", "/v1/clicks").headers["Allow"]
    assert "is not JSON" in api.call("POST", "/v1/clicks", data="{").json["error"]
    too_large = api.call("POST", "/v1/clicks", data=" " * (2**20 + 1))
    assert (too_large.status, "1,048,576" in too_large.json["error"]) == (413, True)


def test_serve_on_a_taken_port_says_so(embedded):
    port = embedded.serve(workers=1).server.port

    refused = embedded.cli("serve", "--bind", f"127.0.0.1:{port}", status=1)

    assert "already in use" in refused.stderr


def test_the_files_in_schema_match_the_code():
    for name, text in schema_files().items():
        assert (ROOT / "schema" / name).read_text() == text, "run: make schema"


def test_a_push_can_be_tried_on_the_docs_page(embedded, page):
    embedded.api.ad("sofa")
    page.goto(embedded.serve(workers=1).target + "/docs")

    page.get_by_role("button", name="Authorize").first.click()
    page.locator(".auth-container input").fill(KEY)
    page.locator(".auth-container button.authorize").click()
    page.get_by_role("button", name="Close").click()
    page.get_by_text("Choose ads for a visitor").click()
    page.get_by_role("button", name="Execute").click()

    assert "sofa" in page.locator(".live-responses-table").inner_text()
