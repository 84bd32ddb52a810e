"""Reading a large table of feeds, and writing a workbook, against libraries."""

import csv
import subprocess
import tempfile
from pathlib import Path

from python_calamine import CalamineWorkbook
from xlsxwriter import Workbook

from bench.common import (
    VITRIFY,
    arguments,
    begin_table,
    environment_with,
    in_turn_s,
    report,
    running_service,
    timed,
)
from bench.missions import write_mission
from vitrify.chemistry.feed import Feed
from vitrify.tables.feed_chunks import read_chunk
from vitrify.tables.feeds import FeedTable
from vitrify.tables.mapping import FileMapping
from vitrify.tables.source import Source
from vitrify.tables.writer import stream_table


def read(path):
    for chunk in FeedTable.open(Source(path, None, FileMapping(unit="mol/L"))).chunks(256):
        read_chunk(chunk)


def read_trustingly(path):
    """It knows the layout, checks nothing but each feed, and stores no chunk."""
    with path.open(newline="") as file:
        rows = csv.reader(file)
        _, *names = next(rows)
        for label, *cells in rows:
            composition = dict(zip(names, map(float, cells), strict=True))
            Feed(id=label, unit="mol/L", composition=composition, glass_mass_kg=1000)


def results_of(feeds, folder):
    """The rows of a batch, and the time that the command takes to write them as a workbook."""
    target = folder / "results.xlsx"
    command = [*VITRIFY, "optimize", feeds, "--unit", "mol/L", "-o", target]
    variables = environment_with(VITRIFY_DATA_DIR=folder / "data")
    _, seconds = timed(
        lambda: subprocess.run(command, env=variables, check=True, capture_output=True)
    )
    sheet = CalamineWorkbook.from_path(target).get_sheet_by_index(0, load_merged_cells=False)
    return [[None if cell == "" else cell for cell in row] for row in sheet.to_python()], seconds


def write(rows, path):
    pieces = (rows[start : start + 1024] for start in range(1, len(rows), 1024))
    path.write_bytes(b"".join(stream_table("xlsx", rows[0], pieces)))


def write_with_xlsxwriter(rows, path):
    options = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with Workbook(path, options) as workbook:
        sheet = workbook.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)


def main():
    options = arguments(__doc__)
    many, some = (5000, 500) if options.quick else (500_000, 50_000)
    begin_table("files")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        feeds = write_mission(folder / "many.csv", many, options.seed)
        ours_s, peer_s = in_turn_s(lambda: read(feeds), lambda: read_trustingly(feeds), rounds=3)
        figure = f"{ours_s:.1f} s; {ours_s / peer_s:.1f}x the time of a script that trusts the file"
        report(f"Reading {many:,} feeds", figure, "", True)

        rows, whole_s = results_of(write_mission(folder / "some.csv", some, options.seed), folder)
        ours_s, peer_s = (timed(it, rows, folder / "x")[1] for it in (write, write_with_xlsxwriter))
        with running_service(VITRIFY_DATA_DIR=folder / "data") as client:
            (batch,) = client.get("/v1/batches").json()["batches"]
            place = f"/v1/batches/{batch['id']}/results?format=xlsx"
            (download_s,) = in_turn_s(lambda: client.get(place).raise_for_status(), rounds=3)
        for what, seconds in (("downloaded as", download_s), ("solved and saved as", whole_s)):
            ratio = (seconds - ours_s + peer_s) / seconds
            figure = f"{seconds:.1f} s; {ratio:.1f}x as long with XlsxWriter"
            report(f"{some:,} feeds, {what} a workbook", figure, "2x", ratio > 2)


if __name__ == "__main__":
    main()
