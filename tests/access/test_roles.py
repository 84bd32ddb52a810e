import re
from dataclasses import replace

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from vitrify.api import problems
from vitrify.api.app import openapi_document
from vitrify.api.guard import guarded_router
from vitrify.api.permissions import EVERYONE, PERMISSIONS
from vitrify.errors import ForbiddenError
from vitrify.store import models, plants
from vitrify.store.caller import ApiKey, acting_for
from vitrify.usecases.batches import get_batch


@pytest.fixture(scope="module")
def documented():
    return {
        f"{method.upper()} {path}": operation
        for path, operations in openapi_document()["paths"].items()
        for method, operation in operations.items()
        if path.startswith("/v1")
    }


def test_the_table_names_exactly_the_routes_and_shows_in_their_description(documented):
    assert set(PERMISSIONS) == set(documented), "list each route in api/permissions.py"
    for route, operation in documented.items():
        assert operation["x-roles"] == list(PERMISSIONS[route])
        assert "403" in operation["responses"]


def test_every_route_with_every_role_and_with_none(own_client, key_for, documented):
    keys = {role: key_for(role) for role in EVERYONE if role != "control_system"}
    keys["control_system"] = key_for("control_system", allow_simulated=True)
    for route in documented:
        method, path = re.sub(r"\{\w+\}", "1", route).split()
        assert own_client.request(method, path, headers={"Authorization": ""}).status_code == 401
        for role, key in keys.items():
            status = own_client.request(method, path, headers=key).status_code
            assert status != 401 and status < 500, (route, role)
            assert (status != 403) == (role in PERMISSIONS[route]), (route, role)


def test_what_each_role_can_change():
    def changes(role):
        allowed = (route for route, roles in PERMISSIONS.items() if role in roles)
        return {route.split("/")[2] for route in allowed if not route.startswith("GET")}

    assert changes("read_only") <= {"predict", "feeds", "files"}  # these store nothing
    assert changes("control_system") == {
        *("optimize", "verify", "predict", "formulations", "measurements", "feeds")
    }
    assert changes("admin") - changes("scientist") == {"plants", "keys"}


def test_an_unlisted_route_is_for_admins_alone(own_client, service, key_for):
    router, app = guarded_router("new"), FastAPI()
    router.get("/unlisted")(lambda: "here")
    app.include_router(router)
    app.state.service = service
    problems.handle_errors(app)
    with TestClient(app, headers=own_client.headers) as client:
        assert client.get("/v1/unlisted").json() == "here"
        assert client.get("/v1/unlisted", headers=key_for("scientist")).status_code == 403


def test_only_an_admin_overrides_the_gate(own_client, key_for):
    name = own_client.get("/v1/models").json()[0]["name"]
    path, scientist = f"/v1/models/{name}/promote", key_for("scientist")
    override = {"version": 1, "override": True, "reason": "a trial"}
    assert own_client.post(path, json=override, headers=scientist).status_code == 403
    assert own_client.post(path, json={"version": 1}, headers=scientist).status_code == 200
    assert own_client.post(path, json=override).status_code == 200


def test_a_scientists_feeds_are_planning(own_client, key_for, feed):
    def purpose(key):
        body = {"feed": feed, "engine": "sqp"}
        return own_client.post("/v1/optimize", json=body, headers=key).json()["purpose"]

    assert purpose(key_for("scientist")) == "planning"
    assert purpose(key_for("control_system", allow_simulated=True)) == "live"


def test_a_control_system_gets_simulated_answers_only_while_allowed(own_client, key_for, feed):
    key, body = key_for("control_system", "dcs", allow_simulated=True), {"feed": feed}
    body["engine"] = "sqp"
    recipe = own_client.post("/v1/optimize", json=body).json()
    added = {"additions_kg": {it["chemical"]: it["mass_kg"] for it in recipe["additions"]}}
    verification = own_client.post("/v1/verify", json={"feed": feed, **added}).json()
    measured = {"formulation_id": recipe["id"], "values": {"viscosity": {"value": 4}}}
    bodies = {
        "POST /v1/optimize": body,  # the second time, an idempotent repeat
        "POST /v1/feeds/read": {"text": "Na,Al\n5.4,0.3", "unit": "mol/L"},
        "POST /v1/verify": {"feed": feed, **added},
        "POST /v1/predict": {"glasses": [recipe["glass"]]},
        "POST /v1/formulations/{id}/corrections": {"volume_l": 1000, "added_kg": {}},
        "POST /v1/formulations/{id}/monte-carlo": {"samples": 1000},
        "POST /v1/measurements": {"measurements": [measured]},
    }
    without_answers = ("GET /v1/plants", "GET /v1/keys/me")
    routes = [
        route
        for route, roles in PERMISSIONS.items()
        if "control_system" in roles and not route.startswith(without_answers)
    ]

    def ask(route):
        own = verification if "verifications" in route else recipe
        method, path = route.format(id=own["id"]).split()
        headers = key | {"Idempotency-Key": route}
        return own_client.request(method, path, json=bodies.get(route), headers=headers)

    for route in routes:  # an optional body is left empty
        answer = ask(route)
        assert answer.is_success, (route, answer.text)
    assert own_client.patch("/v1/keys/dcs", json={"allow_simulated": False}).is_success
    for route in routes:
        answer = ask(route)
        assert (answer.status_code, "simulated" in answer.text) == (403, True), route


def test_the_refusal_lies_below_the_routes(own_client, service):
    table = b"id,Na,Al\nA,5.4,0.3\n"
    batch = own_client.post("/v1/batches", files={"file": ("a.csv", table)}, data={"unit": "mol/L"})
    with acting_for(ApiKey(1, "dcs", "control_system")), pytest.raises(ForbiddenError):
        get_batch(service, batch.json()["id"])


def test_one_simulated_model_is_enough_and_old_answers_stay_withheld(
    own_client, service, key_for, feed
):
    key, body = key_for("control_system"), {"feed": feed, "engine": "sqp"}
    old = own_client.post("/v1/optimize", json=body).headers["Location"]
    for served in service.site(service.serving_set_id(None)).models.values():
        assert own_client.post("/v1/optimize", json=body, headers=key).status_code == 403
        content = replace(served.model, origin="measured").to_bytes()
        with service.database.write_catalogue() as connection:
            version = models.add_version(connection, served.name, content, "test")
            plants.promote(connection, served.name, version, "test", "")
    assert own_client.post("/v1/optimize", json=body, headers=key).status_code == 200
    assert own_client.get(old, headers=key).status_code == 403
