"""The worked example of each strategy, through HTTP."""

import csv
import gzip
from collections import Counter, defaultdict
from math import sqrt
from statistics import mean

import pytest

from tests.support.clients import Api
from tests.support.needs import dataset


def push(api, strategy, user="david", **query):
    answer = api.push(userId=user, strategy=strategy, fallback="false", explain="true", **query)
    assert all(ad["evidence"] for ad in answer["ads"])
    return answer


def like(api, **liked):
    api.events(*({"userId": u, "adId": a, "type": "like"} for u in liked for a in liked[u].split()))


@pytest.fixture
def api(api):
    for ad_id in ("batman", "spiderman", "wonder_woman", "superman", "aqua_man"):
        api.ad(ad_id, "super-heroes")
    api.ad("avatar", "fantasy")
    return api


def test_interests_match_industries_and_tags_each_ad_once(api):
    for ad_id in ("superman", "aqua_man"):
        api.ok("DELETE", f"/v1/ads/{ad_id}")
    for ad_id, industry in {
        "dragon_age": "Fantasy",
        "valerian": "sci-fi",
        "garfield": "humour",
    }.items():
        api.ad(ad_id, industry)
    api.ad("fantastic_four", "super-heroes", tags=["Sci-Fi"])
    api.ok("PATCH", "/v1/users/user:david", {"interests": ["fantasy", "super-heroes", "sci-fi"]})

    assert push(api, "interests").ids == [
        *(
            "fantastic_four",
            "avatar",
            "batman",
            "dragon_age",
            "spiderman",
            "valerian",
            "wonder_woman",
        )
    ]
    like(api, eve="garfield")
    assert push(api, "interests", "eve").ids == ["garfield"]


def test_neighbours_bring_what_they_like_less_the_visitors_own(site, api):
    like(api, david="spiderman batman", pieter="wonder_woman batman")

    api = site.build()

    assert push(api, "neighbours").ids == ["wonder_woman"]
    like(api, newcomer="wonder_woman")
    assert push(api, "neighbours", "newcomer").ids == ["batman"]


def test_a_neighbour_at_a_distance_of_exactly_one_brings_good_ratings(site, api):
    def rate(api, user, **ratings):
        api.events(
            *(
                {"userId": user, "adId": a, "type": "rating", "rating": r}
                for a, r in ratings.items()
            )
        )

    rate(api, "david", spiderman=3, batman=4, superman=3)
    rate(api, "pieter", batman=3, wonder_woman=1, aqua_man=5, superman=4)

    api = site.build()

    assert push(api, "ratings").scores == {"aqua_man": 5}
    assert push(site.worker(ADTARGET_RATING_DISTANCE="0.99"), "ratings").ids == []
    rate(api, "david", wonder_woman=5)
    assert push(api, "ratings").ids == []


def test_friends_likes_are_counted_within_an_industry(site, api):
    like(api, pieter="batman wonder_woman", vassilis="wonder_woman superman", katrin="avatar")
    api.ok("PATCH", "/v1/users/user:david", {"friends": ["pieter", "vassilis", "katrin"]})

    api = site.build()

    scores = push(api, "friends", adHy="super-heroes").scores
    assert list(scores.items()) == [("wonder_woman", 2), ("batman", 1), ("superman", 1)]
    api.ok("DELETE", "/v1/users/user:pieter")
    assert push(api, "friends").scores == {"avatar": 1, "superman": 1, "wonder_woman": 1}


def test_text_ranks_by_relevance_in_any_script_and_follows_the_catalogue(api):
    api.ad("long", "Books", title="sale", text="a hero " + "and many other words " * 10)
    api.ad("short", "Books", title="Hero sale", text="hero")
    for n in range(20):
        api.ad(f"filler{n}", "Other", title="sale")

    assert push(api, "text", q="HERO").ids == ["short", "long"]
    assert (
        max(push(api, "text", q="sale").scores.values())
        < push(api, "text", q="hero").scores["long"] / 5
    )

    api.ad("wood", "Furniture", title="实木家具特价")
    api.ad("fridge", "Other", title="家电")
    api.ok("DELETE", "/v1/ads/short")
    assert push(api, "text", q="家具").ids == ["wood"]
    assert [ad["adId"] for ad in api.get("/v1/ads", q="hero")["ads"]] == ["long"]
    assert api.get("/v1/industries", q="新款家具 sale")["industries"][0]["adHy"] == "Furniture"
    api.events({"userId": "david", "type": "search", "query": "家具"})
    assert push(api, "text").ids == ["wood"]


def test_attributes_alone_predict_the_industry(site, api):
    api.ad("comic", "Manga")
    ages = [10 + n * 7 % 50 for n in range(100)]
    api.events(
        *(
            {"userId": n, "age": age, "adId": "comic" if age <= 20 else "avatar", "bill": False}
            for n, age in enumerate(ages)
        )
    )

    api = site.build()

    api.ok("PATCH", "/v1/users/user:david", {"age": 17})
    assert push(api, "attributes").industries == {"Manga"}
    assert push(api, "attributes", "stranger", age=45).industries == {"fantasy"}


def test_recent_clicks_count_more_and_next_follows_the_newest_click(site, api):
    visits = {
        "ann": "batman avatar superman",
        "bob": "batman avatar",
        "cy": "avatar",
        "di": "aqua_man",
    }
    api.events(
        *(
            {"userId": user, "adId": ad_id, "time": 1_700_000_000 + n + 10**7 * (user == "di")}
            for user, ads in visits.items()
            for n, ad_id in enumerate(ads.split())
        )
    )

    api = site.build()

    assert push(api, "popular").ids == ["aqua_man", "avatar", "batman", "superman"]
    api.click(userId="david", adId="batman")
    assert push(api, "next").scores == {"avatar": 2, "superman": 0.5}


@pytest.mark.slow
def test_ratings_and_friends_agree_with_brute_force_on_filmtrust(embedded):
    data = dataset("filmtrust")
    embedded.cli("import", "ads", data / "ads.csv")
    embedded.cli("import", "friends", data / "friends.csv")
    embedded.cli("replay", data / "events.csv.gz")
    api = embedded.build(ADTARGET_GOOD_RATING="3.5")
    rated, friends = defaultdict(dict), defaultdict(list)
    with gzip.open(data / "events.csv.gz", "rt") as file:
        # Of two ratings at one time, the higher counts.
        for row in sorted(csv.DictReader(file), key=lambda row: row["rating"]):
            rated[row["userId"]][row["adId"]] = float(row["rating"])
    for row in csv.DictReader((data / "friends.csv").read_text().splitlines()):
        friends[row["userId"]].append(row["friendId"])

    for user in [*list(rated)[::25], *list(friends)[::25]]:
        own, votes = rated[user], defaultdict(list)
        for theirs in list(rated.values()):
            gaps = [(own[ad] - theirs[ad]) ** 2 for ad in own.keys() & theirs.keys()]
            for ad, rating in theirs.items() if gaps and sqrt(mean(gaps)) <= 1 else ():
                if rating >= 3.5 and ad not in own:
                    votes[ad].append(rating)
        liked = Counter(
            ad for friend in friends[user] for ad, r in rated[friend].items() if r >= 3.5
        )
        by_ratings = push(api, "ratings", user, limit=1000).scores
        by_ratings |= push(api, "ratings", user, limit=1000, offset=1000).scores

        assert by_ratings == pytest.approx({ad: mean(given) for ad, given in votes.items()})
        assert push(api, "friends", user, limit=1000).scores == liked


def test_every_strategy_shows_something_in_the_demo(demo):
    api = Api(demo.url)

    for strategy in [
        *("industry", "popular", "next", "related", "bought-with", "interests", "neighbours"),
        *("ratings", "friends", "text", "attributes", "best"),
    ]:
        assert strategy in push(api, strategy, "u0").reasons
