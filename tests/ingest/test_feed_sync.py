"""`import ads --sync` keeps a merchant's ads in step with its feed."""

import gzip
import io
import json
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adtarget.ingest.ad_preview import preview
from adtarget.ingest.product_feeds import FeedLoader, FeedTerms
from adtarget.ingest.records import Options
from adtarget.storage.stores.base import StoreUnavailable
from adtarget.storage.stores.sqlite import SQLiteStore
from adtarget.storage.tables.feed import ChangeFeed
from tests.support.feeds import BID, paused, product, rss, sync, tsv

ALL = ["bed", "desk", "lamp", "sofa"]
PRODUCTS = [product(name) for name in ALL]


@pytest.fixture
def shop(site):
    sync(site, ALL)
    return site


def test_what_leaves_is_paused_and_runs_again_when_it_is_back(shop, api):
    api.ad("sedan", comp="Taobao")

    account = json.loads(sync(shop, ALL[1:]).stdout)

    assert account == {"read": 3, "stored": 0, "duplicate": 3, "rejected": 0} | {
        "new": 0,
        "changed": 0,
        "paused": 1,
        "resumed": 0,
    }
    assert api.get("/v1/ads/bed")["pausedBy"] == "feed"
    assert set(shop.worker().push(ip="11.11.11.1").ids) == {"desk", "lamp", "sofa", "sedan"}
    assert json.loads(sync(shop, "id\n" + "\n".join(ALL)).stdout)["resumed"] == 1
    assert not paused(shop)


def test_an_ad_runs_if_it_is_for_sale_and_no_person_has_paused_it(site, api, cli):
    shops = count()

    @settings(max_examples=8)
    @given(st.lists(st.sampled_from(["in_stock", "out_of_stock", "gone", "pause"]), max_size=5))
    def check(steps):
        name, by_hand = f"ad{next(shops)}", False
        sync(site, [name], "--force")
        for step in steps:
            if step == "pause":
                by_hand = True
                api.ok("PATCH", f"/v1/ads/{name}", {"status": "paused"})
            else:
                sync(site, [] if step == "gone" else [product(name, availability=step)], "--force")
            assert (name in paused(site)) == (by_hand or step != "in_stock")

    check()


@pytest.mark.both_stores
def test_a_pause_typed_over_the_feeds_is_a_persons_even_after_a_restore(shop, tmp_path):
    sync(shop, ALL[2:])
    shop.type_in("ADVERT", "bed", adProperty__status="paused")
    shop.cli("export", tmp_path / "export")

    sync(shop, ALL)
    assert paused(shop) == {"bed"}

    shop.empty().cli("restore", tmp_path / "export")
    sync(shop, ALL)
    assert paused(shop) == {"bed"}


def test_reading_an_ad_and_saving_it_leaves_the_pause_with_the_feed(shop, api):
    sync(shop, ALL[1:])
    api.ok("PUT", "/v1/ads/bed", api.get("/v1/ads/bed") | {"budget": "5"})

    sync(shop, ALL)

    assert not paused(shop)


def test_a_variants_row_does_not_resume_its_product(shop):
    sync(shop, "id,availability\nbed,out of stock\nbed,\ndesk,\nlamp,\nsofa,\n")

    assert paused(shop) == {"bed"}


def test_pausing_over_half_changes_nothing_without_the_flag(shop, cli):
    before, feed = cli.rows("ADVERT"), [product("bed", title="New"), "rug"]

    assert "3 of the 4 running ads" in sync(shop, feed, status=1).stderr
    assert "would be refused" in sync(shop, feed, "--dry-run", status=1).stdout
    assert "--force" in sync(shop, [], status=1).stderr
    assert cli.rows("ADVERT") == before

    sync(shop, feed, "--force")
    assert paused(shop) == {"desk", "lamp", "sofa"}


def test_a_rejected_row_is_still_in_the_feed(shop, tmp_path):
    feed = "id,budget\nbed,lots\ndesk,\nlamp,\n"

    sync(shop, feed, "--rejects", tmp_path / "bad.csv", status=3)

    assert paused(shop) == {"sofa"}
    assert "without --sync" in sync(shop, (tmp_path / "bad.csv").read_text(), status=1).stderr


@pytest.mark.parametrize("row", ['"bed,Bed', "bed,Bed,too many", ",Bed"])
def test_a_row_with_no_readable_id_may_be_any_product(shop, row):
    result = sync(shop, f"id,title\n{row}\ndesk,Desk\nlamp,Lamp\nsofa,Sofa\n", status=3)

    assert "since line 2 has no id" in result.stderr
    assert not paused(shop)


CHANGED = [one | {"title": "New"} for one in PRODUCTS]
CUT = {
    "xml": rss(CHANGED).rpartition("<item>")[0],
    "gzip": gzip.compress(tsv(CHANGED).encode())[:-12],
    "tsv": tsv(CHANGED).partition("example/lamp")[0],
}


@pytest.mark.parametrize("form", CUT)
def test_a_file_that_is_cut_short_changes_nothing(shop, cli, form):
    before = cli.rows("ADVERT")

    error = sync(shop, CUT[form], "--force", status=1).stderr

    assert "cut short" in error or "not a whole gzip file" in error
    assert cli.rows("ADVERT") == before


def test_a_feed_never_touches_another_merchants_ad(site, api, cli):
    api.ad("bed", comp="Taobao")
    api.campaign("theirs", comp="Taobao", ads=["desk"])
    before = cli.rows("ADVERT")
    feed = "id,adHy,comp,campaignId\nbed,x,,\ndesk,x,,\nlamp,x,Taobao,\nrug,x,,theirs\nsofa,x,velo,"

    error = sync(site, feed, status=3).stderr

    after = cli.rows("ADVERT")
    assert after.pop("sofa")["adProperty:comp"] == "Velo"
    assert after == before
    assert "2 such as" in error and "is taken by another merchant's ad" in error
    assert "is another merchant's campaign" in error and "differs from the feed's merchant" in error


def test_a_campaign_with_none_of_the_products_is_left_running(site, api):
    api.campaign("products", ads=ALL)
    api.campaign("banner")

    result = sync(site, ALL[1:], "--comp=velo")

    assert paused(site) == {"bed"}
    assert 'left running: "banner"' in result.stderr


def test_a_sale_that_the_feed_no_longer_lists_is_over(site, api):
    sync(site, [product("bed", sale_price="79.00 EUR")])
    api.ok("PATCH", "/v1/ads/bed", {"custom": {"badge": "New"}})

    sync(site, ["bed"])

    assert api.get("/v1/ads/bed")["custom"] == {"badge": "New", "price": "99.00 EUR"}


def test_without_sync_nothing_leaves_and_sync_needs_a_merchant(shop, cli):
    sync(shop, ALL[1:])

    cli("import", "ads", "-", "--comp=Velo", input="id,price\nbed,5\n")

    assert paused(shop) == {"bed"}
    assert "--comp" in cli("import", "ads", "-", "--sync", input="id\n", status=2).stderr


def test_only_the_changed_cells_are_written_and_announced(site, monkeypatch):
    products = [product(f"p{n}") for n in range(300)]
    sync(site, products)
    for one in products[::100]:
        one["price"] = "89.00 EUR"
    feed, put, written = ChangeFeed(site.store), SQLiteStore.put, []
    announced = feed.read().sequence

    def counted(store, table, changes):
        written.extend((key, *cells) for key, cells in changes.items() if table == "ADVERT")
        put(store, table, changes)

    monkeypatch.setattr(SQLiteStore, "put", counted)
    sync(site, products)
    sync(site, products)

    assert written == [(key, b"adProperty:custom.price") for key in (b"p0", b"p100", b"p200")]
    assert feed.read().sequence == announced + 3
    assert [ad_id for _, ad_id in feed.read().latest[-3:]] == ["p0", "p100", "p200"]


def test_a_retry_announces_what_an_interrupted_load_stored(shop, api, monkeypatch):
    def fail(*_):
        raise StoreUnavailable("timed out")

    with monkeypatch.context() as patched:
        patched.setattr(ChangeFeed, "publish", fail)
        sync(shop, ALL[1:], status=1)
    sync(shop, ALL[1:])

    api.app.follower.catch_up()
    assert "bed" not in api.push(ip="11.11.11.1").ids


def test_a_pause_made_while_the_feed_is_read_holds(shop, api, monkeypatch):
    sync(shop, ALL[1:])
    store_draft = FeedLoader.store_draft

    def after_a_pause(loader):
        api.ok("PATCH", "/v1/ads/bed", {"status": "paused"})
        store_draft(loader)

    monkeypatch.setattr(FeedLoader, "store_draft", after_a_pause)

    assert "edited while the feed was read" in sync(shop, ALL).stderr
    assert paused(shop) == {"bed"}


NEXT = [product("desk", price="89.00 EUR"), product("lamp"), product("sofa"), product("rug")]


def test_a_dry_run_lists_what_a_real_one_does_and_writes_nothing(shop, cli):
    before = cli.rows("ADVERT"), cli.rows("META")

    result = sync(shop, NEXT, "--dry-run", "--json")

    assert (cli.rows("ADVERT"), cli.rows("META")) == before
    assert 'changed "desk": custom.price "99.00 EUR" -> "89.00 EUR"' in result.stderr
    figures = json.loads(result.stdout)
    changes = {one["adId"]: one for one in figures.pop("changes")}
    kinds = {ad_id: one["change"] for ad_id, one in changes.items()}
    assert kinds == {"desk": "changed", "rug": "new", "bed": "paused"}
    price = {"before": "99.00 EUR", "after": "89.00 EUR"}
    assert changes["desk"]["fields"] == {"custom.price": price}
    assert json.loads(sync(shop, NEXT).stdout) == figures


def test_a_dry_run_of_a_plain_file_shows_its_changes_too(shop, cli):
    result = cli("import", "ads", "-", "--dry-run", BID, input="adId,tags\nbed,oak|large\n")

    assert 'changed "bed": tags nothing -> "oak, large"' in result.stderr
    assert "tags" not in cli.cells("ADVERT", "bed")


def test_a_preview_gives_the_changes_and_every_bad_row(shop, api):
    bad = [product(f"bad{n}", budget="lots") for n in range(30)]
    file, app = io.BytesIO(tsv(NEXT + bad).encode()), api.app
    options = Options(app.settings, constants={"adMoney": "0.20"})

    result = preview(app.catalogue, app.feed, file, "feed", options, FeedTerms("Velo", sync=True))

    assert [change[:2] for change in result.changes] == [
        *(("desk", "changed"), ("rug", "new"), ("bed", "paused"))
    ]
    assert [row.line for row in result.bad_rows] == list(range(6, 36))
    assert {row.error for row in result.bad_rows} == {'budget "lots" is not a number'}
    assert not paused(shop)
