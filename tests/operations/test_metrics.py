import threading
import time

import pytest
from prometheus_client.parser import text_string_to_metric_families

from vitrify.errors import UnavailableError
from vitrify.usecases import monitoring, tasks


def scrape(client):
    families = text_string_to_metric_families(client.get("/metrics").raise_for_status().text)
    return {
        (sample.name.removeprefix("vitrify_"), *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


def test_live_outcomes_are_counted_once_by_engine(own_client, feed):
    def ask(key, **options):
        body, headers = {"feed": feed, **options}, {"Idempotency-Key": key}
        return own_client.post("/v1/optimize", json=body, headers=headers).json()

    loadings = [ask("a")["waste_loading"], ask("b", engine="sqp")["waste_loading"]]
    ask("a")
    ask("c", engine="sqp", min_waste_loading=0.9)
    value = scrape(own_client)
    assert (value["outcomes_total", "optimal"], value["outcomes_total", "infeasible"]) == (2, 1)
    assert value["solve_duration_seconds_count", "gekko"] == 1
    assert value["solve_duration_seconds_count", "sqp"] == 2
    assert value["waste_loading_ratio_sum", "demo-law"] == pytest.approx(sum(loadings))
    assert value["engine_comparisons_total", "agreed"] == 1
    assert value["engine_fallbacks_total", "gekko"] == 0


def test_a_fallback_and_a_disagreement_are_counted(own_client, feed, monkeypatch):
    solve = tasks.solve_one

    def gekko_finds_less(*arguments):
        outcome = solve(*arguments)
        outcome.engine, outcome.engine_gap = "sqp", -0.003
        return outcome

    monkeypatch.setattr(tasks, "solve_one", gekko_finds_less)
    own_client.post("/v1/optimize", json={"feed": feed})
    value = scrape(own_client)
    assert value["engine_fallbacks_total", "gekko"] == 1
    assert value["engine_comparisons_total", "disagreed"] == 1
    assert value["engine_gap_ratio_sum", "gekko"] == pytest.approx(0.003)


def test_rows_of_batches_are_counted_once(own_client):
    table = b"id,Na,Al,SO4,K,Cl\na,5.4,0.3,0.05,0.1,0.07\nb,5,0.2,0.04,0,0\nc,many,0,0,0,0\n"
    files = {"file": ("feeds.csv", table)}
    place = own_client.post("/v1/batches?unit=mol/L", files=files).headers["location"]
    deadline = time.monotonic() + 60
    while not own_client.get(place).json()["finished_at"] and time.monotonic() < deadline:
        scrape(own_client)
        time.sleep(0.05)
    assert (batch := own_client.get(place).json())["state"] == "succeeded", batch
    for value in (scrape(own_client), scrape(own_client)):
        assert value["batch_outcomes_total", "optimal"] == 2, batch
        assert value["batch_outcomes_total", "invalid"] == 1
        assert value["batch_engine_comparisons_total", "agreed"] == 2
        assert value["jobs", "batch", "succeeded"] == 1


def test_serving_versions_follow_a_promotion(own_client, service, promote_cautious_models):
    def versions():
        return {value for key, value in scrape(own_client).items() if key[0] == "model_version"}

    assert versions() == {1}
    promote_cautious_models(service)
    assert versions() == {2}


@pytest.mark.parametrize("is_stuck", [False, True])
def test_metrics_answer_with_no_database(own_client, service, monkeypatch, is_stuck):
    released = threading.Event()

    def broken():
        released.wait(30 if is_stuck else 0)
        raise UnavailableError("the database is not available")

    with monkeypatch.context() as patch:
        patch.setattr(service.database, "read", broken)
        patch.setattr(monitoring, "_ANSWER_WITHIN_S", 0.1)
        value = scrape(own_client)
        released.set()
    assert value["database_up",] == 0
    assert ("plant_version", "demo-law") not in value
    scrape(own_client)
    assert scrape(own_client)["database_up",] == 1


def test_coverage_follows_measurements(own_client, feed):
    assert ("coverage_ratio", "demo-law", "viscosity") not in scrape(own_client)
    for inside in (True, False):
        recipe = own_client.post("/v1/optimize", json={"feed": feed, "engine": "sqp"}).json()
        given = recipe["properties"]["viscosity"]
        values = {"viscosity": 1.05 * given["value"] if inside else 1.02 * given["interval"][1]}
        body = {"measurements": [{"formulation_id": recipe["id"], "values": values}]}
        own_client.post("/v1/measurements", json=body).raise_for_status()
    value = scrape(own_client)
    assert value["coverage_ratio", "demo-law", "viscosity"] == 0.5
    assert value["drift_alarm", "demo-law", "viscosity"] == 0
