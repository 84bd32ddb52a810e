"""Bodies that are too many, or too slow."""

import json
import tempfile
import tracemalloc

import anyio
import pytest

from vitrify.api.lanes import Lanes

FORM = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\n'
FIELDS = b",".join(b'"%d":0' % number for number in range(1000))


@pytest.mark.parametrize(
    ("route", "item", "count", "cause"),
    [
        ("predict", b"{}", 1_000_000, "20,000 items"),
        ("measurements", b"0.5", 1_000_000, "20,000 items"),
        ("predict", b"[" + b"[]," * 99 + b"[]]", 10_000, "100,000 arrays and objects"),
        ("predict", b"[" + b"0," * 999 + b"0]", 2000, "1,600,000 values"),
        ("optimize", b'{%s,"more":0}' % FIELDS, 100, "1,000 fields"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_too_many_values_are_refused_before_they_are_built(client, route, item, count, cause):
    content = b'{"glasses": [%s]}' % b",".join([item] * count)
    client.post(f"/v1/{route}", content=b"{}")
    tracemalloc.start()
    try:
        response = client.post(f"/v1/{route}", content=content)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (response.status_code, response.json()["field"]) == (422, "body")
    assert cause in response.json()["detail"]
    assert peak < len(content) + 15e6


@pytest.mark.parametrize(
    ("route", "field"), [("predict", "glasses"), ("measurements", "measurements")]
)
def test_a_long_list_is_read_only_to_its_first_bad_item(client, route, field):
    errors = client.post(f"/v1/{route}", json={field: [0] * 10_000}).json()["errors"]
    assert [error["field"] for error in errors] == [f"{field}.0"]


@pytest.fixture
def send_slowly(client, monkeypatch):
    """Posts pieces with a pause before each but the first. Gives the status, headers and body."""
    service = client.app.state.service
    monkeypatch.setattr(
        service, "settings", service.settings.model_copy(update={"upload_pause_s": 0.1})
    )

    async def post(route, pieces, pause_s, content_type="application/json"):
        sent, left = [], list(pieces)

        async def receive():
            await anyio.sleep(pause_s * (len(left) < len(pieces)))
            return {"type": "http.request", "body": left.pop(0), "more_body": bool(left)}

        async def send(message):
            sent.append(message)

        headers = {"authorization": client.headers["authorization"], "content-type": content_type}
        scope = {"type": "http", "method": "POST", "path": f"/v1/{route}", "query_string": b""}
        scope["headers"] = [(name.encode(), value.encode()) for name, value in headers.items()]
        await client.app(scope, receive, send)
        lanes = Lanes.of_this_loop(service.settings)
        assert lanes._others.value == lanes.places
        return sent[0]["status"], dict(sent[0]["headers"]), json.loads(sent[1]["body"])

    return lambda *arguments: anyio.run(post, *arguments)


@pytest.mark.parametrize(
    ("route", "content_type"),
    [
        ("predict", "application/json"),
        ("batches", "text/csv"),
        ("batches", "multipart/form-data; boundary=b"),
        ("datasets", "multipart/form-data; boundary=b"),
    ],
)
def test_a_stalled_body_is_given_up_with_its_files(send_slowly, monkeypatch, route, content_type):
    files, create = [], tempfile.TemporaryFile
    monkeypatch.setattr(
        tempfile, "TemporaryFile", lambda **own: files.append(create(**own)) or files[-1]
    )
    status, headers, problem = send_slowly(route, [FORM + b"1" * 2**21, b""], 3, content_type)
    assert (status, headers[b"connection"]) == (408, b"close")
    assert problem["type"].endswith("request-timeout")
    assert [file.closed for file in files] == [True] * (route != "predict")


def test_a_steady_body_may_take_longer_than_the_limit_but_a_trickle_may_not(send_slowly):
    request = b'{"glasses": [{"SiO2": 1}]}'
    assert send_slowly("predict", [*[b" " * 1000] * 30, request], 0.005)[0] == 200
    assert send_slowly("predict", [*[b" "] * 100, request], 0.005)[0] == 408
