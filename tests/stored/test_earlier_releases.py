"""What an earlier release stored opens whole, reads the same, and replays."""

import json
import lzma
from pathlib import Path

import numpy as np
import pytest
from fastapi.testclient import TestClient

from models import simulation
from vitrify.api.app import create_app
from vitrify.settings import Settings
from vitrify.uncertainty.property_model import PropertyModel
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


def _as_then(now, then):
    """`now` without the fields that have been added since."""
    if isinstance(then, dict):
        return {key: _as_then(now[key], value) for key, value in then.items()}
    if isinstance(then, list):
        return [_as_then(*pair) for pair in zip(now, then, strict=True)]
    return now


def test_every_answer_reads_as_it_did(stored):
    _, api, answers = stored
    for path, then in answers.items():
        assert _as_then(api.get(path).json(), then) == then, path


def test_every_outcome_replays(stored):
    """To within the dosing tolerance: another processor or solver may differ by a gram."""
    _, api, answers = stored
    outcomes = {path: then for path, then in answers.items() if "status" in then}
    assert {then["status"] for then in outcomes.values()} == {"optimal", "infeasible", "invalid"}
    for path, then in outcomes.items():
        now = api.post(f"{path}/replay").json()["replayed"]
        assert (now["status"], now.get("models")) == (then["status"], then.get("models"))
        assert now.get("waste_loading") == pytest.approx(then.get("waste_loading"), abs=1e-5)
        masses = ([dose["mass_kg"] for dose in own.get("additions", [])] for own in (now, then))
        np.testing.assert_allclose(*masses, rtol=5e-3, atol=0.01)


def test_every_model_still_predicts_the_simulated_truth(stored):
    service, *_ = stored
    glasses = simulation.draw_glasses(200, np.random.default_rng(0))
    for version in range(1, 7):
        _, _, content = export_model(service, "demo-law-pct", version).partition(b"\n")
        error = PropertyModel.from_bytes(content).predictor.mean.predict(
            glasses
        ) - simulation.true_values("pct", glasses)
        assert np.sqrt(np.mean(error**2)) < simulation.NOISE_SD["pct"]
