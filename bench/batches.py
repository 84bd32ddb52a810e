"""Batches: time and memory at two sizes, live latency meanwhile, and a row against its feed."""

import csv
import random
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil

from bench.common import (
    CORES,
    VITRIFY,
    arguments,
    begin_table,
    benchmark_feeds,
    environment_with,
    in_turn_s,
    report,
    running_service,
    starter_site,
    timed,
)
from bench.missions import result_rows, upload, wait_for, write_mission
from bench.peers.tuned import quickest_peer


@contextmanager
def peak_memory(pid):
    """Yields a list whose one item becomes the peak of a process and its children, in GB.

    A page that they share counts once.
    """
    peak, ended, parent = [0.0], threading.Event(), psutil.Process(pid)

    def watch():
        while not ended.wait(1):
            with suppress(psutil.Error):
                family = (own.memory_full_info() for own in [parent, *parent.children(True)])
                peak[0] = max(peak[0], sum(getattr(own, "pss", own.rss) for own in family) / 1e9)

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield peak
    finally:
        ended.set()
        thread.join()


def over_http(mission, count):
    with (
        running_service(VITRIFY_WORKERS=str(CORES)) as client,
        peak_memory(client.process.pid) as peak,
    ):
        place, upload_s = timed(upload, client, mission)
        batch, solve_s = timed(wait_for, client, place)
        start = time.perf_counter()
        with client.stream("GET", f"{place}/results?format=csv") as reply:
            lines = sum(block.count(b"\n") for block in reply.iter_bytes())
        download_s = time.perf_counter() - start
    assert lines == count + 1
    print(f"  upload {upload_s:.1f} s, solve {solve_s:.1f} s, download {download_s:.1f} s")
    print(f"  {batch['summary']['statuses']}, Gekko {batch['summary']['agreement']}")
    return upload_s + solve_s + download_s, peak[0]


def by_command(mission, count):
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "results.csv")
        settings = environment_with(VITRIFY_DATA_DIR=folder, VITRIFY_WORKERS=CORES)
        command = [*VITRIFY, "optimize", mission, "--unit", "mol/L"]
        start = time.perf_counter()
        process = subprocess.Popen([*command, "-o", output], env=settings)
        with peak_memory(process.pid) as peak:
            assert process.wait() == 0
            seconds = time.perf_counter() - start
        with output.open("rb") as file:
            assert sum(1 for _ in file) == count + 1
    return seconds, peak[0]


def live_p95_s(client, feeds, engine):
    """Requests come at random moments, so that they do not fall into step with the batch."""
    seconds, pauses = [], random.Random(0)
    for feed in feeds:
        time.sleep(pauses.uniform(0, 0.05))
        body = {"feed": feed.model_dump(exclude_defaults=True), "engine": engine}
        reply, taken_s = timed(lambda body=body: client.post("/v1/optimize", json=body))
        assert reply.status_code in (200, 422)
        seconds.append(taken_s)
    return np.quantile(seconds, 0.95)


def live_latency(mission, feeds):
    with running_service(VITRIFY_WORKERS=str(CORES)) as client:
        for engine in ("sqp", "gekko"):
            live_p95_s(client, feeds[:5], engine)
            idle_s = live_p95_s(client, feeds, engine)
            place = upload(client, mission)
            while not client.get(place).json()["progress"]["done"]:
                time.sleep(0.1)
            busy_s = live_p95_s(client, feeds, engine)
            outlasted = client.post(f"{place}/cancel").status_code == 200
            figure = f"{busy_s / idle_s:.2f}x ({idle_s * 1e3:.1f} to {busy_s * 1e3:.1f} ms)"
            figure += "" if outlasted else ", but the batch ended first"
            is_met = outlasted and busy_s <= 2 * idle_s
            report(f"Live p95 during a batch, `{engine}`", figure, "2x idle at most", is_met)
            time.sleep(1)


def recipe_of(row, chemicals):
    if row["status"] != "optimal":
        return None
    return [
        float(row[name]) for name in ["waste_loading", *(f"additions_kg.{c}" for c in chemicals)]
    ]


def sameness(folder, site, count, seed):
    mission, shuffled = write_mission(folder / "some.csv", count, seed), folder / "shuffled.csv"
    header, *lines = mission.read_text().splitlines(keepends=True)
    shuffled.write_text("".join([header, *random.Random(seed).sample(lines, count)]))
    chemicals = site.plant.chemicals
    with running_service() as client:

        def as_batch(path):
            wait_for(client, place := upload(client, path))
            return {row["id"]: recipe_of(row, chemicals) for row in result_rows(client, place)}

        def alone(row):
            composition = {name: float(text) for name, text in row.items() if name != "id"}
            feed = {"unit": "mol/L", "glass_mass_kg": 1000, "composition": composition}
            answer = client.post("/v1/optimize", json={"feed": feed, "engine": "sqp"}).json()
            if answer["status"] != "optimal":
                return None
            doses = {own["chemical"]: own["mass_kg"] for own in answer["additions"]}
            return [answer["waste_loading"], *(doses.get(name, 0) for name in chemicals)]

        first = as_batch(mission)
        others = {
            "in a shuffled batch": as_batch(shuffled),
            "sent alone": {row["id"]: alone(row) for row in csv.DictReader([header, *lines])},
        }
    for how, other in others.items():
        changed = sum((first[key] is None) != (other[key] is None) for key in first)
        ours, theirs = np.array(
            [(first[k], other[k]) for k in first if first[k] and other[k]]
        ).swapaxes(0, 1)
        gaps = np.abs(ours - theirs)
        shares, steps = np.transpose(
            [(c.dosing_tolerance, c.resolution_kg) for c in chemicals.values()]
        )
        beyond = (gaps[:, 1:] > ours[:, 1:] * shares + 1.001 * steps).any(axis=1).sum()
        figure = f"loading within {gaps[:, 0].max() * 100:.4f} wt%; {beyond + changed} differ"
        is_met = gaps[:, 0].max() <= 1e-4 and not beyond + changed
        what = f"{count:,} rows against the same feeds {how}"
        report(what, figure, "0.01 wt%; none in status, or in a dose beyond its tolerance", is_met)


def against_the_peer(how, run, count, peer):
    """The peer is timed before and after, and its quicker spell counts. Returns our seconds."""
    before_s, (seconds, peak_gb), after_s = in_turn_s(peer)[0], run(), in_turn_s(peer)[0]
    feed_s = min(before_s, after_s) / len(peer())
    ratio = feed_s * count / CORES / seconds
    figure = (
        f"{seconds:.1f} s, {peak_gb:.2f} GB; {ratio:.1f}x the peer at {feed_s * 1e3:.1f} ms a feed"
    )
    report(f"{count:,} feeds, {how}", figure, "5x; a minute", ratio >= 5 and seconds <= 60)
    return seconds


def main():
    options = arguments(__doc__)
    usual, large, calls, compared = (
        (300, 3000, 5, 40) if options.quick else (50_000, 500_000, 300, 2000)
    )
    site, feeds = starter_site(), benchmark_feeds(calls, options.seed)
    peer = quickest_peer(site, feeds, ["fixed"])
    begin_table("batches")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        missions = {n: write_mission(folder / f"{n}.csv", n, options.seed) for n in (usual, large)}
        for how, run in (("upload to CSV", over_http), ("command line", by_command)):
            usual_s = against_the_peer(how, partial(run, missions[usual], usual), usual, peer)
            large_s, large_gb = run(missions[large], large)
            figure = f"{large_s / usual_s:.1f}x the time ({large_s:.1f} s), {large_gb:.2f} GB"
            is_met = large_s <= 11 * usual_s and large_gb < 1.5
            report(f"{large:,} feeds, {how}", figure, "11x at most; 1.5 GB", is_met)
        live_latency(missions[large], feeds)
        sameness(folder, site, compared, options.seed)


if __name__ == "__main__":
    main()
