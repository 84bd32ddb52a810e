"""Results, order and bounds, on real processes."""

import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from tests.pool import work
from tests.pool.watching import eventually
from vitrify.errors import InvalidInputError, UnavailableError
from vitrify.pool.workers import Priority, WorkerPool


def test_results_and_exceptions_come_back_and_the_worker_lives_on(start_pool):
    pool = start_pool()
    assert pool.submit(divmod, 7, 2, timeout_s=60).result() == (3, 1)
    assert pool.submit(bytes.upper, b"a" * 5_000_000, timeout_s=60).result() == b"A" * 5_000_000
    assert pool.submit(work.refuse, timeout_s=60).exception().field == "feed.volume_l"
    for function, kind, text in [
        (work.refuse, InvalidInputError, "must be positive"),
        (work.raise_awkwardly, RuntimeError, "salt and slag"),
        (threading.Lock, TypeError, "cannot pickle"),
    ]:
        with pytest.raises(kind, match=text):
            pool.submit(function, timeout_s=60).result()
    assert pool.pids == [pool.submit(os.getpid, timeout_s=60).result()]
    assert pool.restarts == 0


def test_each_of_many_callers_gets_its_own_answer(start_pool):
    pool = start_pool(size=2)
    with ThreadPoolExecutor(8) as callers:
        answers = callers.map(lambda n: pool.submit(pow, n, 2, timeout_s=60).result(), range(500))
    assert list(answers) == [n * n for n in range(500)]


def test_gekko_solves_in_the_workers_own_folder_on_one_thread(start_pool, temp_root, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    pool = start_pool()
    objective, folder = pool.submit(work.solve_hock_schittkowski_71, timeout_s=60).result()
    assert objective == pytest.approx(17.0140173, abs=1e-5)  # the published optimum
    assert Path(folder).parent.parent == temp_root
    assert pool.submit(work.blas_threads, timeout_s=60).result() <= {1}


def test_priorities_go_in_order_and_cannot_fill_each_others_queue(start_pool, occupy):
    pool = start_pool(queue_limit=2)
    _, release = occupy(pool)
    ran_at = {}
    for priority in reversed(Priority):
        submit = partial(pool.submit, time.monotonic_ns, timeout_s=60, priority=priority)
        ran_at[priority, 0], ran_at[priority, 1] = submit(), submit()
        with pytest.raises(UnavailableError, match="queue is full"):
            submit()
    assert pool.queue_depth == 4
    release()
    assert sorted(ran_at, key=lambda key: ran_at[key].result()) == sorted(ran_at)
    assert Priority.CONTROL < Priority.LIVE


def test_a_cancelled_task_frees_its_place_and_never_runs(start_pool, occupy, tmp_path):
    pool = start_pool(queue_limit=1)
    _, release = occupy(pool)
    for _ in range(2):
        assert pool.submit(os.mkdir, tmp_path / "ran", timeout_s=60).cancel()
    assert pool.queue_depth == 0
    last = pool.submit(abs, -1, timeout_s=60, priority=Priority.CONTROL)
    release()
    assert last.result() == 1
    assert not (tmp_path / "ran").exists()


def test_waiting_counts_towards_the_deadline(start_pool, occupy, tmp_path):
    pool = start_pool()
    running, release = occupy(pool)
    with pytest.raises(UnavailableError, match="deadline"):
        pool.submit(os.mkdir, tmp_path / "ran", timeout_s=0.05).result(60)
    release()
    assert pool.pids == [running.result()]
    pool.close()
    assert not (tmp_path / "ran").exists()


def test_a_deadline_spent_in_the_queue_does_not_cost_a_healthy_worker(start_pool, tmp_path):
    pool = start_pool()
    pool.submit(time.sleep, 1.0, timeout_s=60)
    with pytest.raises(UnavailableError, match="deadline"):
        pool.submit(work.wait_for_file, tmp_path / "gate", timeout_s=1.5).result(60)
    (tmp_path / "gate").touch()
    assert pool.submit(work.is_warm, timeout_s=60).result()
    assert pool.restarts == 0


def test_a_failing_warm_up_is_explained_and_retried(start_pool, tmp_path):
    pool = start_pool(warm_up=partial(work.warm_up_if_present, tmp_path / "models"), wait=False)
    waiting = pool.submit(abs, -1, timeout_s=60)
    eventually(lambda: "FileNotFoundError" in pool.problem)
    assert not pool.ready
    assert not waiting.done()
    (tmp_path / "models").touch()
    assert waiting.result() == 1
    assert pool.problem is None


def test_a_hanging_warm_up_is_cut_short(start_pool):
    pool = start_pool(warm_up=partial(time.sleep, 600), wait=False, warm_up_timeout_s=0.1)
    eventually(lambda: pool.restarts)
    assert "stuck while warming up" in pool.problem


def test_background_workers_yield_the_cpu_within_our_session(start_pool):
    live, background = start_pool(), start_pool(background=True)
    assert live.submit(work.cpu_priority, timeout_s=60).result() == work.cpu_priority()
    niceness, policy = background.submit(work.cpu_priority, timeout_s=120).result()
    assert niceness == min(os.nice(0) + 10, 19)
    assert sys.platform != "linux" or policy == os.SCHED_BATCH
    [pid] = background.pids
    assert (os.getpgid(pid), os.getsid(pid)) == (pid, os.getsid(0))


def test_closing_finishes_accepted_work_and_refuses_more(start_pool):
    pool = start_pool()
    accepted = [pool.submit(time.sleep, 0.05, timeout_s=60) for _ in range(3)]
    pool.close(grace_s=60)
    assert [future.exception(0) for future in accepted] == [None] * 3
    assert (pool.ready, pool.pids) == (False, [])
    with pytest.raises(UnavailableError, match="stopping"):
        pool.submit(abs, 1, timeout_s=60)


def test_closing_is_firm_once_the_grace_is_over(start_pool, occupy):
    pool = start_pool()
    futures = [occupy(pool)[0], pool.submit(abs, 1, timeout_s=60)]
    pool.close(grace_s=0.05)
    for future in futures:
        with pytest.raises(UnavailableError, match="stopping"):
            future.result(0)


def test_a_pool_that_was_not_started_refuses_work():
    with pytest.raises(UnavailableError, match="not been started"):
        WorkerPool(1, 1, work.warm_up).submit(abs, 1, timeout_s=60)
