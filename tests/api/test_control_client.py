"""The example client, against the service behind a relay that fails in the ways a network does."""

import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from examples.control_client import FEED, Client, RefusedError, make_batch
from tests.deploy.processes import free_port, started


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def waits(monkeypatch):
    """The client's pauses, which are skipped."""
    seen = []
    clock = type("Clock", (), {"sleep": seen.append, "monotonic": time.monotonic})
    monkeypatch.setattr("examples.control_client.time", clock)
    return seen


@contextmanager
def relay(service_client, faults):
    """Each request meets the next fault: `busy`, `lost` once it is answered, or None."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            fault = faults.pop(0) if faults else None
            if fault == "busy":
                self.answer(503, {"Retry-After": "7"}, b"")
                return
            reply = service_client.post(self.path, content=body, headers=dict(self.headers))
            if fault != "lost":
                self.answer(reply.status_code, reply.headers, reply.content)

        def answer(self, status, headers, content):
            self.send_response_only(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(content)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def control_key(client, allow_simulated):
    key = {"name": "dcs", "role": "control_system", "allow_simulated": allow_simulated}
    return client.post("/v1/keys", json=key).json()["secret"]


def test_each_step_is_stored_once_whatever_replies_are_lost(own_client, waits):
    faults = ["busy", "lost", None, "lost", None, "lost"]
    with relay(own_client, faults) as url:
        client = Client(url, control_key(own_client, True))
        made = make_batch(client, "B-1")
        assert make_batch(client, "B-1") == made
    assert made["acceptable"] and made["further_additions_kg"]
    assert len(waits) == 4 and waits[0] >= 7
    assert len(own_client.get("/v1/formulations").json()["formulations"]) == 2
    steps = own_client.get(f"/v1/formulations/{made['formulation_id']}/steps").json()
    assert len(steps["verifications"]) == 1


def test_a_refusal_is_not_retried_and_patience_ends(own_client, waits):
    def refusal(body, key):
        with pytest.raises(RefusedError) as refused:
            client.post("/v1/optimize", {"feed": FEED} | body, key)
        return refused.value.kind

    with relay(own_client, faults := []) as url:
        client = Client(url, control_key(own_client, False), patience_s=5)
        assert refusal({}, "a") == "forbidden"
        own_client.patch("/v1/keys/dcs", json={"allow_simulated": True})
        assert refusal({"engine": "none"}, "a") == "invalid-input"
        assert refusal({"engine": "sqp", "min_waste_loading": 0.6}, "a") == "no-feasible-recipe"
        assert refusal({}, "a") == "conflict"
        faults.append("busy")
        with pytest.raises(TimeoutError, match="503"):
            client.post("/v1/optimize", {"feed": FEED}, "b")
    assert not waits


@pytest.mark.deploy
def test_a_request_outlives_a_crash_of_the_service(environment, monkeypatch):
    key, port = "a-key-for-this-test-only", str(free_port())
    for name, value in (environment | {"VITRIFY_ADMIN_KEY": key}).items():
        monkeypatch.setenv(name, value)
    serve = [sys.executable, "-m", "vitrify.cli", "serve", "--port", port]
    client = Client(f"http://127.0.0.1:{port}", key)
    with ThreadPoolExecutor(1) as thread:
        with started(serve, stdout=subprocess.DEVNULL) as first:
            before = make_batch(client, "B-1")
            first.send_signal(signal.SIGSTOP)  # the next request is accepted, and then hangs
            under_way = thread.submit(make_batch, client, "B-2")
            time.sleep(0.5)
            first.kill()
        with started(serve, stdout=subprocess.DEVNULL):
            assert under_way.result()["additions_kg"] == before["additions_kg"]
            assert make_batch(client, "B-1") == before
