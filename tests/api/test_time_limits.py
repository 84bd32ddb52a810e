import time
from contextlib import closing

from fastapi import FastAPI
from fastapi.testclient import TestClient

from vitrify.api.problems import handle_errors
from vitrify.pool.background import BackgroundWorkers


def test_background_work_that_runs_out_of_time_is_a_503():
    app = FastAPI()
    handle_errors(app)

    @app.post("/gate")
    def gate():
        with closing(BackgroundWorkers(1)) as workers:
            workers.run(time.sleep, 60, time_limit_s=0.199997)

    reply = TestClient(app).post("/gate")
    assert (reply.status_code, reply.headers["retry-after"]) == (503, "1")
    assert reply.json()["detail"].endswith("deadline of 0.2 s")
