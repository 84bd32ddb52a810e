import pytest
from sqlalchemy import update

from vitrify.errors import UnavailableError
from vitrify.formulation.outcome import Outcome
from vitrify.store.schema import idempotency_keys


def history(client, feed):
    return client.get("/v1/formulations", params={"feed_id": feed["id"]}).json()["formulations"]


def test_a_recipe_is_stored_listed_and_replayed(client, feed):
    response = client.post("/v1/optimize", json={"feed": feed})
    recipe = response.json()
    assert response.status_code == 200, recipe
    assert (recipe["engine"], recipe["feed_id"], recipe["plant"]) == (
        "gekko",
        feed["id"],
        "demo-law",
    )
    assert recipe["simulated"] is True
    assert recipe["request"] == {"feed": feed}
    assert 0.2 < recipe["waste_loading"] < 0.35
    assert client.get(response.headers["Location"]).json() == recipe
    (line,) = history(client, feed)
    assert line == {name: recipe[name] for name in line}
    replay = client.post(f"/v1/formulations/{recipe['id']}/replay").json()
    assert replay == {
        "matches": True,
        "why_different": None,
        "original": recipe,
        "replayed": recipe,
    }


def test_no_feasible_recipe_is_a_stored_422(client, feed):
    ask = {
        "json": {"feed": feed, "min_waste_loading": 0.6},
        "headers": {"Idempotency-Key": feed["id"], "X-Request-ID": "same"},
    }
    response = client.post("/v1/optimize", **ask)
    problem = response.json()
    assert response.status_code == problem["status"] == 422
    assert problem["type"].endswith("no-feasible-recipe")
    assert problem["conflict"]
    assert "additions" not in problem
    stored = client.get(f"/v1/formulations/{problem['id']}").json()
    assert (stored["status"], stored["conflict"]) == ("infeasible", problem["conflict"])
    assert client.post(f"/v1/formulations/{problem['id']}/replay").json()["matches"]
    assert client.post("/v1/optimize", **ask).json() == problem


def test_a_retry_gets_the_first_answer(client, feed):
    def send(feed):
        body = {"feed": feed, "engine": "sqp"}
        return client.post("/v1/optimize", json=body, headers={"Idempotency-Key": feed["id"]})

    first = send(feed)
    again = send(feed | {"composition": dict(reversed(feed["composition"].items()))})
    assert (again.status_code, again.content) == (200, first.content)
    assert again.headers["Idempotent-Replayed"] == "true"
    assert send(feed | {"volume_l": 2000}).status_code == 409
    assert len(history(client, feed)) == 1


def test_a_key_in_quotes_is_the_same_key(client, feed):
    def send(key, **changes):
        body = {"feed": feed | changes, "engine": "sqp"}
        return client.post("/v1/optimize", json=body, headers={"Idempotency-Key": key})

    stem = feed["id"].ljust(251, "x")
    bare, quoted = rf'{stem}"a\b', rf'"{stem}\"a\\b"'
    first = send(quoted).json()["id"]
    assert [send(key).json()["id"] for key in (bare, quoted)] == [first, first]
    assert send(bare, volume_l=2000).status_code == 409
    for key in ('""', f'"{stem}12345"'):
        assert send(key).json()["field"] == "Idempotency-Key"

    # As release 0.1.0 stored it.
    with client.app.state.service.database.write() as connection:
        connection.execute(update(idempotency_keys).filter_by(key=bare).values(key=quoted))
    assert [send(key).json()["id"] for key in (bare, quoted)] == [first, first]
    assert send(quoted, volume_l=2000).status_code == 409


def test_a_solver_failure_is_a_503_that_a_retry_gets_past(own_client, feed, monkeypatch):
    ask = {"json": {"feed": feed, "engine": "sqp"}, "headers": {"Idempotency-Key": "k"}}
    with monkeypatch.context() as patch:
        failure = [Outcome("failed", message="out of time")]
        patch.setattr("vitrify.usecases.tasks.formulate", lambda *_: failure)
        response = own_client.post("/v1/optimize", **ask)
    assert (response.status_code, response.headers["Retry-After"]) == (503, "1")
    assert history(own_client, feed) == []
    assert own_client.post("/v1/optimize", **ask).status_code == 200


def test_no_recipe_leaves_unless_it_was_stored(own_client, service, feed, monkeypatch):
    def broken():
        raise UnavailableError("the database is not available")

    monkeypatch.setattr(service.database, "write", broken)
    response = own_client.post("/v1/optimize", json={"feed": feed, "engine": "sqp"})
    assert response.status_code == 503
    assert "additions" not in response.json()


def test_a_running_worker_takes_up_promoted_models(
    own_client, service, feed, promote_cautious_models
):
    with service.workers():
        before = own_client.post("/v1/optimize", json={"feed": feed, "engine": "sqp"}).json()
        promote_cautious_models(service)
        after = own_client.post("/v1/optimize", json={"feed": feed, "engine": "sqp"}).json()
    assert after["waste_loading"] < before["waste_loading"]


def test_predict_agrees_with_the_recipe_and_takes_a_large_body(client, feed):
    recipe = client.post("/v1/optimize", json={"feed": feed, "engine": "sqp"}).json()
    response = client.post("/v1/predict", json={"glasses": [recipe["glass"]] * 3000})
    assert int(response.request.headers["content-length"]) > 1e6
    predictions = response.json()["predictions"]
    assert len(predictions) == 3000
    assert predictions[-1]["in_range"]
    for name, figures in recipe["properties"].items():
        assert predictions[-1]["properties"][name]["value"] == pytest.approx(figures["value"], 1e-4)
