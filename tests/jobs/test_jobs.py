import math
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import psutil
import pytest

from vitrify.errors import InvalidInputError, UnavailableError, VitrifyError
from vitrify.jobs import foreground, runner
from vitrify.jobs.context import JobContext, JobStoppedError
from vitrify.jobs.kind import Kind
from vitrify.jobs.queue import Order, get_job, submit
from vitrify.spec import Spec
from vitrify.store import job_leases, keys


class Ask(Spec):
    number: int = 0


@pytest.fixture
def kinds(monkeypatch):
    """The functions of made-up kinds, by name."""
    functions = {}
    for module in (runner, foreground):
        monkeypatch.setattr(module, "kind_named", lambda name: Kind(Ask, functions[name]))
    return functions


def test_a_job_runs_with_no_server_and_its_workers_report_progress(service, kinds, until):
    seen = []

    def run(context, request):
        context.run(context.report, 1, 4, "roots")
        until(lambda: seen and seen[-1].stage == "roots")
        roots = context.map(math.sqrt, [request.number, int(context.file("more"))])
        context.finish(lambda _: {"roots": roots})

    kinds["roots"] = run
    job = foreground.run_job(service, Order("roots", Ask(number=4), {"more": b"9"}), seen.append)
    assert (job.result["roots"], job.created_by) == ([2, 3], "command line")
    assert any((own.done, own.total) == (1, 4) and own.time_left_s is not None for own in seen)


def test_a_job_gives_way_only_where_there_are_live_requests(service, kinds):
    def run(context, _):
        niceness = context.run(os.nice, 0)
        context.finish(lambda _: {"niceness": niceness})

    kinds["nice"] = run
    assert foreground.run_job(service, Order("nice", Ask())).result == {"niceness": os.nice(0)}
    with service.workers():
        assert foreground.run_job(service, Order("nice", Ask())).result["niceness"] > os.nice(0)


def test_a_job_that_kills_its_worker_fails_after_three_attempts(service, kinds):
    attempts = []
    kinds["fatal"] = lambda context, _: (attempts.append(1), context.run(os._exit, 1))
    with pytest.raises(VitrifyError, match="worker died"):
        foreground.run_job(service, Order("fatal", Ask()))
    assert len(attempts) == 3


def test_a_result_that_cannot_be_stored_leaves_nothing(service, kinds):
    def commit(connection):
        keys.put(connection, "half", "admin", "secret")
        raise InvalidInputError("too few rows")

    kinds["half"] = lambda context, _: context.finish(commit)
    with pytest.raises(VitrifyError, match="too few rows"):
        foreground.run_job(service, Order("half", Ask()))
    with service.database.read() as connection:
        assert not keys.exists(connection, "half")


def test_cancelling_frees_the_worker_and_other_kinds_never_wait(service, kinds, own_client, until):
    workers = []

    def endless(context, _):
        workers.append(context.run(os.getpid))
        context.run(time.sleep, 600)

    kinds["endless"] = endless
    kinds["quick"] = lambda context, _: context.finish(lambda _: {})
    first, second, quick = (
        submit(service, Order(kind, Ask()), None).answer.id
        for kind in ("endless", "endless", "quick")
    )
    until(lambda: workers and get_job(service, quick).state == "succeeded")
    queued = own_client.get("/v1/jobs", params={"state": "queued"}).json()["jobs"]
    assert [job["id"] for job in queued] == [second]
    assert own_client.post(f"/v1/jobs/{first}/cancel").json()["state"] == "cancelled"
    until(lambda: len(workers) == 2)
    assert not psutil.pid_exists(workers[0])
    page = own_client.get("/v1/jobs", params={"limit": 2}).json()
    rest = own_client.get("/v1/jobs", params={"cursor": page["next_cursor"]}).json()
    assert [job["id"] for job in page["jobs"] + rest["jobs"]] == [quick, second, first]


def test_only_the_current_owner_may_finish(service, tmp_path, monkeypatch):
    job_id = submit(service, Order("any", Ask()), None).answer.id
    with service.database.write() as connection:
        with monkeypatch.context() as patch:
            patch.setattr(job_leases, "LEASE", timedelta(seconds=-1))
            dead = job_leases.take(connection, job_id)
        living = job_leases.take(connection, job_id)
        assert job_leases.take(connection, job_id) is None
    with pytest.raises(JobStoppedError):
        JobContext(service, dead, tmp_path).finish(lambda _: {"by": "dead"})
    JobContext(service, living, tmp_path).finish(lambda _: {"by": "living"})
    assert get_job(service, job_id).result == {"by": "living"}


def test_a_stop_puts_a_job_back_and_the_queue_is_bounded(service, kinds, until):
    kinds["endless"] = lambda context, _: (context.stopped.wait(), context.check())
    service.settings = service.settings.model_copy(update={"job_limit": 1})
    job_id = submit(service, Order("endless", Ask()), None).answer.id
    with runner.running_jobs(service):
        until(lambda: get_job(service, job_id).state == "running")
    assert get_job(service, job_id).state == "queued"
    with pytest.raises(UnavailableError, match="waiting already"):
        submit(service, Order("endless", Ask()), None)


def test_orders_that_race_do_not_pass_the_limit(service):
    service.settings = service.settings.model_copy(update={"job_limit": 1})

    def is_accepted(_):
        with suppress(UnavailableError):
            slow = Order("any", Ask(), prepare=lambda _: time.sleep(0.2))
            return bool(submit(service, slow, None))

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(is_accepted, range(4))).count(True) == 1
