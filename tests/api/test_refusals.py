import json

import anyio
import pytest

from vitrify.api.app import openapi_document

GUARDED = [
    (method, path)
    for path, operations in openapi_document()["paths"].items()
    for method in operations
    if path.startswith("/v1")
]


def problem(response, status):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    body = json.loads(response.text, parse_constant=pytest.fail)
    assert body["status"] == status
    assert body["type"].startswith("urn:vitrify:problem:")
    return body


def post_endless_body(client, headers):
    """The status, and how many bytes the service had read by then."""
    sent, read = [], []

    async def receive():
        read.append(100_000)
        return {"type": "http.request", "body": b" " * 100_000, "more_body": len(read) < 100}

    async def send(message):
        sent.append(message)

    scope = {"type": "http", "method": "POST", "path": "/v1/optimize", "query_string": b""}
    scope["headers"] = [(name.encode(), value.encode()) for name, value in headers.items()]
    anyio.run(client.app, scope, receive, send)
    return sent[0]["status"], sum(read)


@pytest.mark.parametrize(("method", "path"), GUARDED)
@pytest.mark.parametrize("header", [b"", b"Bearer wrong", b"Basic YTpi", b"Bearer \xff"])
def test_every_route_needs_a_key(client, method, path, header):
    response = client.request(method, path, headers={"Authorization": header})
    problem(response, 401)
    assert response.headers["WWW-Authenticate"] == "Bearer"


def test_a_body_is_read_only_with_a_key_and_only_up_to_the_limit(client):
    key = {"authorization": client.headers["authorization"]}
    assert post_endless_body(client, {}) == (401, 0)
    assert post_endless_body(client, key) == (413, 1_100_000)
    assert post_endless_body(client, key | {"content-length": "1000001"}) == (413, 0)
    assert "1 MB" in problem(client.post("/v1/optimize", content=b" " * 1_000_001), 413)["detail"]


@pytest.mark.parametrize(
    ("old", "new", "field", "cause"),
    [
        ("5.392", "NaN", "feed.composition.Na", "finite"),
        ("5.392", "-Infinity", "feed.composition.Na", "finite"),
        ("5.392", "1e999", "feed.composition.Na", "finite"),
        ("5.392", "9" * 400, "feed.composition.Na", "number"),
        ("5.392", "-1", "feed.composition.Na", "greater than or equal to 0"),
        ("5.392", '"5.392"', "feed.composition.Na", "number"),
        ("5.392", "5392", "feed.composition.Na", "mol/L"),
        ('"Al"', '"Na20"', "feed.composition.Na20", "Na2O"),
        ('"Al"', '"S": 0.1, "Al"', "feed.composition", "SO4"),
        ('"K": 0.1015, ', "", "feed.composition", "K"),
        ('"volume_l": 1000, ', "", "feed", "size"),
        ('"composition"', '"compositon"', "feed.compositon", "unknown field"),
        ('"id": "', '"id": "\\u0000', "feed.id", "NUL"),
        ('"feed"', '"confidence": 0.8, "feed"', "confidence", "below the plant's"),
        ('"feed"', '"plant": "nowhere", "feed"', "plant", "demo-law"),
        ('"feed"', '"unavailable": ["gold"], "feed"', "unavailable", "gold"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_input_is_named(client, feed, old, new, field, cause):
    text = json.dumps({"feed": feed | {"id": "A"}}).replace(old, new)
    body = problem(client.post("/v1/optimize", content=text), 422)
    assert body["field"].startswith(field)
    assert cause in body["errors"][0]["cause"]


@pytest.mark.parametrize(
    ("content", "status", "cause"),
    [
        (b"", 400, "not valid JSON"),
        (b'{"feed": ', 400, "line 1"),
        (b'{"feed": {"composition": {"Na": 1, "Na": 2}}}', 400, 'duplicate key "Na"'),
        (b"[" * 100_000, 400, "nested too deeply"),
        (b'{"feed": {"id": "\\ud800"}}', 400, "not valid JSON"),
        (b'{"feed": "\xff"}', 400, "utf-8"),
        (b"[]", 422, "body: this must be a JSON object"),
        (b"null", 422, "body"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_json_is_explained(client, content, status, cause):
    assert cause in problem(client.post("/v1/optimize", content=content), status)["detail"]


@pytest.mark.parametrize(
    "query", ["limit=0", "cursor=x", "feed_id=%00", "since=2026-01-01T00:00", "staus=optimal"]
)
def test_a_bad_filter_is_named(client, query):
    assert problem(client.get(f"/v1/formulations?{query}"), 422)["field"] == query.split("=")[0]


@pytest.mark.parametrize(
    "path", ["/nothing", "/docs/assets/x", "/v1/formulations/%00", "/v1/formulations/f_" + "f" * 40]
)
def test_not_found(client, path):
    problem(client.get(path), 404)


def test_wrong_method(client):
    response = client.get("/v1/optimize")
    problem(response, 405)
    assert response.headers["Allow"] == "POST"
