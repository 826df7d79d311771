import json

from tests.support.clients import Api


def test_each_role_may_do_its_own_work_until_revoked(site, cli):
    site.api.ad("sofa", comp="Mine")
    site.api.ad("sedan", comp="Other")
    url = site.serve().target
    made = cli.json("keys", "create", "--role", "ad-server")
    server = Api(url, made["key"])
    merchant = Api(url, cli("keys", "create", "--role=merchant", "--comp=Mine").stdout.strip())

    server.events(*({"ip": "1.1.1.1", "adId": ad_id} for ad_id in server.push(ip="1.1.1.1").ids))
    assert list(merchant.delivered()) == ["sofa"]
    for api, method, path in [
        *((server, "GET", "/v1/users/1.1.1.1"), (server, "DELETE", "/v1/ads/sofa")),
        *((server, "GET", "/v1/reports/delivery"), (merchant, "GET", "/v1/push?ip=1.1.1.1")),
        *((merchant, "GET", "/v1/reports/charges?comp=Other"), (merchant, "GET", "/v1/keys")),
    ]:
        assert api.call(method, path).status == 403, path
    assert made["key"] not in json.dumps(cli.rows("META"))

    cli("keys", "revoke", made["id"])

    assert {server.call("GET", "/v1/push", ip="1.1.1.1").status for _ in range(20)} == {401}
    assert [key["comp"] for key in cli.json("keys", "list")["keys"]] == ["Mine"]
