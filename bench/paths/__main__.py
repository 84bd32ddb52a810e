"""Time every command, route, engine, family of models and file format, on two plants."""

import tempfile
from pathlib import Path

from bench.common import arguments
from bench.large_plant import ROWS
from bench.paths import commands, families, formats, routes, subjects
from bench.paths.figures import print_table

TABLES = {
    "commands": ("`vitrify ...`", commands),
    "routes": ("route", routes),
    "formats": ("feeds in and results out", formats),
    "families": ("family: training; prediction; a recipe", families),
}

if __name__ == "__main__":
    given = arguments(__doc__)
    feeds, large_feeds, rows = (100, 70, 400) if given.quick else (10_000, 1000, ROWS)
    with tempfile.TemporaryDirectory() as folder:
        plants = {
            "starter": subjects.starter(Path(folder, "starter"), feeds, given.seed),
            "large plant": subjects.large(Path(folder, "large"), large_feeds, given.seed, rows),
        }
        for name, (heading, module) in TABLES.items():
            print_table(name, heading, plants, module.measure)
