"""Workers and the service are killed, stopped and hung; nothing may be left behind."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.pool import work
from tests.pool.watching import descendant_named, eventually, has_ended
from vitrify.errors import UnavailableError

kill_or_stop = pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=str)


@kill_or_stop
def test_an_idle_worker_is_replaced_unasked(start_pool, blow):
    pool = start_pool()
    worker = psutil.Process(pool.pids[0])
    worker.send_signal(blow)
    eventually(lambda: pool.restarts == 1 and pool.ready)
    assert has_ended(worker)
    assert pool.submit(work.is_warm, timeout_s=60).result()


@kill_or_stop
def test_a_task_that_a_dead_worker_never_read_goes_to_the_next(start_pool, blow):
    pool = start_pool()
    os.kill(pool.pids[0], blow)
    assert pool.submit(len, bytes(5_000_000), timeout_s=60).result() == 5_000_000


def test_a_worker_killed_in_a_solve_takes_its_solver_and_nothing_else(
    start_pool, occupy, temp_root
):
    pool = start_pool(size=2)
    bystander, release = occupy(pool)
    doomed = pool.submit(work.hang_in_the_solver, timeout_s=60)
    solver = descendant_named(os.getpid(), "apm")
    [gekko_folder] = temp_root.glob("*/*")
    solver.parent().kill()
    with pytest.raises(UnavailableError, match="died"):
        doomed.result()
    assert pool.submit(work.is_warm, timeout_s=60).result()
    eventually(lambda: has_ended(solver))
    assert not gekko_folder.parent.exists()
    release()
    assert bystander.result() in pool.pids
    assert pool.restarts == 1


def test_a_stuck_worker_is_replaced_at_the_deadline(start_pool, temp_root):
    pool = start_pool()
    [folder] = temp_root.iterdir()
    stuck = pool.submit(work.hang_with_a_child, timeout_s=1.5)
    child = descendant_named(pool.pids[0], "sleep")
    with pytest.raises(UnavailableError, match="deadline"):
        stuck.result(60)
    assert pool.submit(work.is_warm, timeout_s=60).result()
    eventually(lambda: has_ended(child))
    assert not folder.exists()


def test_replacements_leak_no_descriptors_or_processes(start_pool):
    pool = start_pool()
    this = psutil.Process()
    descriptors, children = this.num_fds(), len(this.children())
    for _ in range(3):
        with pytest.raises(UnavailableError, match="died"):
            pool.submit(os._exit, 1, timeout_s=60).result()
    assert pool.submit(work.is_warm, timeout_s=60).result()
    assert this.num_fds() <= descriptors
    assert len(this.children()) <= children


SERVICE = """
import signal, time
from tests.pool import work
from vitrify.pool.workers import WorkerPool

signal.signal(signal.SIGINT, signal.default_int_handler)
pool = WorkerPool(3, 2, work.warm_up)
pool.start()
try:
    pool.submit(work.hang_with_a_child, timeout_s=60)
    pool.submit(work.hang_in_the_solver, timeout_s=60)
    time.sleep(60)
except KeyboardInterrupt:
    pool.close(grace_s=0.1)
"""


@pytest.mark.parametrize(("blow", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 0)])
def test_nothing_outlives_the_service(temp_root, blow, status):
    with subprocess.Popen(
        [sys.executable, "-c", SERVICE],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"TMPDIR": str(temp_root)},
        stderr=subprocess.PIPE,
        process_group=0,
    ) as service:
        try:
            descendant_named(service.pid, "sleep")
            descendant_named(service.pid, "apm")
            family = psutil.Process(service.pid).children(recursive=True)
            assert len(list(temp_root.iterdir())) == 3
        finally:
            os.killpg(service.pid, blow)  # a terminal sends Ctrl-C to the whole group
        _, errors = service.communicate(timeout=60)
    assert (service.returncode, errors) == (status, b"")
    eventually(lambda: all(has_ended(process) for process in family))
    assert list(temp_root.iterdir()) == []
