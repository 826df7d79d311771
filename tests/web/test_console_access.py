"""Every route of the console, with a merchant's key, beside a second merchant."""

import re

from tests.support.console import Console

THEIRS = {"comp": "Zed", "ad": "ad-2", "campaign": "campaign-2", "number": "2"}
NO_ONES = {"comp": "Zod", "ad": "ad-7", "campaign": "campaign-7", "number": "7"}


def stock(api, comp, n, secret):
    """All that a merchant can have. `secret` is in each of its texts."""
    merchant = api.with_key(comp=comp, name=secret)
    api.ok("PUT", f"/v1/merchants/{comp}", {"name": secret, "prepaid": True})
    api.ok("POST", f"/v1/merchants/{comp}/credit", {"amount": "10", "note": secret})
    api.campaign(f"campaign-{n}", comp, ads=[], price="9", budget="10", name=secret)
    api.ad(f"ad-{n}", secret, None, comp, title=secret, campaignId=f"campaign-{n}")
    api.click(userId=f"u{n}", adId=f"ad-{n}", query=secret, placement=secret)
    api.events({"type": "purchase", "userId": f"u{n}", "adId": f"ad-{n}", "orderId": secret})
    merchant.ok("PATCH", f"/v1/ads/ad-{n}", {"text": secret})
    return merchant


def questions(view, names):
    """No parameter, then each that can name something, and each grouping; also as a file."""
    taken = getattr(view, "parameters", {}).values()
    asked = [{}, *({"by": by} for by in ("ad", "campaign", "merchant") if "by" in taken)]
    asked += [{name: names[name]} for name in taken if name in names]
    asked += [{name: one} for name in ("id", "q") if name in taken for one in names.values()]
    return asked + [query | {"format": "csv"} for query in asked if "format" in taken]


def test_a_merchant_finds_and_changes_nothing_of_anothers(api):
    mine = stock(api, "Velo", 1, "own-words")
    stock(api, "Zed", 2, "secret-words")
    api.ad("ad-3", comp="Velo")
    api.click(userId="u3", adId="ad-3")
    api.ok("PATCH", "/v1/ads/ad-3", {"comp": "Zed", "title": "secret-words"})
    api.ok("POST", "/v1/invoices", {"month": api.app.clock.day(api.app.clock.now())[:7]})
    console, admin = Console(api, mine.key), Console(api)
    token = console.get("").typed("token").split()[0]
    held = ("/v1/changes?comp=Zed", "/v1/merchants/Zed/credit", "/v1/keys", "/v1/invoices")
    before, showing_mine, showing_theirs = [api.get(path) for path in held], set(), set()

    for rule in api.target.url_map.iter_rules():
        name, view = (
            rule.endpoint.removeprefix("console."),
            api.target.view_functions[rule.endpoint],
        )
        if name == rule.endpoint or name in ("sign_in", "sign_out", "no_such_page"):
            continue
        is_open = "merchant" in getattr(view, "roles", ()) or name == "overview"
        pairs = list(zip(questions(view, THEIRS), questions(view, NO_ONES), strict=True))
        for theirs, no_ones in pairs[: None if is_open else 1] if "GET" in rule.methods else ():
            reply = console.client.get(rule.rule, query_string=theirs)
            assert reply.status_code < 500 and (is_open or reply.status_code == 403), name
            for word in {"secret-words", "Zed", "ad-2", "campaign-2"} - {*theirs.values()}:
                assert word not in reply.text, (name, theirs, word)
            if theirs != no_ones and "format" not in theirs and "q" not in theirs:
                # What is someone else's is answered just as what is no one's.
                other = console.client.get(rule.rule, query_string=no_ones)
                assert outcome(reply) == outcome(other), (name, theirs)
            showing_mine |= {name} if "own-words" in reply.text else set()
        if (
            is_open
            and "GET" in rule.methods
            and "secret-words" in admin.get(rule.rule).response.text
        ):
            showing_theirs.add(name)
        for item in ("ad-2", "campaign-2", "Zed") if "POST" in rule.methods else ():
            form = {"token": token, "id": item, "confirmed": "1", "status": "paused"}
            form |= {"comp": "Zed", "amount": "5", "once": "x", "decision": "approve"}
            form |= {"version": "x", "kind": "products", "item": "x", "title": "Taken"}
            for query in ({}, {"id": item}, {"comp": "Zed"}):
                reply = console.client.post(rule.rule, query_string=query, data=form)
                assert reply.status_code < 500 and "secret-words" not in reply.text, (name, query)

    assert [api.get(path) for path in held] == before
    # The walk would have seen a leak: the same pages do show these words to those who may see them.
    assert showing_mine >= {"report", "search_terms", "orders", "credit", "changes", "approvals"}
    assert showing_theirs >= {"search_terms", "orders", "changes", "approvals"}


def outcome(reply):
    return reply.status_code, re.sub(
        r"[27]|Z[eo]d", "", str(reply.headers.getlist("Adtarget-Warning"))
    )
