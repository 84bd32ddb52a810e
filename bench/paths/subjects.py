"""The two plants that every path is timed on, each in a data folder of its own."""

import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars

from bench import large_plant
from bench.common import (
    CORES,
    VITRIFY,
    benchmark_feeds,
    environment_with,
    running_service,
    starter_site,
    timed,
)
from bench.peers.command import WRITERS
from bench.sites import site_in
from models import simulation
from vitrify.uncertainty.property_model import from_modelled


@dataclass
class Subject:
    folder: Path
    """Holds plant.json, a file for each model, glasses.csv and the data folder."""
    feeds: list
    new_glasses: np.ndarray
    new_values: np.ndarray
    """Simulated measurements of the last property on `new_glasses`."""

    def __post_init__(self):
        self.site = site_in(self.folder)
        self.plant, self.unit = self.site.plant, self.feeds[0].unit
        self.target = list(self.plant.properties)[-1]
        self.model = self.plant.properties[self.target].model
        self.scale = self.site.scales[-1]

    def run(self, *words, data="data", may_exit=(0,)):
        """The seconds that a command takes, and what it prints."""
        settings = environment_with(VITRIFY_DATA_DIR=self.folder / data, VITRIFY_WORKERS=CORES)
        command = [*VITRIFY, *map(str, words)]
        options = {"env": settings, "cwd": self.folder, "capture_output": True, "text": True}
        ended, seconds = timed(partial(subprocess.run, command, **options))
        if ended.returncode not in may_exit:
            raise RuntimeError(f"{words}: {ended.stderr}")
        return seconds, ended.stdout

    def run_peer(self, feeds, results):
        command = [sys.executable, "-m", "bench.peers.command", self.folder, self.unit]
        return timed(subprocess.check_call, [*command, feeds, results])[1]

    def service(self, data="data"):
        return running_service(VITRIFY_DATA_DIR=self.folder / data, VITRIFY_WORKERS=CORES)

    def peer_service(self):
        return running_service([sys.executable, "-m", "bench.peers.service", self.folder])

    def copy_of_data(self, name):
        """For paths that change what is stored."""
        shutil.copytree(self.folder / "data", self.folder / name)
        return name

    def request(self, row=0, **options):
        return {"feed": self.feeds[row].model_dump(exclude_defaults=True), **options}

    def feed_file(self, count, suffix=".csv"):
        rows = [{"id": feed.id, **feed.composition} for feed in self.feeds[:count]]
        WRITERS[suffix](polars.DataFrame(rows), path := self.folder / f"feeds-{count}{suffix}")
        return path

    def glasses(self, count):
        rows = np.resize(self.new_glasses, (count, len(self.plant.components))).tolist()
        return [dict(zip(self.plant.components, row, strict=True)) for row in rows]


def starter(folder, feeds, seed):
    folder.mkdir()
    site, rng = starter_site(), np.random.default_rng(seed)
    (folder / "plant.json").write_text(site.plant.model_dump_json(exclude_defaults=True))
    for name, served in site.models.items():
        (folder / f"{name}.safetensors").write_bytes(served.model.to_bytes())
    shutil.copy(simulation.STARTER / "training.csv", folder / "glasses.csv")
    glasses = simulation.draw_glasses(200, rng)
    values = from_modelled(simulation.measure(name, glasses, rng), simulation.SCALES[name])
    subject = Subject(folder, benchmark_feeds(feeds, seed), glasses, values)
    subject.run("datasets", "add", "glasses", "glasses.csv", "--origin", "simulated")
    return subject


def large(folder, feeds, seed, rows):
    """Its models are trained, promoted and served as a user's would be."""
    folder.mkdir()
    truth = large_plant.LargePlant(seed)
    truth.write_table(folder / "glasses.csv", rows)
    (folder / "plant.json").write_text(truth.plant.model_dump_json(exclude_defaults=True))
    run = partial(_run_quietly, folder)
    run(["datasets", "add", "glasses", "glasses.csv", "--origin", "simulated"])
    with ProcessPoolExecutor(CORES) as pool:
        list(pool.map(partial(_train_and_promote, folder), large_plant.PROPERTIES))
    run(["plants", "create", "plant.json"])
    run(["plants", "default", truth.plant.name])
    glasses, values = truth.training_data(200)
    return Subject(folder, truth.feeds(feeds, seed), glasses, values[:, -1])


def _train_and_promote(folder, name):
    for words in (
        ["train", name, "--dataset", "glasses", "--target", name],
        ["promote", name, "1", "--override", "--reason", "benchmark"],
        ["export", name, "1", "--output", f"{name}.model"],
    ):
        _run_quietly(folder, ["models", *words])
    (folder / f"{name}.safetensors").write_bytes(unwrapped((folder / f"{name}.model").read_bytes()))


def unwrapped(exported):
    """A model's own bytes, without the line of its checksum."""
    return exported.partition(b"\n")[2]


def _run_quietly(folder, words):
    settings = environment_with(VITRIFY_DATA_DIR=folder / "data", VITRIFY_WORKERS=1)
    subprocess.check_output([*VITRIFY, *words], env=settings, cwd=folder)
