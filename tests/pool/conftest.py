import tempfile

import pytest

from tests.pool import work
from tests.pool.watching import eventually
from vitrify.pool.workers import WorkerPool


@pytest.fixture
def temp_root(tmp_path, monkeypatch):
    """The folder in which workers' temp folders appear."""
    root = tmp_path / "temp"
    root.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(root))
    return root


@pytest.fixture
def start_pool(temp_root):
    pools = []

    def start(size=1, queue_limit=8, warm_up=work.warm_up, wait=True, **options):
        pool = WorkerPool(size, queue_limit, warm_up, **options)
        pools.append(pool)
        pool.start()
        if wait:
            eventually(lambda: pool.ready)
        return pool

    yield start
    for pool in pools:
        pool.close(grace_s=0)
    assert list(temp_root.iterdir()) == []


@pytest.fixture
def occupy(tmp_path):
    """Keep one worker busy. Returns the task's future, and a function that lets it finish."""

    def hold(pool):
        gate = tmp_path / "gate"
        future = pool.submit(work.wait_for_file, gate, timeout_s=60)
        eventually(gate.with_suffix(".waiting").exists)
        return future, gate.touch

    return hold
