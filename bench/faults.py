"""Faults under load from four clients. Each hits only what this benchmark has itself started."""

import os
import resource
import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

from bench.common import arguments, begin_table, report, running_service, starter_site
from bench.kills import stored_ids
from bench.load import describe, load
from bench.own_postgres import PROGRAMS, own_postgres
from models.rebuild import PLANT
from vitrify.store.database import Database
from vitrify.store.models import add_version
from vitrify.uncertainty.predictor import ConformalMultiplier

CLIENTS = 4
TIME_LIMIT_S = 4
PROMPT_S = TIME_LIMIT_S + 4
RECOVER_WITHIN_S = 60
SERVICE = {"VITRIFY_TIME_LIMIT_S": str(TIME_LIMIT_S), "VITRIFY_WORKERS": "2"}


def trial(name, client, fault, options, *, must_refuse=False):
    """`fault` is a context manager, during which the fault lasts."""
    with load(client, CLIENTS, options.seed) as replies:
        has_served = wait_for_recipes(replies, time.monotonic())
        with fault:
            time.sleep(7 if options.quick else 20)
            has_metrics = client.get("/metrics", timeout=10).status_code == 200
        mended_at = time.monotonic()
        has_recovered = wait_for_recipes(replies, mended_at)
        recovery_s = time.monotonic() - mended_at
    acknowledged = {reply.body["id"] for reply in replies if reply.status == 200}
    lost = acknowledged - set(stored_ids(client))
    refused = [reply for reply in replies if reply.status != 200]
    recovery = f"recovered in {recovery_s:.1f} s" if has_recovered else "NOT RECOVERED"
    figure = f"{describe(replies)}; {recovery}; {len(lost)} lost"
    is_met = (
        all([has_served, has_recovered, has_metrics, not lost, refused or not must_refuse])
        and all(reply.is_clear_refusal and reply.took_s < PROMPT_S for reply in refused)
        and client.process.poll() is None
    )
    report(name, figure, f"clear 503s within {PROMPT_S} s", is_met)


def wait_for_recipes(replies, since):
    """Until twenty requests in a row, all sent after `since`, have got a recipe."""
    while time.monotonic() < since + RECOVER_WITHIN_S:
        if sum(reply.status == 200 and reply.at > since for reply in replies[-20:]) == 20:
            return True
        time.sleep(0.05)
    return False


@contextmanager
def stopped(server):
    server.crash()
    try:
        yield
    finally:
        server.start()


@contextmanager
def hitting(client, act, *, solvers):
    """Do `act` to every worker of the service, or to the next three solvers that they start."""
    service, hit, give_up_at = psutil.Process(client.process.pid), set(), time.monotonic() + 30
    workers = [child for child in service.children() if "python" in child.name()]
    while len(hit) < (3 if solvers else 1):
        if time.monotonic() > give_up_at:
            raise RuntimeError("found nothing to hit")
        with suppress(psutil.NoSuchProcess):
            for process in [s for w in workers for s in w.children()] if solvers else workers:
                act(process)
                hit.add(process)
        workers = [child for child in service.children() if "python" in child.name()]
    try:
        yield
    finally:
        for process in hit:  # by now the service should have ended them itself
            with suppress(psutil.NoSuchProcess):
                process.kill()


@contextmanager
def small_disk():
    """A folder on a tmpfs of 64 MB, or None if this user may not mount one."""
    with tempfile.TemporaryDirectory() as folder:
        mount = ["mount", "-t", "tmpfs", "-o", "size=64m,mode=700", "tmpfs", folder]
        if os.geteuid() or subprocess.run(mount, capture_output=True).returncode:
            yield None
            return
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(folder):
    with (folder / "filler").open("wb", buffering=0) as filler:
        for _ in range(20):  # again, for the room that scratch files give back
            with suppress(OSError):
                for _ in range(1100):
                    filler.write(bytes(65536))
            time.sleep(0.02)
    try:
        yield
    finally:
        (folder / "filler").unlink()


@contextmanager
def unable_to_write(client):
    before = resource.prlimit(client.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(client.process.pid, resource.RLIMIT_FSIZE, (0, before[1]))
    try:
        yield
    finally:
        resource.prlimit(client.process.pid, resource.RLIMIT_FSIZE, before)


def postgres_faults(options):
    if PROGRAMS is None:
        print("PostgreSQL was not tried: Debian's package postgresql is not installed")
        return
    with (
        own_postgres() as server,
        running_service(VITRIFY_DATABASE_URL=server.url, **SERVICE) as own,
    ):
        trial("PostgreSQL crashed and restarted", own, stopped(server), options, must_refuse=True)
        trial("PostgreSQL hung", own, server.frozen(), options, must_refuse=True)


def disk_faults(options):
    with ExitStack() as stack:
        if disk := stack.enter_context(small_disk()):
            # Scratch files share the disk, as they do in a container.
            places = {"VITRIFY_DATA_DIR": str(disk / "data"), "TMPDIR": str(disk)}
            client = stack.enter_context(running_service(**places, **SERVICE))
            trial("the disk full", client, filled(disk), options)
        else:
            client = stack.enter_context(running_service(**SERVICE))
            fault = unable_to_write(client)
            trial("no file may grow (RLIMIT_FSIZE)", client, fault, options, must_refuse=True)


def process_faults(options):
    with running_service(**SERVICE) as client:
        for who, solvers in (("workers", False), ("solvers", True)):
            for how, act in (("killed", psutil.Process.kill), ("hung", psutil.Process.suspend)):
                trial(f"{who} {how}", client, hitting(client, act, solvers=solvers), options)


def promotions(options):
    """Two models take turns to change, so that only some pairs of versions ever serve together."""
    with (
        tempfile.TemporaryDirectory() as folder,
        running_service(VITRIFY_DATA_DIR=folder) as client,
    ):

        def serving():
            return client.get("/v1/plants").json()[0]["models"]

        def change(model, action, **body):
            if (moved := client.post(f"/v1/models/{model}/{action}", json=body)).is_error:
                raise RuntimeError(moved.text)
            served.append(serving())
            wait_for_recipes(replies, time.monotonic())

        served = [serving()]
        models = {PLANT.properties[name].model: name for name in ("viscosity", "conductivity")}
        with closing(Database(Path(folder, "vitrify.db"))) as database:
            for model, name in models.items():
                with database.write_catalogue() as connection:
                    add_version(connection, model, more_cautious(name), "benchmark")
        with load(client, CLIENTS, options.seed, engines=["sqp"]) as replies:
            for _ in range(1 if options.quick else 10):
                for model in models:
                    change(model, "promote", version=2, override=True, reason="benchmark")
                for model in reversed(models):
                    change(model, "rollback")

        by_versions = defaultdict(list)
        for reply in replies:
            if reply.status == 200:
                versions = {own["name"]: own["version"] for own in reply.body["models"].values()}
                by_versions[frozenset(versions.items())].append(reply.body["id"])
        known = {frozenset(versions.items()) for versions in served}
        mixed = sum(len(ids) for versions, ids in by_versions.items() if versions not in known)
        # A replay solves with the versions that a reply names, so it finds a wrong label.
        sample = [id for ids in by_versions.values() for id in ids[:: -(-len(ids) // 100)]]
        mixed += sum(
            not client.post(f"/v1/formulations/{id}/replay").json()["matches"] for id in sample
        )
    is_met = not mixed and len(by_versions) > 1 and all(reply.status == 200 for reply in replies)
    figure = f"{describe(replies)}; {len(by_versions)} sets of versions; {mixed} mixed"
    figure += f" ({len(sample)} replayed)"
    report(f"{len(served) - 1} changes of champion", figure, "none failed or mixed", is_met)


def more_cautious(name):
    """The file of a starter model with wider intervals."""
    model = starter_site().models[name].model
    wider = ConformalMultiplier(np.full(200, 1.2 * model.predictor.multiplier.at(0.9)))
    return replace(model, predictor=replace(model.predictor, multiplier=wider)).to_bytes()


def main():
    options = arguments(__doc__)
    begin_table("faults")
    for group in (postgres_faults, disk_faults, process_faults, promotions):
        group(options)


if __name__ == "__main__":
    main()
