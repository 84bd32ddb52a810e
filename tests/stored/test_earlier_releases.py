"""What an earlier release stored opens whole, reads the same, and replays."""

import json
import lzma
from pathlib import Path

import msgspec
import numpy as np
import pytest
from fastapi.testclient import TestClient

from models import simulation
from tests.stored.replies import as_then
from vitrify.api.app import create_app
from vitrify.formulation.prediction import PredictRequest, predict
from vitrify.formulation.recipe import describe_recipe
from vitrify.settings import Settings
from vitrify.store import batches
from vitrify.store import outcomes as outcome_store
from vitrify.uncertainty.property_model import PropertyModel
from vitrify.usecases import tasks
from vitrify.usecases.batch_tally import Tally
from vitrify.usecases.keys import set_up_admin_key
from vitrify.usecases.models import export_model
from vitrify.usecases.service import open_service


@pytest.fixture(
    scope="module", params=sorted(Path(__file__).parent.glob("*.json")), ids=lambda path: path.stem
)
def stored(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    (folder / "vitrify.db").write_bytes(
        lzma.decompress(request.param.with_suffix(".db.xz").read_bytes())
    )
    with open_service(Settings(data_dir=folder, admin_key="a-new-key")) as service:
        set_up_admin_key(service)
        with TestClient(create_app(service), headers={"Authorization": "Bearer a-new-key"}) as api:
            yield service, api, json.loads(request.param.read_text())


def test_every_answer_reads_as_it_did(stored):
    _, api, answers = stored
    for path, then in answers.items():
        assert as_then(api.get(path).json(), then) == then, path


def test_a_batch_whose_waste_was_not_added_up_has_no_overall_loading(stored):
    service, api, _ = stored
    (batch,) = api.get("/v1/batches").json()["batches"]
    assert batch["summary"]["waste_loading"]["overall"] is None
    with service.database.read() as connection:
        then = Tally.from_bytes(batches.get(connection, batch["id"]).tally)
    now = msgspec.structs.replace(then, waste_kg=100.0)
    assert ((Tally() + now + now).waste_kg, (then + now).waste_kg) == (200, None)


def test_every_outcome_replays(stored):
    """To within the dosing tolerance: another processor or solver may differ by a gram.

    A replay that differs by more says why, and that reason holds.
    """
    service, api, answers = stored
    outcomes = {path: then for path, then in answers.items() if "status" in then}
    assert {then["status"] for then in outcomes.values()} == {"optimal", "infeasible", "invalid"}
    for path, then in outcomes.items():
        replay = api.post(f"{path}/replay").json()
        now = replay["replayed"]
        assert (now["status"], now.get("models")) == (then["status"], then.get("models"))
        if replay["why_different"]:
            assert "min_chance" in replay["why_different"] and not replay["matches"]
            assert now.get("waste_loading", 0) < then.get("waste_loading", 1)
            now = _without_least_chance(service, then["id"])
        assert now.get("waste_loading") == pytest.approx(then.get("waste_loading"), abs=1e-5)
        masses = ([dose["mass_kg"] for dose in own.get("additions", [])] for own in (now, then))
        np.testing.assert_allclose(*masses, rtol=5e-3, atol=0.01)


def _without_least_chance(service, formulation_id):
    with service.database.read() as connection:
        kept = outcome_store.get(connection, formulation_id)
    site = service.site(kept.model_set_id)
    again = tasks.without_least_chance(site, tasks.solve_one, kept.request, 30)
    return describe_recipe(site, again).model_dump() if again.batch else {}


def test_the_models_of_the_first_release_predict_exactly_as_they_did(stored):
    """A stored recipe holds what its models said of its glass."""
    service, _, answers = stored
    recipes = [then for then in answers.values() if "additions" in then]
    for then in recipes:
        with service.database.read() as connection:
            site = service.site(outcome_store.get(connection, then["id"]).model_set_id)
        (now,) = predict(
            site, PredictRequest(glasses=[then["glass"]], confidence=then["confidence"])
        ).predictions
        for name, own in then["properties"].items():
            assert now.properties[name].value == pytest.approx(own["value"], rel=1e-10)
            assert now.properties[name].interval == pytest.approx(own["model_interval"], rel=1e-10)
    assert recipes


def test_every_model_still_predicts_the_simulated_truth(stored):
    service, *_ = stored
    glasses = simulation.draw_glasses(200, np.random.default_rng(0))
    for version in range(1, 7):
        _, _, content = export_model(service, "demo-law-pct", version).partition(b"\n")
        error = PropertyModel.from_bytes(content).predictor.mean.predict(
            glasses
        ) - simulation.true_values("pct", glasses)
        assert np.sqrt(np.mean(error**2)) < simulation.NOISE_SD["pct"]
