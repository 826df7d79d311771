"""What generators of clients need from schema/openapi.json."""

import json
import re

import jsonschema_rs
import pytest

from tests.support.needs import ROOT


def with_null_types(schema):
    """JSON Schema has no `nullable`."""
    converted = {"anyOf": [schema, {"type": "null"}]}
    return converted if schema.get("nullable") is True else schema


TEXT = (ROOT / "schema/openapi.json").read_text()
DOCUMENT = json.loads(TEXT, object_hook=with_null_types)
OPERATIONS = [
    operation | {"parameters": [*path.get("parameters", ()), *operation.get("parameters", ())]}
    for path in DOCUMENT["paths"].values()
    for method, operation in path.items()
    if method != "parameters"
]


def validate(value, schema):
    root = {"allOf": [schema], "components": DOCUMENT["components"]}
    jsonschema_rs.Draft4Validator(root).validate(value)


def test_every_operation_has_a_short_id_of_its_own():
    ids = [operation["operationId"] for operation in OPERATIONS]

    assert sorted(ids) == sorted(set(ids))
    assert [name for name in ids if not re.fullmatch("[a-z][A-Za-z]{2,23}", name)] == []
    assert {"push", "decide", "putCampaign", "listCampaigns", "deliveryReport"} <= set(ids)


def test_every_operation_has_an_example_and_every_example_fits_its_schema():
    for operation in OPERATIONS:
        bodies = operation.get("requestBody", {}).get("content", {})
        parts = [*bodies.values(), *operation["parameters"]]
        needed = [part for part in operation["parameters"] if part.get("required")]
        needed += [body for kind, body in bodies.items() if kind == "application/json"]
        for answer in operation["responses"].values():
            parts += [*answer.get("content", {}).values(), *answer.get("headers", {}).values()]
        shown = [part for part in parts if "example" in part]

        assert shown and all(part in shown for part in needed), operation["operationId"]
        for part in shown:
            validate(part["example"], part["schema"])


def test_no_object_is_typed_as_empty():
    def check(schema):
        if schema.get("type") == "object":
            assert schema.keys() & {"properties", "additionalProperties"}, schema
        return schema

    # apispec writes a reference that may be null as a choice between it and such an object.
    json.loads(re.sub(r'"anyOf": \[\s*\{[^{}]*\},', '"anyOf": [', TEXT), object_hook=check)


def test_answers_with_money_in_them_fit_their_schemas(site):
    now = [1_750_000_000_000]
    api = site.worker(now=lambda: now[0], ADTARGET_EXPERIMENT="industry=50,popular=50")
    api.ok("PUT", "/v1/merchants/Velo", {"prepaid": True})
    api.ok("POST", "/v1/merchants/Velo/credit", {"amount": "50"})
    api.campaign("autumn", price="0.40")
    page = api.ok("POST", "/v1/decisions", {"ip": "11.11.11.1", "slots": [{}], "explain": True})
    offer = page["slots"][0]["ads"][0]["offerId"]
    answers = [
        ("FilledPage", page),
        ("BatchReceipt", api.events({"type": "impression", "offerId": offer})),
        ("Receipt", api.click(offerId=offer)),
        ("Push", api.push(ip="11.11.11.1", explain="true", track="true")),
        ("AdPage", api.get("/v1/ads")),
        ("CampaignPage", api.get("/v1/campaigns")),
        ("DeliveryReport", api.get("/v1/reports/delivery", by="arm")),
        ("DeliveryReport", api.get("/v1/reports/delivery", by="day,campaignId,placement")),
        ("Statement", api.get("/v1/merchants/Velo/credit")),
    ]
    now[0] += 40 * 86_400_000
    closed = api.ok("POST", "/v1/invoices", {"month": "2025-06"})

    assert closed["invoices"][0]["lines"]
    for name, answer in [*answers, ("InvoiceList", closed)]:
        validate(answer, {"$ref": f"#/components/schemas/{name}"})
    with pytest.raises(jsonschema_rs.ValidationError):
        validate(closed, {"$ref": "#/components/schemas/DeliveryReport"})
