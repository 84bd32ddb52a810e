"""FastAPI, SQLite and SLSQP in one process, with no keys, registry or queue."""

import argparse
import sqlite3
import tempfile
from pathlib import Path

import numpy as np
import orjson
import uvicorn
from fastapi import FastAPI, Response
from pydantic import BaseModel

from bench.peers.slsqp import figures, recipe_from_one_start
from bench.sites import posed, site_in
from vitrify.chemistry.feed import Feed
from vitrify.formulation.check import assess


class Batch(BaseModel):
    feed: Feed
    additions_kg: dict[str, float] = {}


class Glasses(BaseModel):
    glasses: list[dict[str, float]]


def application(site, database):
    app = FastAPI()
    database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE answers (body BLOB)")

    def stored(answer):
        with database:
            database.execute("INSERT INTO answers VALUES (?)", [body := orjson.dumps(answer)])
        return Response(body, media_type="application/json")

    @app.get("/readyz")
    def read_a_row():
        return database.execute("SELECT max(rowid) FROM answers").fetchone()

    @app.post("/v1/optimize")
    def optimize(batch: Batch):
        return stored(recipe_from_one_start(site, batch.feed))

    @app.post("/v1/verify")
    def verify(batch: Batch):
        _, charge, demands = posed(site, [batch.feed])
        doses_kg = site.chemical_vector(batch.additions_kg, "additions_kg")[None]
        return stored(figures(site, doses_kg, assess(site, charge, doses_kg, demands.level)))

    @app.post("/v1/predict")
    def predict(request: Glasses):
        names = site.columns.names
        glasses = np.array([[glass.get(name, 0) for name in names] for glass in request.glasses])
        mean, variance = site.predict(glasses)
        reach = site.level(None).model * np.sqrt(variance)
        in_range = ((glasses >= site.lowest) & (glasses <= site.highest)).all(axis=1).tolist()
        predictions = [
            {
                "properties": {
                    name: {"value": value, "interval": [low, high]}
                    for name, (value, low, high) in zip(site.models, own, strict=True)
                },
                "in_range": is_inside,
            }
            for own, is_inside in zip(
                np.dstack([mean, mean - reach, mean + reach]).tolist(), in_range, strict=True
            )
        ]
        return Response(orjson.dumps({"predictions": predictions}), media_type="application/json")

    return app


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site", type=Path)
    parser.add_argument("--port", type=int)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        answers = sqlite3.connect(Path(folder, "answers.db"), check_same_thread=False)
        uvicorn.run(application(site_in(given.site), answers), port=given.port, access_log=False)
