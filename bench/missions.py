"""What the benchmarks of batches share."""

import csv
import io
import time

from models import simulation

_DRAWN_AT_ONCE = 10_000


def write_mission(path, count, seed):
    """A CSV file of distinct feeds in mol/L, with the ids 0, 1, ..."""
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        for start in range(0, count, _DRAWN_AT_ONCE):
            feeds = simulation.draw_feeds(min(_DRAWN_AT_ONCE, count - start), [seed, start])
            if not start:
                writer.writerow(["id", *feeds[0]])
            for row, feed in enumerate(feeds, start):
                writer.writerow([row, *(f"{value:.6g}" for value in feed.values())])
    return path


def upload(client, path, unit="mol/L"):
    """The new batch's address."""
    with path.open("rb") as file:
        reply = client.post("/v1/batches", params={"unit": unit}, files={"file": file})
    return reply.raise_for_status().headers["location"]


def wait_for(client, place):
    began = time.monotonic()
    while (batch := client.get(place).json())["state"] in ("queued", "running"):
        time.sleep(min(0.01 + (time.monotonic() - began) / 50, 0.2))
    if batch["state"] != "succeeded":
        raise RuntimeError(f"the job is {batch['state']}: {batch['error']}")
    return batch


def result_rows(client, place):
    reply = client.get(f"{place}/results", params={"format": "csv"}).raise_for_status()
    return csv.DictReader(io.StringIO(reply.text))
