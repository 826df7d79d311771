"""Changes reach every worker."""

import pytest

from tests.support.processes import eventually


def seen_by_all(api, expected):
    """Each call is a new connection, which any worker may take."""
    return all(api.push(ip="1.1.1.1").ids == expected for _ in range(20))


@pytest.mark.both_stores
def test_imports_api_changes_and_shell_edits_reach_every_worker(site, cli):
    api = site.serve(workers=3)

    cli("import", "ads", site.file("ads.csv", "adId,adHy,adMoney,comp\na,x,1,m\nb,x,2,m\n"))
    assert seen_by_all(api, ["b", "a"])

    api.ok("PATCH", "/v1/ads/a", {"adMoney": "3"})
    eventually(lambda: seen_by_all(api, ["a", "b"]))

    site.type_in("ADVERT", "b", adProperty__adMoney="4")
    cli("refresh")
    assert seen_by_all(api, ["b", "a"])

    site.store.delete("ADVERT", [b"b"])
    # The wait between scans is 200 times as long as the last one took, on however busy a machine.
    eventually(lambda: seen_by_all(api, ["a"]), seconds=240)


def test_a_worker_that_misses_more_changes_than_the_feed_keeps_reloads(embedded):
    writer, reader = embedded.worker(), embedded.app()
    for n in range(300):
        writer.ad(f"ad{n}")

    reader.follower.catch_up()

    assert len(reader.catalogue) == 300
