"""Every route, from a client on the same machine."""

import time

from bench.common import timed
from bench.missions import wait_for
from bench.paths.commands import PUBLISHED
from bench.paths.figures import against_peer, in_units, slowest, typical_s
from bench.solving import CLOSE, RANDOM_STARTS, losses


class Caller:
    """Calls routes by their templates, and remembers which it has called."""

    def __init__(self, client):
        self.client, self.called, self.simple_s = client, set(), {}

    def __call__(self, route, *values, statuses=(200, 201, 202), **options):
        self.called.add(route)
        method, path = route.split()
        parts = iter(values)
        path = "/".join(str(next(parts)) if "{" in part else part for part in path.split("/"))
        reply = self.client.request(method, path, **options)
        if reply.status_code not in statuses:
            raise RuntimeError(f"{route}: {reply.text}")
        return reply

    def seconds(self, route, *values, **options):
        return typical_s(lambda _: self(route, *values, **options))

    def simple(self, route, *values, **options):
        """Time a route that only reads or stores."""
        reply, seconds = timed(lambda: self(route, *values, **options))
        is_read = route.startswith("GET")
        self.simple_s[route] = self.seconds(route, *values, **options) if is_read else seconds
        return reply

    def job(self, route, **options):
        """The job when it has ended, and the seconds until then."""
        began = time.perf_counter()
        job = wait_for(self.client, self(route, **options).headers["location"])
        return job, time.perf_counter() - began


def measure(subject):
    data = subject.copy_of_data("routes")
    with subject.service(data) as client, subject.peer_service() as peer:
        ours, theirs = Caller(client), Caller(peer)
        solve_s = yield from _against_the_peer(subject, ours, theirs)
        read_s = theirs.seconds("GET /readyz")
        for name, seconds in (*_analyses(subject, ours), *_jobs(subject, ours)):
            yield name, in_units(seconds, solve_s, "solves")
        yield "Routes that change what serves", slowest(_changes(subject, ours), solve_s, "solves")
        _bookkeeping(subject, ours)
        print("  " + ", ".join(f"{name} {1e3 * s:.1f}" for name, s in ours.simple_s.items()))
        yield "Routes that only read or store", slowest(ours.simple_s, read_s, "reads")
        paths = client.get("/openapi.json").json()["paths"]
    lost = losses(subject.site, subject.feeds[:100], seed=0)
    yield (
        f"`sqp` within 0.05 wt% of the best of {RANDOM_STARTS} starts",
        f"{sum(lost < CLOSE)} of {len(lost)} feeds; at worst {100 * lost.max():.2f} wt% short",
    )
    offered = {f"{method.upper()} {path}" for path, own in paths.items() for method in own}
    assert not (missed := offered - ours.called), f"not timed: {missed}"


def _against_the_peer(subject, ours, theirs):
    def optimize_s(caller, **options):
        def ask(row):
            caller("POST /v1/optimize", json=subject.request(row, **options), statuses=(200, 422))

        for _ in range(2):  # each worker loads the engine once
            if timed(ask, -1)[1] > 5:
                break
        return typical_s(ask, 60, 4)

    solve_s = optimize_s(theirs)
    for engine in ("sqp", "gekko", "gekko-full", "evolutionary", "mip"):
        tried = ours.client.post("/v1/optimize", json=subject.request(engine=engine))
        cell = "refused" if tried.status_code == 422 else "no answer in time"
        if tried.is_success:
            is_slow = tried.elapsed.total_seconds() > 5
            seconds = tried.elapsed.total_seconds() if is_slow else optimize_s(ours, engine=engine)
            cell = against_peer(seconds, solve_s)
            if engine != "sqp":
                cell = in_units(seconds, solve_s, "solves")
            cell += ", cut short" * tried.json()["cut_short"]
        yield f"`optimize`, `{engine}`", cell

    recipe = ours("POST /v1/optimize", json=subject.request()).json()
    doses_kg = {dose["chemical"]: dose["mass_kg"] for dose in recipe["additions"]}
    for name, route, body in (
        ("`verify`", "POST /v1/verify", subject.request(additions_kg=doses_kg)),
        ("`predict`, one glass", "POST /v1/predict", {"glasses": subject.glasses(1)}),
        ("`predict`, 10,000", "POST /v1/predict", {"glasses": subject.glasses(10_000)}),
    ):
        content = ours.client.build_request("POST", "/", json=body).content
        options = {"content": content, "headers": {"content-type": "application/json"}}
        yield name, against_peer(*(own.seconds(route, **options) for own in (ours, theirs)))
    return solve_s


def _analyses(subject, ours):
    recipe = ours("POST /v1/optimize", json=subject.request(engine="sqp")).json()
    stored, either = recipe["id"], {"statuses": (200, 422)}
    hoppers = subject.request(max_chemicals=len(recipe["additions"]) - 3)
    impossible = subject.request(min_waste_loading=0.9)
    added_kg = {dose["chemical"]: 0.9 * dose["mass_kg"] for dose in recipe["additions"]}
    made = {"added_kg": added_kg, "oxide_mass_kg": recipe["feed_oxide_kg"]}
    yield (
        "`optimize`, three chemicals fewer",
        ours.seconds("POST /v1/optimize", json=hoppers, **either),
    )
    yield "`optimize`, no recipe", ours.seconds("POST /v1/optimize", json=impossible, **either)
    yield "`replay`", ours.seconds("POST /v1/formulations/{id}/replay", stored)
    yield "`explanation`", ours.seconds("GET /v1/formulations/{id}/explanation", stored)
    for name in ("flexibility", "monte-carlo"):
        yield f"`{name}`", ours.seconds(f"POST /v1/formulations/{{id}}/{name}", stored, json={})
    route = "POST /v1/formulations/{id}/corrections"
    yield "`corrections`", timed(lambda: ours(route, stored, json=made, **either))[1]
    yield "`trade-offs`", ours.seconds("POST /v1/trade-offs", json=subject.request(against="cost"))


def _jobs(subject, ours):
    column = {"target": subject.target, "scale": subject.scale}
    measured = [
        {"glass": glass, "values": {subject.target: value}, "simulated": True}
        for glass, value in zip(subject.glasses(200), subject.new_values.tolist(), strict=True)
    ]
    ours.simple("POST /v1/measurements", json={"measurements": measured})
    feeds = [subject.request(row)["feed"] for row in range(6)]
    for name, body in {
        "trainings": {"model": subject.model, "datasets": [{"name": "glasses"}], **column},
        "retrainings": {"property": subject.target, "include_simulated": True},
        "experiments": {"feeds": feeds, "count": 10},
        "searches": subject.request(generations=100),
        "comparisons": {"dataset": {"name": "glasses"}, "models": [{"family": "pqm"}], **column},
        "batches": {"feeds": feeds},
    }.items():
        job, seconds = ours.job(f"POST /v1/{name}", json=body)
        yield f"`{name}`, until done", seconds
        if name not in ("trainings", "searches"):
            ours.simple(f"GET /v1/{name}/{{id}}", job["id"])
        if name == "comparisons":
            ours.simple("GET /v1/comparisons/{id}/plots/{plot}.png", job["id"], "parity.png")
    ours.simple("GET /v1/batches/{id}/results", job["id"])
    ours.simple("GET /v1/jobs/{id}", job["id"])
    for kind in ("jobs", "batches"):
        running = ours("POST /v1/batches", json={"feeds": feeds * 100}).json()["id"]
        ours.simple(f"POST /v1/{kind}/{{id}}/cancel", running)


def _changes(subject, ours):
    model, name = subject.model, subject.plant.name
    other = subject.plant.model_dump(mode="json", exclude_defaults=True) | {"name": "other"}
    why = {"override": True, "reason": "benchmark"}
    return {
        route: timed(lambda r=route, v=values, b=body: ours(r, *v, json=b))[1]
        for route, values, body in (
            ("GET /v1/models/{name}/versions/{version}/objections", (model, 2), None),
            ("POST /v1/models/{name}/promote", [model], {"version": 2, **why}),
            ("POST /v1/models/{name}/rollback", [model], why),
            ("POST /v1/plants", [], other),
            ("POST /v1/plants/{name}/default", [name], None),
            ("POST /v1/plants/{name}/retire", ["other"], None),
        )
    }


def _bookkeeping(subject, ours):
    recipe = ours("POST /v1/optimize", json=subject.request()).json()
    verification = ours("POST /v1/verify", json=subject.request(additions_kg={})).json()
    for path in ("/healthz", "/readyz", "/metrics", "/", "/docs", "/v1/keys/me", "/v1/overview"):
        ours.simple(f"GET {path}")
    for kind in ("audit", "batches", "drift", "formulations", "jobs", "keys", "measurements"):
        ours.simple(f"GET /v1/{kind}")
    ours.simple("GET /v1/formulations/{id}", recipe["id"])
    ours.simple("GET /v1/formulations/{id}/steps", recipe["id"])
    ours.simple("GET /v1/verifications/{id}", verification["id"])
    for kind, name in (
        ("datasets", "glasses"),
        ("models", subject.model),
        ("plants", subject.plant.name),
    ):
        ours.simple(f"GET /v1/{kind}")
        ours.simple(f"GET /v1/{kind}/{{name}}", name)
        ours.simple(f"GET /v1/{kind}/{{name}}/versions/{{version}}", name, 1)
    table = ours.simple("GET /v1/datasets/{name}/versions/{version}/file", "glasses", 1).content
    model = ours.simple("GET /v1/models/{name}/versions/{version}/file", subject.model, 1).content
    ours.simple("GET /v1/models/{name}/history", subject.model)
    form = {"name": "again", "origin": "simulated"}
    ours.simple("POST /v1/datasets", data=form, files={"file": ("glasses.csv", table)})
    ours.simple("POST /v1/models/{name}/versions", "copy", files={"file": ("model", model)})
    ours.simple("POST /v1/published-models", json=PUBLISHED)
    pasted = {"text": subject.feed_file(1).read_text(), "unit": subject.unit}
    ours.simple("POST /v1/feeds/read", json=pasted)
    few = {"file": ("feeds.csv", subject.feed_file(6).read_bytes())}
    ours.simple("POST /v1/files/inspect", files=few, data={"unit": subject.unit})
    ours.simple("POST /v1/keys", json={"name": "somebody", "role": "control_system"})
    ours.simple("PATCH /v1/keys/{name}", "somebody", json={"allow_simulated": True})
    ours.simple("POST /v1/keys/{name}/revoke", "somebody")
    first, second = (own["id"] for own in ours("GET /v1/measurements").json()["measurements"][:2])
    ours.simple("GET /v1/measurements/{id}", first)
    ours.simple(
        "POST /v1/measurements/{id}/corrections", first, json={"value": 0.5, "reason": "benchmark"}
    )
    review = {"ids": [second], "decision": "reject", "reason": "benchmark"}
    ours.simple("POST /v1/measurements/reviews", json=review)
