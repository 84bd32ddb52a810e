"""A Dask cluster that loses its parts."""

import operator
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.pool import work
from tests.pool.watching import eventually
from vitrify.errors import InvalidInputError, UnavailableError
from vitrify.pool import cluster as module
from vitrify.pool.cluster import Cluster

distributed = pytest.importorskip("distributed")


@pytest.fixture
def dask_cluster(tmp_path):
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        local_directory=tmp_path,
        scheduler_kwargs={"dashboard": False},
    ) as cluster:
        yield cluster


@pytest.fixture
def stopped():
    return threading.Event()


@pytest.fixture
def cluster(dask_cluster, stopped, monkeypatch):
    monkeypatch.setattr(module, "_CONNECT_WITHIN_S", 2)
    with closing(Cluster(dask_cluster.scheduler_address, stopped)) as cluster:
        yield cluster


def test_each_call_runs_anew_and_errors_come_back_as_they_are(cluster):
    assert cluster.size == 1
    assert cluster.run(time.monotonic_ns) < cluster.run(time.monotonic_ns)
    assert cluster.run(operator.add, (abs, -1), ("x",)) == (abs, -1, "x")  # no task, to Dask
    with pytest.raises(InvalidInputError, match="must be positive"):
        cluster.run(work.refuse)


def test_a_lost_scheduler_is_a_fault_that_a_job_tries_again_after(cluster, dask_cluster):
    dask_cluster.close()
    eventually(lambda: cluster._client.status == "closed")
    with pytest.raises(UnavailableError):
        cluster.run(abs, -1)
    with pytest.raises(UnavailableError):
        _ = cluster.size


def test_a_stop_ends_the_wait_for_a_result_that_was_lost_on_its_way(cluster, dask_cluster, stopped):
    asked = threading.Event()

    async def lose(**_):
        asked.set()
        await dask_cluster.scheduler.finished()

    dask_cluster.scheduler.handlers["gather"] = lose
    threads = ThreadPoolExecutor(1)
    running = threads.submit(cluster.run, abs, -1)
    assert asked.wait(30)
    stopped.set()
    assert isinstance(running.exception(10), UnavailableError)
