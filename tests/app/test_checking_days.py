import json

from tests.support.clock import Now


def test_a_range_of_days_finds_only_the_faults_of_those_days(site, cli):
    api = site.worker(now=(now := Now("2024-06-01T12:00:00Z")))
    api.ad("sofa")
    for day in range(3):
        api.click(userId=f"u{day}", adId="sofa")
        now.advance(86_400)
    account = json.loads(cli.cells("ACCOUNT", "ad:sofa")["spend"])
    account["days"]["2024-06-02"] = "7"
    site.type_in("ACCOUNT", "ad:sofa", a__spend=json.dumps(account))
    site.store.delete("USER", [b"user:u2"])

    def found(*flags, status):
        result = cli.json("check", *flags, status=status)
        return result["events"], result["examples"]

    assert found("--to", "2024-06-01", status=0) == (1, [])
    assert found("--from", "2024-06-02", "--to", "2024-06-02", status=1) == (1, ["sofa"])
    assert found("--from", "2024-06-03", status=1) == (1, ["user:u2"])
    assert "whole ledger" in cli("check", "--repair", "--from", "2024-06-03", status=2).stderr
