import copy
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom

from vitrify.formulation.site import ServedModel, Site
from vitrify.learning.promotion import falls_short, objections_to
from vitrify.store import plants
from vitrify.surrogates.quadratic import Quadratic
from vitrify.uncertainty.predictor import ConformalMultiplier
from vitrify.usecases import promotion

NAME = "demo-law-viscosity"
MODEL = f"/v1/models/{NAME}"


@pytest.fixture
def promote(own_client):
    return lambda version, **more: own_client.post(
        f"{MODEL}/promote", json={"version": version, **more}
    )


def served(service, plant=None):
    models = service.site(service.serving_set_id(plant)).models
    return {name: model.version for name, model in models.items()}


def checks(refusal):
    assert refusal.status_code == 409
    return {objection["check"] for objection in refusal.json()["objections"]}


def covering(model, coverage, rows):
    record = copy.deepcopy(model.record)
    record["held_out"]["rows"] = rows
    for level in record["held_out"]["levels"]:
        level["coverage"] = coverage if level["confidence"] == 0.9 else level["coverage"]
    return record


def with_scores(model, scores):
    return replace(model.predictor, multiplier=ConformalMultiplier(scores))


def add_twin(service, **changes):
    plant = service.site(service.serving_set_id(None)).plant
    with service.database.write_catalogue() as connection:
        plants.add_version(connection, plant.model_copy(update={"name": "twin", **changes}), "test")


@pytest.mark.parametrize("rows", [20, 100, 566, 20_000])
def test_a_sound_model_is_rarely_refused(rows):
    refused = [held for held in range(rows + 1) if falls_short(held, rows, 0.9)]
    assert binom.cdf(max(refused), rows, 0.9) < 0.01
    assert max(refused) >= 0.6 * rows


def test_a_shortfall_counts_by_the_rows_behind_it(promote, add_variant, viscosity):
    assert checks(promote(add_variant(record=covering(viscosity, 0.8, 500)))) == {"coverage"}
    assert promote(add_variant(record=covering(viscosity, 0.8, 30))).status_code == 200


def test_rolling_back_walks_back_in_every_plant(service, own_client, promote, add_variant):
    def roll_back(**body):
        return own_client.post(f"{MODEL}/rollback", json=body)

    add_twin(service)
    for _ in range(3):
        add_variant()
    assert [promote(version).status_code for version in (2, 3, 3)] == [200] * 3
    assert served(service)["viscosity"] == served(service, "twin")["viscosity"] == 3
    assert roll_back(replacing=3, reason="drifts").json()["version"] == 2
    assert roll_back(replacing=3).status_code == 409
    promote(4)
    assert [roll_back().json()["version"] for _ in range(2)] == [2, 1]
    assert roll_back().status_code == 409
    assert served(service)["viscosity"] == served(service, "twin")["viscosity"] == 1
    history = own_client.get(f"{MODEL}/history").json()
    assert [move["version"] for move in history] == [1, 2, 3, 2, 4, 2, 1]
    assert [history[3][key] for key in ("action", "created_by", "reason")] == [
        "roll_back",
        "admin",
        "drifts",
    ]


def test_an_override_is_recorded_with_its_objections(
    service, own_client, promote, add_variant, viscosity
):
    version = add_variant(predictor=with_scores(viscosity, np.full(200, 50.0)))
    refusal = promote(version)
    assert checks(refusal) == {"reference_feeds"}
    assert "AP-107" in refusal.json()["detail"]
    objections = refusal.json()["objections"]
    assert own_client.get(f"{MODEL}/versions/{version}/objections").json() == objections
    assert promote(version, override=True, reason=" ").status_code == 422
    assert served(service)["viscosity"] == 1
    assert promote(version, override=True, reason="qualified").status_code == 200
    assert own_client.get(f"{MODEL}/history").json()[-1]["overrode"] == objections
    # Feeds that have no recipe today are not held against the next version.
    assert (
        promote(add_variant(predictor=with_scores(viscosity, np.full(200, 60.0)))).status_code
        == 200
    )


def test_nothing_overrides_a_model_that_does_not_fit(service, promote, add_variant, viscosity):
    for changes in (
        {"unit": "poise"},
        {"components": ("BaO", *viscosity.components[1:])},
        {"predictor": with_scores(viscosity, np.ones(5))},
    ):
        refusal = promote(add_variant(**changes), override=True, reason="please")
        assert (checks(refusal), refusal.json()["can_override"]) == ({"fit"}, False)
    assert served(service)["viscosity"] == 1


def test_published_coefficients_need_an_override(own_client):
    request = {
        "model": "book",
        "unit": "Pa.s",
        "coefficients": {"linear": {"SiO2": 9, "Na2O": -4}, "standard_error": 0.1},
        "valid_range": {"SiO2": [0.6, 0.8], "Na2O": [0.2, 0.4]},
    }
    assert own_client.post("/v1/published-models", json=request).json()["origin"] == "published"
    refusal = own_client.post("/v1/models/book/promote", json={"version": 1})
    assert (checks(refusal), refusal.json()["can_override"]) == ({"evidence", "widening"}, True)


def test_the_gate_is_asked_again_if_a_plant_changed_meanwhile(
    service, promote, add_variant, viscosity, monkeypatch
):
    version = add_variant(predictor=with_scores(viscosity, np.linspace(0, 2, 30)))
    review = promotion.review

    def review_then_change(*arguments):
        monkeypatch.setattr(promotion, "review", review)
        verdict = review(*arguments)
        assert not verdict.objections
        add_twin(service, confidence=0.99, reference_feeds=())
        return verdict

    monkeypatch.setattr(promotion, "review", review_then_change)
    assert checks(promote(version)) == {"fit"}


def test_two_promotions_at_once_both_land_and_solve_elsewhere(
    service, own_client, add_variant, monkeypatch
):
    add_variant()
    other = own_client.get("/v1/models/demo-law-pct/versions/1/file").content
    own_client.post("/v1/models/demo-law-pct/versions", files={"file": other})
    monkeypatch.setattr(service, "pool", object())  # as in a server, whose pool must not be used
    monkeypatch.setattr("vitrify.learning.promotion.formulate", None)
    request = promotion.Promotion(version=2)
    with ThreadPoolExecutor() as threads:
        names = (NAME, "demo-law-pct")
        list(threads.map(lambda name: promotion.promote(service, name, request, "test"), names))
    assert (served(service)["viscosity"], served(service)["pct"]) == (2, 2)


@pytest.mark.parametrize(("observed", "found"), [(0.7, ["coverage"]), (0.93, []), (1.0, [])])
def test_a_classifier_may_not_promise_more_passes_than_came(viscosity, observed, found):
    scores = dict.fromkeys(("pass_rate", "brier", "log_loss", "accuracy", "rmsce"), 0.5) | {
        "brier": 0.1
    }
    bins = [{"rows": 100, "predicted": 0.95, "observed": observed}]
    reports = {"held_out": None, "classification": {"rows": 100, "bins": bins, **scores}}
    candidate = ServedModel("m", 1, replace(viscosity, record=viscosity.record | reports))
    assert [objection.check for objection in objections_to(candidate, [])] == found


def test_a_record_that_claims_widening_is_not_taken_on_trust(promote, add_variant, viscosity):
    flat = replace(viscosity.predictor, variance=Quadratic.flat(0.01, len(viscosity.components)))
    assert checks(promote(add_variant(predictor=flat))) == {"widening"}


def test_simulated_data_do_not_slip_into_a_plant(service, viscosity):
    site = service.site(service.serving_set_id(None))
    measured = {
        name: replace(it, model=replace(it.model, origin="measured"))
        for name, it in site.models.items()
    }
    found = objections_to(ServedModel(NAME, 2, viscosity), [Site(site.plant, measured)])
    assert [objection.check for objection in found] == ["origin"]
