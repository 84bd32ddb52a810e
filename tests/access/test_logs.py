import json
import logging

import pytest
from fastapi.testclient import TestClient

from vitrify.api.logs import JsonLines
from vitrify.settings import Settings


@pytest.fixture
def logged(caplog, service):
    caplog.set_level(logging.INFO, "vitrify")
    caplog.handler.setFormatter(JsonLines(service.settings))
    return lambda: [json.loads(line) for line in caplog.text.splitlines()]


def test_one_id_ties_the_reply_the_problem_and_the_log(own_client, logged):
    reply = own_client.get("/v1/formulations/none", headers={"X-Request-ID": "shift-7"})
    own_client.get("/healthz")
    (line,) = logged()
    assert reply.headers["X-Request-ID"] == reply.json()["request_id"] == "shift-7"
    wanted = {"request_id": "shift-7", "route": "/v1/formulations/{id}", "status": 404}
    assert line.items() >= (wanted | {"key": "admin", "level": "info"}).items()


@pytest.mark.parametrize("given", ["", "two words", '"quoted"', "x" * 129, "a-key-for-tests-only"])
def test_an_unsound_id_is_replaced(client, given):
    made = client.get("/healthz", headers={"X-Request-ID": given}).headers["X-Request-ID"]
    assert len(bytes.fromhex(made)) == 12


def test_a_fault_of_ours_carries_its_id(own_client, service, logged, monkeypatch):
    monkeypatch.setattr(service.database, "read", lambda: {}["private"])
    careless = TestClient(own_client.app, raise_server_exceptions=False, headers=own_client.headers)
    reply = careless.get("/v1/formulations")
    (line,) = [line for line in logged() if line.get("status") == 500]
    assert reply.headers["X-Request-ID"] == reply.json()["request_id"] == line["request_id"]


def test_a_misplaced_key_reaches_no_log(own_client, key_for, logged):
    secret = key_for("scientist")["Authorization"].split()[1]
    own_client.get(f"/v1/jobs/{secret}?key={secret}", headers={"X-Request-ID": secret})
    assert logged()[-1]["status"] == 404
    assert secret not in str(logged())


def test_secrets_are_hidden_in_messages_and_tracebacks():
    url = "postgresql://user:long%20secret@127.0.0.1/db"
    formatter = JsonLines(Settings(admin_key="my-own-admin-key", database_url=url))
    text = f"{url} long secret my-own-admin-key password=pw1 x://u:pw2@h \ud800\nkept"
    record = logging.LogRecord("x", logging.ERROR, "", 0, text, (), (OSError, OSError(text), None))
    line = formatter.format(record)
    assert "\n" not in line
    assert all(json.loads(line)[field].endswith("kept") for field in ("message", "exception"))
    assert not any(secret in line for secret in ("secret", "admin-key", "pw1", "pw2"))
