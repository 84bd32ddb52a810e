"""Clients that keep asking a service on loopback for recipes, and note every reply."""

import threading
import time
from collections import Counter
from contextlib import contextmanager
from typing import NamedTuple

import httpx2 as httpx

from bench.common import benchmark_feeds

LONGEST_S = 900
"""No client outlives this, whatever becomes of the benchmark."""


class Reply(NamedTuple):
    at: float
    took_s: float
    status: int
    """0 if none came."""
    body: dict

    @property
    def is_clear_refusal(self):
        return self.status == 503 and bool(self.body.get("detail"))


@contextmanager
def load(service, clients, seed, engines=(None, "sqp"), pause_s=0.05):
    """Yields the growing list of replies. After a refusal, a client waits for `pause_s`."""
    feeds = [feed.model_dump(exclude_defaults=True) for feed in benchmark_feeds(200, seed)]
    replies, stop, give_up_at = [], threading.Event(), time.monotonic() + LONGEST_S
    tls = httpx.create_ssl_context()  # unused, but slow to make for each client

    def ask_on(number):
        options = {"headers": service.headers, "timeout": 60, "trust_env": False, "verify": tls}
        engine = engines[number % len(engines)]
        with httpx.Client(base_url=service.base_url, **options) as client:
            while not stop.is_set() and time.monotonic() < give_up_at:
                number += 1
                replies.append(reply := _ask(client, feeds[number % len(feeds)], engine))
                if reply.status != 200:
                    stop.wait(pause_s)

    threads = [threading.Thread(target=ask_on, args=[number]) for number in range(clients)]
    for thread in threads:
        thread.start()
    try:
        yield replies
    finally:
        stop.set()
        for thread in threads:
            thread.join()


def _ask(client, feed, engine):
    start = time.monotonic()
    try:
        response = client.post("/v1/optimize", json={"feed": feed, "engine": engine})
        status, whole = response.status_code, response.json()
    except (httpx.TransportError, ValueError) as error:
        status, whole = 0, {"detail": repr(error)}
    kept = ("id", "feed_id", "detail", "waste_loading", "engine", "models")
    return Reply(start, time.monotonic() - start, status, {key: whole.get(key) for key in kept})


def describe(replies):
    statuses = sorted(Counter(reply.status for reply in replies).items())
    refusals = [reply.took_s for reply in replies if reply.status == 503]
    slowest = f" (slowest {max(refusals):.1f} s)" if refusals else ""
    for cause in list({reply.body["detail"] for reply in replies if reply.status != 200})[:4]:
        print(f"  refused: {cause}")
    return ", ".join(f"{count:,} × {status}" for status, count in statuses) + slowest
