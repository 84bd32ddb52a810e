"""Polars and SLSQP as a script: SITE UNIT FEEDS RESULTS. It needs clean files, and keeps none."""

import multiprocessing
import sys
from functools import cache, partial
from pathlib import Path

import polars

from bench.peers.slsqp import recipe_from_one_start
from bench.sites import site_in
from vitrify.chemistry.feed import Feed

READERS = {
    ".csv": polars.read_csv,
    ".tsv": partial(polars.read_csv, separator="\t"),
    ".xlsx": polars.read_excel,
    ".json": polars.read_json,
    ".jsonl": polars.read_ndjson,
}
WRITERS = {
    ".csv": polars.DataFrame.write_csv,
    ".tsv": partial(polars.DataFrame.write_csv, separator="\t"),
    ".xlsx": polars.DataFrame.write_excel,
    ".json": polars.DataFrame.write_json,
    ".jsonl": polars.DataFrame.write_ndjson,
}
WORTH_A_POOL = 500

_site = cache(lambda: site_in(Path(sys.argv[1])))


def solve(row):
    feed = Feed(id=str(row.pop("id")), unit=sys.argv[2], glass_mass_kg=1000, composition=row)
    return recipe_from_one_start(_site(), feed)


def main():
    feeds, results = map(Path, sys.argv[3:])
    _site()
    rows = READERS[feeds.suffix](feeds).to_dicts()
    if len(rows) < WORTH_A_POOL:
        recipes = list(map(solve, rows))
    else:
        with multiprocessing.get_context("fork").Pool() as pool:
            recipes = pool.map(solve, rows, chunksize=64)
    WRITERS[results.suffix](polars.DataFrame(recipes), results)


if __name__ == "__main__":
    main()
