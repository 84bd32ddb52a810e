import json
import os
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from datetime import timedelta

import psutil
import pytest
from sqlalchemy import func, select

from vitrify.engines.catalogue import engine_named
from vitrify.errors import ConflictError
from vitrify.jobs.batches import cancel_batch
from vitrify.jobs.kinds import batch as kind
from vitrify.jobs.runner import running_jobs
from vitrify.store import batches, job_leases, schema
from vitrify.store.batch_tables import batch_inputs
from vitrify.usecases import batch_solving, batch_splitting
from vitrify.usecases.batch_results import Results
from vitrify.usecases.batches import get_batch
from vitrify.usecases.service import open_service


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    small = engine_named("sqp")._replace(chunk_rows=4)
    monkeypatch.setattr(batch_splitting, "engine_named", lambda _: small)
    monkeypatch.setattr(kind, "_MOST_SAMPLED", 1)


@pytest.fixture
def on_solve(monkeypatch):
    """Solves chunks in this process, and first calls a function with the count so far."""

    def on_solve(function):
        calls = []

        def solve(*arguments):
            calls.append(threading.current_thread())
            function(len(calls))
            return batch_solving.solve_chunk(*arguments)

        monkeypatch.setattr(kind, "_FEW_CHUNKS", 1000)
        monkeypatch.setattr(kind, "solve_chunk", solve)
        return calls

    return on_solve


def count(service, table):
    with service.database.read() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def rows_of(service, batch_id, **more):
    content = b"".join(Results(service, batch_id, **more).download("jsonl"))
    return [json.loads(line) for line in content.splitlines()]


@pytest.fixture
def ends_whole(service, until):
    def ends_whole(batch_id, feeds):
        until(lambda: get_batch(service, batch_id).finished_at)
        batch, rows = get_batch(service, batch_id), rows_of(service, batch_id)
        assert [row["id"] for row in rows] == [f"f{row}" for row in range(feeds)]
        assert count(service, schema.outcomes) == sum(batch.summary.statuses.values()) == feeds
        assert count(service, batch_inputs) == 0
        return rows

    return ends_whole


def test_two_instances_share_a_batch_and_store_a_chunk_once_though_both_solve_it(
    service, order, on_solve, ends_whole, monkeypatch
):
    monkeypatch.setattr(batches, "LEASE", timedelta(seconds=-1))  # every claim has run out
    both = threading.Barrier(2, timeout=60)
    calls = on_solve(lambda number: number <= 2 and both.wait())
    batch_id = order(18)
    with open_service(service.settings) as other, running_jobs(service), running_jobs(other):
        ends_whole(batch_id, 18)
    assert len(calls) > 5


def test_a_cancelled_batch_does_not_pass_for_a_whole_one(service, order, on_solve, until):
    pages = []

    def cancel_at_the_third(number):
        if number == 3:
            pages.append(Results(service, batch_id, partial=True).page(2, 100))
            cancel_batch(service, batch_id)

    on_solve(cancel_at_the_third)
    batch_id = order(18)
    with running_jobs(service):
        until(lambda: get_batch(service, batch_id).state == "cancelled")
    assert (len(pages[0].results), pages[0].next_offset, pages[0].complete) == (6, 8, False)
    with pytest.raises(ConflictError, match="cancelled, with 8 of 18"):
        Results(service, batch_id)
    *rows, last = rows_of(service, batch_id, partial=True)
    assert (len(rows), last["status"]) == (8, "incomplete")
    assert (count(service, schema.outcomes), count(service, batch_inputs)) == (8, 0)


def test_a_feed_that_breaks_the_solver_fails_alone(
    service, order, on_solve, ends_whole, monkeypatch
):
    def formulate(site, feeds, *rest, real=batch_solving.formulate):
        if any(feed.id == "f2" for feed in feeds):
            raise ZeroDivisionError
        return real(site, feeds, *rest)

    monkeypatch.setattr(batch_solving, "formulate", formulate)
    batch_id = order(5)
    with running_jobs(service):
        rows = ends_whole(batch_id, 5)
    assert [row["id"] for row in rows if row["status"] == "failed"] == ["f2"]


def test_a_batch_keeps_the_models_of_its_upload(
    service, order, ends_whole, promote_cautious_models
):
    batch_id = order(2)
    promote_cautious_models(service)
    later_id = order(2)
    with running_jobs(service):
        while not all(get_batch(service, own).finished_at for own in (batch_id, later_id)):
            time.sleep(0.02)
    pinned, later = (rows_of(service, own)[0]["waste_loading"] for own in (batch_id, later_id))
    assert pinned > later
    assert {model.version for model in get_batch(service, batch_id).models.values()} == {1}


@pytest.mark.slow
def test_a_batch_outlives_a_killed_worker_and_a_killed_service(
    service, order, environment, ends_whole, until, monkeypatch
):

    batch_id = order(600)

    def passes(done):
        return until(lambda: get_batch(service, batch_id).progress.done > done)

    command = [sys.executable, "-m", "vitrify.cli", "serve", "--port", "0"]
    with subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.DEVNULL) as own:
        try:
            passes(0)
            (worker,) = (child for child in psutil.Process(own.pid).children() if child.nice())
            worker.kill()
            passes(get_batch(service, batch_id).progress.done + 8)
        finally:
            own.kill()
    assert get_batch(service, batch_id).state == "running"
    monkeypatch.setattr(kind, "_FEW_CHUNKS", 1000)
    with running_jobs(service):
        ends_whole(batch_id, 600)


def test_a_batch_on_dask_outlives_a_killed_worker(service, order, ends_whole, until, tmp_path):
    distributed = pytest.importorskip("distributed")
    with ExitStack() as stack:

        def start(program, *arguments):
            command = [sys.executable, "-m", f"distributed.cli.{program}", *map(str, arguments)]
            command += ["--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", str(file)]
            command += ["--dashboard-address", "127.0.0.1:0"]
            environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
            process = subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        file = tmp_path / "scheduler.json"
        start("dask_scheduler", "--port", 0)
        workers = [start("dask_worker", "--nthreads", 1, "--no-nanny") for _ in range(2)]
        until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        service.settings = service.settings.model_copy(update={"dask_scheduler": address})
        batch_id = order(160)
        with running_jobs(service):
            until(lambda: get_batch(service, batch_id).progress.done)
            workers[0].kill()
            assert get_batch(service, batch_id).progress.done < 160
            ends_whole(batch_id, 160)
        with distributed.Client(address) as client:
            ran_there = client.run(
                lambda: "vitrify.usecases.batch_solving" in __import__("sys").modules
            )
        assert list(ran_there.values()) == [True]


def test_what_a_dead_instance_held_is_taken_over(service, order, ends_whole, monkeypatch):
    batch_id = order(9)
    with monkeypatch.context() as patch, service.database.write() as connection:
        for module in (batches, job_leases):
            patch.setattr(module, "LEASE", timedelta(seconds=0.5))
        assert job_leases.take(connection, batch_id)
        assert batches.claim(connection, batch_id)
    with running_jobs(service):
        ends_whole(batch_id, 9)
