"""Alarms, wider intervals and retraining, through the service."""

import itertools
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from models import simulation
from vitrify.errors import ConflictError, VitrifyError
from vitrify.formulation.request import OptimizeRequest
from vitrify.jobs.foreground import run_job
from vitrify.jobs.retrainings import retraining_order
from vitrify.jobs.runner import running_jobs
from vitrify.learning import replay
from vitrify.learning.specimen import Specimens
from vitrify.store import models, plants
from vitrify.usecases import retraining
from vitrify.usecases.challenge import challenge
from vitrify.usecases.datasets import list_datasets
from vitrify.usecases.measurements import add_measurements
from vitrify.usecases.models import get_model, list_models
from vitrify.usecases.service import open_service

MODEL = "demo-law-viscosity"
QUICK = {"surrogate": {"family": "pqm"}}


@pytest.fixture
def retrain(service, tmp_path):
    """The job's three steps, in this process."""

    def retrain(name="viscosity", meanwhile=lambda: None, **fields):
        begun = retraining.start(service, retraining.Retraining(property=name, **fields))
        made = challenge(begun.brief, tmp_path)
        meanwhile()
        with service.database.write_catalogue() as connection:
            return retraining.keep(connection, begun, made, "test")

    return retrain


def promote(client, version):
    return client.post(f"/v1/models/{MODEL}/promote", json={"version": version})


def test_from_a_shift_to_a_promoted_challenger(service, quiet_client, send, specimens, drift, feed):
    before = quiet_client.post("/v1/optimize", json={"feed": feed, "engine": "sqp"}).json()
    assert send(*specimens(60))["alarms"] == []
    assert drift()["coverage"] > 0.8 and abs(drift()["bias"]) < 0.05

    receipt = send(*specimens(25, 0.3))
    (alarm,) = receipt["alarms"]
    assert (alarm["cause"], alarm["widened_version"]) == ("too_high", 2)
    assert 50 < alarm["first_number"] < 66 and len(receipt["retrainings"]) == 1
    assert "measurements lay above the predictions" in quiet_client.get("/v1/audit").text
    after = quiet_client.post("/v1/optimize", json={"feed": feed, "engine": "sqp"}).json()
    assert after["models"]["viscosity"]["version"] == 2
    low, high = after["properties"]["viscosity"]["model_interval"]
    assert 0.4 < np.log(high / low) / 2 < 0.8
    assert [it.coverage > 0.99 for it in list_models(service, MODEL)] == [False, True]
    assert quiet_client.get(f"/v1/formulations/{before['id']}").json() == before
    replayed = quiet_client.post(f"/v1/formulations/{before['id']}/replay")
    assert replayed.status_code == 200 and replayed.json()["matches"], replayed.text

    assert send(*specimens(75, 0.3))["alarms"] == []
    assert drift()["in_alarm"] and drift()["coverage"] > 0.88
    assert [it["check"] for it in promote(quiet_client, 1).json()["objections"]] == ["drift"]

    order = retraining_order(service, retraining.Retraining(property="viscosity"))
    run_job(service, order)
    result = quiet_client.get(f"/v1/retrainings/{order.id}").json()["result"]
    (shift,) = result["shifts"]
    assert shift["step"] == pytest.approx(0.3, abs=0.05)
    assert result["contest"]["challenger"]["rmse"] < 0.6 * result["contest"]["champion"]["rmse"]
    assert [it["name"] for it in result["datasets"]] == ["demo-law", f"{MODEL}.measured"]
    assert result["replay"]["feeds"][0]["champion"] == pytest.approx(after["waste_loading"])
    assert (result["objections"], result["promoted"], drift()["version"]) == ([], False, 2)

    assert promote(quiet_client, result["version"]).status_code == 200
    assert send(*specimens(100, 0.3))["alarms"] == []
    now = drift()
    assert (now["in_alarm"], now["widening"]) == (False, 1) and abs(now["bias"]) < 0.06


def test_the_hold_hides_no_large_shift_and_widening_ends(
    quiet_client, send, specimens, drift, feed
):
    receipt = send(*specimens(8, 3.0))
    assert {it["status"] for it in receipt["measurements"]} == {"held"}
    assert len(receipt["alarms"]) == 1
    refusal = quiet_client.post("/v1/optimize", json={"feed": feed, "engine": "sqp"})
    assert refusal.json()["title"] == "No feasible recipe"
    assert send(*specimens(200, 3.0))["alarms"] == []
    for _ in range(2):
        send(*specimens(10, 50.0))
    widest = drift()["version"]
    assert drift()["widening"] == pytest.approx(100)
    send(*specimens(10, 50.0))
    assert drift()["version"] == widest


def test_racing_instances_widen_once(service, settings, specimens):
    requests = [Specimens(measurements=specimens(20, 0.5)) for _ in range(2)]
    with open_service(settings) as other, ThreadPoolExecutor() as threads:
        receipts = list(threads.map(add_measurements, (service, other), requests, "ab"))
    assert sum(len(it.alarms) for it in receipts) == 1
    assert [it.champion for it in list_models(service, MODEL)] == [False, True]


def test_retraining_is_queued_after_so_many(quiet_client, send, specimens, change_plant):
    change_plant(learning={"retrain_every": 10})
    assert send(*specimens(9))["retrainings"] == []
    (job_id,) = send(*specimens(1))["retrainings"]
    quiet_client.post(f"/v1/jobs/{job_id}/cancel").raise_for_status()
    assert send(*specimens(9))["retrainings"] == []
    asked = quiet_client.post("/v1/retrainings", json={"property": "viscosity"})
    assert asked.status_code == 202
    assert quiet_client.get(asked.headers["location"]).json()["state"] == "queued"
    assert quiet_client.post("/v1/retrainings", json={"property": "taste"}).status_code == 422


def test_only_sound_rows_train_and_an_unproven_challenger_is_refused(
    quiet_client, send, specimens, retrain, change_plant
):
    send(*specimens(3), *specimens(2, composition="planned"), *specimens(1, 3.0))
    result = retrain(settings=QUICK)
    assert (result.measurements, result.left_out) == (3, {"planned": 2, "held": 1})
    assert "comparison" in {it["check"] for it in promote(quiet_client, 2).json()["objections"]}
    change_plant(learning={"train_on_planned": True})
    assert retrain(settings=QUICK).measurements == 5


def test_automatic_promotion_goes_through_the_gate(send, specimens, retrain, change_plant, drift):
    change_plant(learning={"promote_automatically": True})
    send(*specimens(60, 0.3))
    overtaken = retrain(settings=QUICK, meanwhile=lambda: send(*specimens(10, 2.0)))
    assert (overtaken.objections, overtaken.promoted) == ([], False)
    send(*specimens(40, 2.0))
    result = retrain(settings=QUICK)
    assert result.promoted and drift()["version"] == result.version
    # What the champion was fitted to cannot judge the next one.
    with pytest.raises(ConflictError, match="no new measurement"):
        retrain()
    again = retrain(settings=QUICK)
    assert (again.contest.rows, again.promoted) == (0, False)
    assert [it.step for it in again.shifts] == pytest.approx([0.3, 1.7], abs=0.1)


def test_a_retraining_with_nothing_to_learn_says_why(service, send, specimens, retrain):
    with pytest.raises(ConflictError, match="no new measurement to train on: none was sent"):
        retrain(settings=QUICK)
    send(*specimens(2, composition="planned"), *specimens(1, 3.0))
    with pytest.raises(VitrifyError, match=r"only 2 .*`train_on_planned`.*; 1 held for a review"):
        run_job(service, retraining_order(service, retraining.Retraining(property="viscosity")))
    assert len(list_models(service, MODEL)) == 1


def test_a_rejection_is_reason_enough_to_retrain(service, quiet_client, send, specimens, retrain):
    def reject(*rows):
        ruling = {"ids": [it["id"] for it in rows], "decision": "reject", "reason": "mislabelled"}
        receipts.append(quiet_client.post("/v1/measurements/reviews", json=ruling).json())

    first, *rest = send(*specimens(12, 0.5))["measurements"]
    version, receipts = retrain(settings=QUICK).version, []
    with service.database.write_catalogue() as connection:
        plants.promote(connection, MODEL, version, "test", "")
    with pytest.raises(ConflictError, match="only 12 that the champion was trained on"):
        retrain()
    reject(first)
    result = retrain(meanwhile=lambda: reject(*rest))
    assert result.measurements == 11
    assert "11 of the measurements that it was trained on" in result.objections[-1].detail
    assert "rejected or corrected" in promote(quiet_client, result.version).json()["detail"]
    # The alarm is lifted, but the champion has learnt from its evidence.
    assert (len(receipts[-1]["lifted"]), len(receipts[-1]["retrainings"])) == (1, 1)


def test_a_replay_ends_in_time_and_counts_no_unsolved_feed_as_lost(service, feed, monkeypatch):
    site, seconds = service.site(service.serving_set_id(None)), itertools.count(0, 25)
    monkeypatch.setattr(replay, "time", SimpleNamespace(monotonic=lambda: next(seconds)))
    unlike = [OptimizeRequest(feed=feed, margin_sd=number / 100) for number in range(50)]
    found = replay.replay(site, site, unlike)
    assert (len(found.feeds), found.undecided) == (2, 48)
    assert (found.recipes_lost, found.mean_loading_change) == (0, 0)


def test_a_retraining_outlives_its_killed_worker(service, send, specimens):
    send(*specimens(20))
    request = retraining.Retraining(property="viscosity", settings=QUICK)
    earlier, killed = set(psutil.Process().children()), []

    def kill_the_first_worker(progress):
        if progress.stage == "training and comparing" and not killed:
            killed.extend(set(psutil.Process().children()) - earlier)
            for worker in killed:
                worker.kill()

    job = run_job(service, retraining_order(service, request), kill_the_first_worker)
    assert killed and job.result["version"] == 2
    assert (len(list_models(service, MODEL)), len(list_datasets(service))) == (2, 2)


@pytest.mark.slow
def test_a_killed_retraining_stores_nothing_and_is_taken_up_again(
    service, environment, quiet_client, send, specimens
):
    def wait_for(is_reached):
        deadline = time.monotonic() + 300
        while not any(map(is_reached, quiet_client.get("/v1/jobs").json()["jobs"])):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return len(list_models(service, MODEL)), len(list_datasets(service))

    send(*specimens(20))
    command = [sys.executable, "-m", "vitrify.cli", "retrain", "viscosity"]
    with subprocess.Popen(command, env=os.environ | environment) as own:
        try:
            wait_for(lambda job: job["progress"]["stage"] == "training and comparing")
        finally:
            own.kill()
    assert wait_for(lambda job: job["state"] == "running") == (1, 1)
    with running_jobs(service):
        assert wait_for(lambda job: job["state"] == "succeeded") == (2, 2)


def test_a_failed_retraining_changes_nothing(service, send, specimens):
    send(*specimens(20))
    request = retraining.Retraining(
        property="viscosity", settings={"surrogate": {"family": "logistic"}}
    )
    with pytest.raises(VitrifyError, match="pass/fail"):
        run_job(service, retraining_order(service, request))
    assert (len(list_models(service, MODEL)), len(list_datasets(service))) == (1, 1)


def test_simulated_values_stay_out_of_a_measured_model(service, send, specimens, retrain, drift):
    model = service.site(service.serving_set_id(None)).models["viscosity"].model
    real = replace(model, origin="measured", record=model.record | {"origin": "measured"})
    with service.database.write_catalogue() as connection:
        version = models.add_version(connection, MODEL, real.to_bytes(), "test")
        plants.promote(connection, MODEL, version, "test", "")
    assert send(*specimens(80), *specimens(20, 0.4, simulated=True))["alarms"] == []
    assert drift()["measurements"] == 80
    for include, origin in ((False, "measured"), (True, "simulated")):
        result = retrain(settings=QUICK, include_simulated=include)
        assert get_model(service, MODEL, result.version).origin == origin


def test_a_pass_fail_property(service, send, retrain, change_plant, drift, quiet_client, feed):
    from vitrify.learning.training import TrainingSettings, train
    from vitrify.surrogates.base import Sample

    rng = np.random.default_rng(0)
    glasses = simulation.draw_glasses(400, rng)
    passed = simulation.measure("pct", glasses, rng) < 0
    sample = Sample(simulation.COMPONENTS, glasses, passed * 1.0, np.arange(400))
    settings = TrainingSettings(surrogate={"family": "logistic"})
    model = train(sample, settings, unit="probability", scale="logit", origin="simulated", data={})
    with service.database.write_catalogue() as connection:
        models.add_version(connection, "vht", model.to_bytes(), "test")
        plants.promote(connection, "vht", 1, "test", "")
    own = service.site(service.serving_set_id(None)).plant.properties
    change_plant(properties=own | {"vht": {"model": "vht", "unit": "probability", "minimum": 0.5}})

    def tested(count, shift):
        glasses = simulation.draw_glasses(count, rng)
        outcomes = (simulation.measure("pct", glasses, rng) + shift < 0).tolist()
        return [
            {"glass": dict(zip(simulation.COMPONENTS, glass, strict=True)), "values": {"vht": ok}}
            for glass, ok in zip(glasses.tolist(), outcomes, strict=True)
        ]

    send(tested(1, 0)[0] | {"values": {"vht": 0.9}}, status=422)
    assert send(*tested(150, 0))["alarms"] == []
    assert retrain("vht").contest.challenger.loss < 0.6
    receipt = send(*tested(60, 1.0))
    (alarm,) = receipt["alarms"]
    assert alarm["cause"] == "too_low" and alarm["widening"] > 1.25
    assert drift("vht")["in_alarm"] and drift("vht")["coverage"] is None
    answer = quiet_client.post("/v1/optimize", json={"feed": feed, "engine": "sqp"}).json()
    assert answer["models"]["vht"]["version"] == alarm["widened_version"]
    ruling = {"ids": [it["id"] for it in receipt["measurements"]], "reason": "another test"}
    for decision, version in (("accept", alarm["widened_version"]), ("reject", 1)):
        quiet_client.post("/v1/measurements/reviews", json=ruling | {"decision": decision})
        assert drift("vht")["version"] == version


def test_going_back_to_a_version_that_raised_an_alarm_takes_an_override(
    quiet_client, send, specimens, drift
):
    def roll_back(**body):
        return quiet_client.post(f"/v1/models/{MODEL}/rollback", json=body)

    assert len(send(*specimens(20, 0.5))["alarms"]) == 1
    refusal = roll_back()
    assert refusal.status_code == 409 and "drift alarm" in refusal.json()["detail"]
    assert roll_back(override=True).status_code == 422
    assert drift()["version"] == 2
    move = roll_back(override=True, reason="wrong entries").json()
    assert (move["action"], [it["check"] for it in move["overrode"]]) == ("roll_back", ["drift"])
    assert drift()["version"] == 1
