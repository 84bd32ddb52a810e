import json
import socket
import time

from bench.common import KEY, running_service
from bench.missions import write_mission
from vitrify.jobs.queue import get_job
from vitrify.usecases.service import open_service


def test_a_stop_finishes_requests_and_hands_jobs_back(environment, settings, feed, tmp_path):
    body = json.dumps({"feed": feed}).encode()
    head = f"POST /v1/optimize HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {KEY}\r\n"
    head += f"Expect: 100-continue\r\nContent-Length: {len(body)}\r\n\r\n"
    with running_service(**environment) as client:
        with write_mission(tmp_path / "feeds.csv", 1000, 1).open("rb") as file:
            query = {"unit": "mol/L", "engine": "gekko"}  # slow, so that it outlasts the stop
            job = client.post("/v1/batches", params=query, files={"file": file}).json()
        for _ in range(600):
            if client.get(f"/v1/jobs/{job['id']}").json()["state"] == "running":
                break
            time.sleep(0.05)
        with socket.create_connection(("127.0.0.1", client.base_url.port), 60) as line:
            line.sendall(head.encode())
            assert b"100 Continue" in line.recv(100)
            client.process.terminate()
            time.sleep(0.5)
            line.sendall(body)
            answer = line.makefile("rb").read()
        assert client.process.wait(60) == 0
    assert answer.startswith(b"HTTP/1.1 200")
    assert json.loads(answer.partition(b"\r\n\r\n")[2])["status"] == "optimal"
    with open_service(settings) as service:
        assert get_job(service, job["id"]).state == "queued"
