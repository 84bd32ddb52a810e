"""Background workers that outlive their job."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from tests.pool.watching import eventually
from vitrify.errors import UnavailableError
from vitrify.pool.background import BackgroundWorkers, Spares, TimeLimitError


def pid_for_a_job(spares):
    with closing(BackgroundWorkers(1, spares)) as workers:
        return workers.run(os.getpid)


def test_the_next_job_gets_the_same_worker_until_the_server_stops():
    with closing(Spares()) as spares:
        first = pid_for_a_job(spares)
        assert pid_for_a_job(spares) == first
        assert psutil.Process(first).nice() > psutil.Process().nice()
    assert not psutil.pid_exists(first)
    assert not psutil.pid_exists(pid_for_a_job(spares))


def test_a_worker_that_was_stopped_at_work_or_ran_out_of_time_is_not_kept(tmp_path):
    with closing(Spares()) as spares, ThreadPoolExecutor() as threads:
        busy, workers = pid_for_a_job(spares), BackgroundWorkers(1, spares)
        call = threads.submit(workers.run, os.system, f"touch '{tmp_path}/begun'; sleep 60")
        eventually((tmp_path / "begun").exists)
        workers.close()
        with pytest.raises(UnavailableError):
            call.result()
        assert not psutil.pid_exists(busy)

        late = pid_for_a_job(spares)
        with closing(BackgroundWorkers(1, spares)) as workers, pytest.raises(TimeLimitError):
            workers.run(time.sleep, 60, time_limit_s=0.1)
        assert not psutil.pid_exists(late)


def test_a_spare_that_died_meanwhile_is_replaced():
    with closing(Spares()) as spares:
        dead = psutil.Process(pid_for_a_job(spares))
        dead.kill()
        eventually(lambda: not dead.is_running())
        assert pid_for_a_job(spares) != dead.pid
