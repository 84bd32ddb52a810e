"""What the benchmarks share."""

import argparse
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager

import httpx2 as httpx

from models import simulation
from models.rebuild import PLANT
from vitrify.chemistry.feed import Feed
from vitrify.formulation.charge import Vessel
from vitrify.formulation.plant import Plant
from vitrify.formulation.problem import Demands, pose
from vitrify.formulation.request import Options
from vitrify.formulation.site import ServedModel, Site
from vitrify.uncertainty.property_model import PropertyModel

KEY = "a-key-for-benchmarks-only"


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="a small run, to see that it works")
    parser.add_argument("--seed", type=int, default=7001, help="of the feeds; none was tuned on")
    return parser.parse_args()


def report(what, figure, target):
    print(f"{what}: {figure}  (target: {target})", flush=True)


def site_of(models, plant=PLANT):
    return Site(plant, {name: ServedModel(name, 1, model) for name, model in models.items()})


def starter_site(plant=PLANT):
    files = {name: simulation.STARTER / f"{name}.safetensors" for name in plant.properties}
    return site_of(
        {name: PropertyModel.from_bytes(f.read_bytes()) for name, f in files.items()}, plant
    )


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


def posed(site, feeds, options=None):
    """The problem, its charge and its demands."""
    vessel = Vessel.of(site, options or Options())
    charge = vessel.charge(feeds, [vessel.read(feed) for feed in feeds])
    demands = Demands.of(site, options or Options())
    return pose(site, charge, demands), charge, demands


def timed(function, *args):
    start = time.perf_counter()
    result = function(*args)
    return result, time.perf_counter() - start


@contextmanager
def running_service(**environment):
    """An admin's client of a `vitrify serve` on loopback, with `.process` and `.ready_s`."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("VITRIFY_")}
        own = {"VITRIFY_DATA_DIR": folder, "VITRIFY_ADMIN_KEY": KEY}
        command = [sys.executable, "-m", "vitrify.cli", "serve", "--port", str(port)]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        start = time.perf_counter()
        process = subprocess.Popen(command, env=inherited | own | environment, **quiet)
        headers = {"Authorization": f"Bearer {KEY}"}
        try:
            with httpx.Client(
                base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=600, trust_env=False
            ) as client:
                while not _is_ready(client):
                    if process.poll() is not None or time.perf_counter() > start + 120:
                        raise RuntimeError("the service did not become ready")
                    time.sleep(0.05)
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
