"""Batches under kill -9, at random moments, of a worker or of the whole service."""

import random
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from bench.common import arguments, begin_table, report, running_service
from bench.missions import result_rows, upload, wait_for, write_mission
from bench.own_postgres import own_postgres


def batch_workers(client):
    workers = []
    for child in psutil.Process(client.process.pid).children():
        with suppress(psutil.Error):
            if child.cmdline()[-1:] == ["background"]:
                workers.append(child)
    return workers


def stored_ids(client):
    query = {"limit": 1000}
    while query.get("cursor", "") is not None:
        page = client.get("/v1/formulations", params=query).json()
        yield from (line["id"] for line in page["formulations"])
        query["cursor"] = page["next_cursor"]


def trial(name, url, mission, feeds, kills, chance):
    """A new batch starts whenever one ends, so that every kill hits a batch at work."""
    with ExitStack() as services:
        client = services.enter_context(running_service(VITRIFY_DATABASE_URL=url))
        places, killed = [upload(client, mission)], Counter()
        while killed.total() < kills:
            if client.get(places[-1]).json()["finished_at"]:
                places.append(upload(client, mission))
            if not batch_workers(client):
                time.sleep(0.1)
                continue
            time.sleep(chance.uniform(0, 2))
            if not (workers := batch_workers(client)):
                continue
            if killed.total() % 2:
                client.process.kill()
                services.close()
                client = services.enter_context(running_service(VITRIFY_DATABASE_URL=url))
                killed["the service"] += 1
            else:
                with suppress(psutil.NoSuchProcess):
                    chance.choice(workers).kill()
                    killed["a worker"] += 1

        lost, failed, listed, expected = 0, 0, Counter(), Counter(map(str, range(feeds)))
        for place in places:
            assert sum(wait_for(client, place)["summary"]["statuses"].values()) == feeds
            rows = list(result_rows(client, place))
            lost += (expected - Counter(row["id"] for row in rows)).total()
            failed += sum(row["status"] == "failed" for row in rows)
            listed.update(row["formulation_id"] for row in rows)
        stored = set(stored_ids(client))
        doubled = len(stored - listed.keys()) + listed.total() + lost - feeds * len(places)
    figure = f"{lost} lost, {doubled} doubled and {failed} failed of {feeds * len(places):,} rows"
    report(f"{kills} kills, {name}", figure, "none lost or doubled", not lost and not doubled)


def main():
    options = arguments(__doc__)
    feeds, kills = (4000, 2) if options.quick else (50_000, 20)
    chance = random.Random(options.seed)
    begin_table("kills")
    with tempfile.TemporaryDirectory() as folder:
        mission = write_mission(Path(folder, "mission.csv"), feeds, options.seed)
        trial("SQLite", f"sqlite:///{folder}/vitrify.db", mission, feeds, kills, chance)
        with own_postgres() as server:
            trial("PostgreSQL", server.url, mission, feeds, kills, chance)


if __name__ == "__main__":
    main()
