"""The dashboard's and the history's requests, with a million stored outcomes.

It fills an empty database with copies of real answers, twice: mostly with rows of batches, then
mostly with live ones. It does so on SQLite and on PostgreSQL.
"""

import tempfile
import time
from contextlib import contextmanager
from datetime import timedelta
from itertools import product
from pathlib import Path
from statistics import median

from sqlalchemy import BigInteger, String, case, cast, column, func, insert, select, text

from bench.common import arguments, begin_table, benchmark_feeds, report, running_service, timed
from bench.own_postgres import own_postgres
from vitrify.formulation.request import OptimizeRequest
from vitrify.settings import Settings
from vitrify.store.schema import Moment, now, outcomes
from vitrify.usecases.optimize import optimize
from vitrify.usecases.service import open_service

ORIGINALS = 20
SPAN = timedelta(days=365)
REPEATS = 5


@contextmanager
def empty_database(kind, folder):
    if kind == "SQLite":
        yield f"sqlite:///{folder}/history.db"
    else:
        with own_postgres() as server:
            yield server.url


def fill(service, count, live_percent, seed):
    """Live rows come from five tanks; each row of a batch has an id of its own."""
    for row, feed in enumerate(benchmark_feeds(ORIGINALS, seed)):
        floor = 0.9 if row == 0 else None
        request = OptimizeRequest(feed=feed, engine="sqp", min_waste_loading=floor)
        optimize(service, request, "planning")
    start, end = (Moment().process_bind_param(now() - ago, None) for ago in (SPAN, timedelta()))
    counting = (
        "WITH RECURSIVE up(n) AS (SELECT :first UNION ALL SELECT n + 1 FROM up WHERE n < :last)"
    )
    for first in range(0, count, 50_000):
        numbers = text(f"{counting} SELECT n FROM up").columns(column("n", BigInteger))
        numbers = numbers.bindparams(
            first=first + 100_000, last=min(first + 50_000, count) + 99_999
        )
        n = cast(numbers.subquery().c.n, BigInteger)
        is_live, original = n % 101 < live_percent, outcomes.c
        copy = {name: original[name] for name in outcomes.c.keys() if name != "id"} | {  # noqa: SIM118
            "created_at": start + (n - 100_000) * ((end - start) // count),
            "live": is_live,
            "engine": case((is_live, "gekko"), else_="sqp"),
            "feed_id": case(
                (is_live, "AP-10" + cast(n % 5, String)), else_="mission-" + cast(n, String)
            ),
        }
        rows = select(*copy.values()).where(original.id == n % ORIGINALS + 1).order_by(n)
        with service.database.write() as connection:
            if not service.database.is_sqlite:
                connection.execute(select(func.set_config("statement_timeout", "0", True)))
            connection.execute(insert(outcomes).from_select(list(copy), rows))
    if not service.database.is_sqlite:  # as autovacuum does within minutes
        with service.database.read() as connection:
            connection.exec_driver_sql("SET statement_timeout = 0")
            connection.exec_driver_sql("VACUUM ANALYZE outcomes")


def requests(client):
    def ago(days):
        return f"{now() - timedelta(days=days):%Y-%m-%dT%H:%M:%SZ}"

    middle = client.get(f"/v1/formulations?until={ago(180)}").json()["formulations"][0]["id"]
    searches = [
        *("", "limit=1000", f"cursor={middle}", "plant=demo-law", "plant=no-such-plant"),
        *(f"status={status}" for status in ("optimal", "infeasible", "failed")),
        *("purpose=live", "purpose=planning", "engine=gekko", "engine=mip"),
        *("purpose=live&engine=sqp", "purpose=planning&engine=gekko&status=optimal"),
        *("feed_id=AP-101", "feed_id=mission-100100", "feed_id=AP-101&status=failed"),
        *(f"feed_id=AP-101&until={ago(364)}", "feed_id=AP-101&purpose=planning"),
        *(f"feed_id_contains={part}" for part in ("ap-10", "n-10010", "no-such-feed")),
        *(f"since={ago(1)}", f"since={ago(300)}", f"since={ago(-1)}", f"until={ago(364)}"),
        f"since={ago(200)}&until={ago(199)}",
        f"since={ago(300)}&until={ago(100)}&plant=demo-law&feed_id_contains=no-such-feed",
    ]
    others = ("overview", "overview?last=1000", "plants", "models", "batches", "drift")
    return [
        *(
            "/",
            "/metrics",
            "/v1/keys/me",
            "/v1/jobs?kind=retraining",
            *(f"/v1/{path}" for path in others),
        ),
        *(f"/v1/formulations/{middle}{part}" for part in ("", "/steps", "/explanation")),
        *(f"/v1/formulations?{search}" for search in searches),
    ]


def measure(kind, count, live_percent, seed):
    with tempfile.TemporaryDirectory() as folder, empty_database(kind, folder) as url:
        started = time.perf_counter()
        with open_service(Settings(data_dir=Path(folder), database_url=url)) as service:
            fill(service, count, live_percent, seed)
        what = f"{count:,} outcomes, {live_percent}% live, {kind}"
        print(f"{what}: filled in {time.perf_counter() - started:.0f} s")
        with running_service(VITRIFY_DATABASE_URL=url, VITRIFY_WORKERS="1") as client:
            times_ms = {}
            for path in requests(client):
                tries = [timed(client.get, path) for _ in range(REPEATS)]
                tries[0][0].raise_for_status()
                times_ms[path] = 1000 * median(seconds for _, seconds in tries)
                print(f"  {times_ms[path]:6.1f} ms  {path}")
    slowest_ms = max(times_ms.values())
    report(f"{what}, slowest request", f"{slowest_ms:.0f} ms", "300 ms", slowest_ms <= 300)


if __name__ == "__main__":
    given = arguments(__doc__)
    begin_table("history")
    for percent, kind in product((2, 95), ("SQLite", "PostgreSQL")):
        measure(kind, 5_000 if given.quick else 1_000_000, percent, given.seed)
