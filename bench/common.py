"""What the benchmarks share."""

import argparse
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from statistics import median

import httpx2 as httpx
import numpy as np

from bench.sites import site_in
from models import simulation
from models.rebuild import PLANT
from vitrify.chemistry.feed import Feed
from vitrify.engines.formulate import formulate
from vitrify.formulation.plant import Plant
from vitrify.formulation.request import Options
from vitrify.formulation.site import ServedModel, Site

KEY = "a-key-for-benchmarks-only"
VITRIFY = (sys.executable, "-m", "vitrify.cli")
CORES = 2


def arguments(description, seed=7001):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="a small run, to see that it works")
    parser.add_argument("--seed", type=int, default=seed, help="of the feeds; none was tuned on")
    return parser.parse_args()


def begin_table(name, headings=("what", "figure", "target")):
    """The rows that follow replace the table of this name in docs/benchmarks.md."""
    print(f"<!-- {name} -->")
    table_row(*headings)
    table_row(*["---"] * len(headings))


def table_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def report(what, figure, target, is_met):
    table_row(what, figure if is_met else f"**{figure}**", target)


def site_of(models, plant=PLANT):
    return Site(plant, {name: ServedModel(name, 1, model) for name, model in models.items()})


def starter_site(plant=PLANT):
    return site_in(simulation.STARTER, plant)


def errorless_plant():
    """The starter plant with no dosing, rounding or process error."""
    plant = PLANT.model_dump()
    plant["feed"]["rsd"] = 0.0
    for chemical in plant["chemicals"].values():
        chemical.update(dosing_tolerance=0.0, resolution_kg=0.0)
    return Plant.model_validate(plant)


def benchmark_feeds(count, seed):
    return [
        Feed(id=f"feed-{row}", unit="mol/L", composition=composition, volume_l=1000)
        for row, composition in enumerate(simulation.draw_feeds(count, seed))
    ]


def optima(site, feeds, engine="sqp"):
    """The loadings, with 0 for no recipe, and the glasses."""
    batches = [outcome.batch for outcome in formulate(site, feeds, Options(engine=engine), 1e6)]
    return [b.waste_loading if b else 0 for b in batches], np.array([b.glass for b in batches if b])


def timed(function, *args):
    start = time.perf_counter()
    result = function(*args)
    return result, time.perf_counter() - start


def in_turn_s(*actions, rounds=9):
    """The median time of each. They take turns, so that a slow spell of the machine hits all."""
    seconds = [[timed(action)[1] for action in actions] for _ in range(rounds)]
    return [median(own) for own in zip(*seconds, strict=True)]


def environment_with(**settings):
    """This process's environment, with these settings of Vitrify and no others."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("VITRIFY_")}
    return inherited | {name: str(value) for name, value in settings.items()}


@contextmanager
def running_service(program=(*VITRIFY, "serve"), **environment):
    """An admin's client of a `vitrify serve` on loopback, with `.process` and `.ready_s`."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        own = {"VITRIFY_DATA_DIR": folder, "VITRIFY_ADMIN_KEY": KEY}
        command = [*program, "--port", str(port)]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        start = time.perf_counter()
        process = subprocess.Popen(command, env=environment_with(**own | environment), **quiet)
        headers = {"Authorization": f"Bearer {KEY}"}
        try:
            with httpx.Client(
                base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=600, trust_env=False
            ) as client:
                while not _is_ready(client):
                    if process.poll() is not None or time.perf_counter() > start + 120:
                        raise RuntimeError("the service did not become ready")
                    time.sleep(0.02)
                client.process, client.ready_s = process, time.perf_counter() - start
                yield client
        finally:
            process.terminate()
            process.wait()


def _is_ready(client):
    try:
        return client.get("/readyz").status_code == 200
    except httpx.TransportError:
        return False
