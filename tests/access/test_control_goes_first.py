import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import anyio
import pytest

from vitrify.api.lanes import Lanes
from vitrify.settings import Settings
from vitrify.store.caller import ApiKey, acting_for
from vitrify.store.shared_database import Turns

CONTROL, OTHER = ApiKey(1, "dcs", "control_system"), ApiKey(2, "lab", "scientist")


def wait_until(holds):
    deadline = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_recipe_while_others_hold_every_worker_thread_and_connection(
    own_client, service, key_for, feed, monkeypatch
):
    control = key_for("control_system", allow_simulated=True)
    scientist, body = key_for("scientist"), {"feed": feed, "engine": "sqp"}
    limit, stuck, release = service.settings.queue_limit, [], threading.Event()

    def slow_history(*_):
        stuck.append(1)
        release.wait(60)
        return []

    monkeypatch.setattr("vitrify.usecases.models.list_models", slow_history)
    with ThreadPoolExecutor(250) as threads, service.workers() as pool, ExitStack() as held:
        held.callback(pool.close, grace_s=0)
        held.callback(release.set)
        wait_until(pool.submit(time.sleep, 60, timeout_s=60).running)
        for _ in range(limit):
            threads.submit(own_client.post, "/v1/optimize", json=body, headers=scientist)
        wait_until(lambda: pool.queue_depth == limit)
        assert own_client.post("/v1/optimize", json=body, headers=scientist).status_code == 503
        for _ in range(200):  # more than there are threads
            threads.submit(own_client.get, "/v1/models", headers=scientist)
        wait_until(lambda: len(stuck) > 40)
        for _ in range(20):  # all that the ordinary pool has
            held.enter_context(service.database.read())

        answer = own_client.post("/v1/optimize", json=body, headers=control)
        assert (answer.status_code, answer.json().get("status")) == (200, "optimal")
        assert pool.queue_depth == limit


def test_the_control_system_is_the_next_writer(service):
    if not service.database.is_sqlite:
        pytest.skip("only SQLite has a single writer")
    order = []

    def write(key, label):
        with acting_for(key), service.database.write():
            order.append(label)

    with ThreadPoolExecutor(4) as threads, service.database.write():
        for place, key in enumerate([OTHER, None, OTHER, CONTROL], start=1):
            threads.submit(write, key, place)
            wait_until(lambda place=place: service.database.writers.waiting == place)
    assert order == [4, 1, 2, 3]


def test_a_writer_that_gave_up_leaves_the_line(monkeypatch):
    monkeypatch.setattr("vitrify.store.shared_database._WAIT_S", 0.01)
    turns = Turns()
    with turns.turn(False), pytest.raises(Exception, match="busy"), turns.turn(True):
        pass
    with turns.turn(False):
        assert turns.waiting == 0


def test_large_bodies_wait_for_the_control_system_and_small_ones_do_not():
    order = []

    async def scene():
        lanes = Lanes(Settings())

        async def parse(size_bytes):
            await lanes.turn_to_parse(OTHER, size_bytes)
            order.append(size_bytes)

        async with anyio.create_task_group() as group, lanes.place_for(CONTROL):
            group.start_soon(parse, 3_000_000)
            group.start_soon(parse, 500)
            await anyio.sleep(0.05)
            order.append("control")

    anyio.run(scene)
    assert order == [500, "control", 3_000_000]
