import hashlib
import json
import pickle
import re
from dataclasses import replace
from pathlib import Path

import joblib
import numpy as np
import pytest

from vitrify.store import models
from vitrify.surrogates.combinations import blend
from vitrify.tables.glasses import read_glass_table
from vitrify.tables.source import Source
from vitrify.uncertainty.multipliers import NormalMultiplier
from vitrify.uncertainty.predictor import ConformalMultiplier
from vitrify.uncertainty.property_model import PropertyModel


def sealed(content):
    return b"vitrify-model 1 sha256:%s\n%s" % (
        hashlib.sha256(content).hexdigest().encode(),
        content,
    )


def test_an_exported_version_imports_as_the_same_model(own_client):
    place = "/v1/models/demo-law-pct/versions/1"
    original, file = own_client.get(place).json(), own_client.get(f"{place}/file").content
    copy = own_client.post("/v1/models/copy/versions", files={"file": file}).json()
    assert (copy["name"], copy["champion"]) == ("copy", False)
    assert all(copy[key] == original[key] for key in ("sha256", "record", "datasets", "origin"))


def test_a_damaged_or_forged_file_is_refused(own_client, viscosity):
    def forged(record=None, **changes):
        record = viscosity.record | (record or {})
        return sealed(replace(viscosity, record=record, **changes).to_bytes())

    good, held_out = forged(), viscosity.record["held_out"]
    middle = len(good) // 2
    for file, status, word in (
        (b"", 422, "not a model"),
        (good[:-9], 422, "checksum"),
        (good[:middle] + bytes([good[middle] ^ 1]) + good[middle + 1 :], 422, "checksum"),
        (sealed(pickle.dumps(viscosity)), 422, "not a Vitrify model"),
        (forged(lowest=viscosity.lowest * np.nan), 422, "lowest"),
        (forged(components=("Flour", *viscosity.components[1:])), 422, "Flour"),
        (forged({"held_out": held_out | {"rows": -1}}), 422, "impossible"),
        (forged({"family": "a\0"}), 422, "record"),
        (forged({"rows": "12"}), 422, "record"),
        (forged(origin="measured"), 422, "two origins"),
        (forged({"origin": "measured"}, origin="measured"), 409, "simulated"),
    ):
        refusal = own_client.post("/v1/models/copy/versions", files={"file": file})
        assert (refusal.status_code, word in refusal.json()["detail"]) == (status, True), word
    assert own_client.get("/v1/models/copy").status_code == 404


def test_a_file_is_tried_on_rows_whatever_its_record_says(own_client, viscosity, add_variant):
    """Release 0.1.0 stored and exported such models, which keep no rows but name their dataset."""
    predictor = viscosity.predictor
    in_log10 = replace(predictor, mean=blend([predictor.mean], 1 / np.log(10)))
    narrow = replace(predictor, multiplier=NormalMultiplier(0.3))
    for changes, cause in (
        ({"predictor": in_log10}, "log10"),
        ({"predictor": in_log10, "region": None}, "log10"),
        ({"predictor": narrow}, "but they hold"),
    ):
        file = sealed(replace(viscosity, **changes).to_bytes())
        refusal = own_client.post("/v1/models/copy/versions", files={"file": file})
        assert refusal.status_code == 422 and cause in refusal.json()["detail"]
    body = {"version": add_variant(predictor=in_log10, region=None)}
    first, *_ = own_client.post("/v1/models/demo-law-viscosity/promote", json=body).json()[
        "objections"
    ]
    assert first["check"] == "predictions" and "log10" in first["detail"]


def test_a_sound_file_can_replace_a_champion_whose_data_are_wrong(vitrify, starter, tmp_path):
    header, *rows = (
        line.split(",") for line in (starter / "training.csv").read_text().splitlines()
    )
    column = header.index("viscosity (Pa.s)")
    for row in rows:
        row[column] = str(10 * float(row[column]))
    table, file = tmp_path / "poise.csv", tmp_path / "sound.vitrify"
    table.write_text("\n".join(",".join(row) for row in (header, *rows[:100])))
    vitrify("datasets", "add", "poise", table, "--origin", "simulated")
    quick = ("--log", "--family", "linear_tree")
    vitrify("models", "train", "visc", "--dataset", "poise", "--target", "viscosity", *quick)
    vitrify("models", "promote", "visc", 1)
    vitrify("models", "export", "demo-law-viscosity", 1, "-o", file)
    vitrify("models", "import", "visc", file)
    refusal = vitrify("models", "promote", "visc", 2, exit_code=1)
    assert re.search("either may be wrong.*10 times too small", refusal)
    vitrify("models", "promote", "visc", 2, "--override", "--reason", "that table is in poise")


def test_published_coefficients_are_tried_on_the_champions_rows(own_client, viscosity):
    names, rows = viscosity.components, viscosity.region
    natural = np.linalg.lstsq(rows.glasses, rows.values)[0]

    def publish(coefficients):
        linear = dict(zip(names, coefficients, strict=True))
        request = {
            "model": "demo-law-viscosity",
            "unit": "Pa.s",
            "scale": "log",
            "coefficients": {"linear": linear, "standard_error": 0.15},
            "valid_range": dict(zip(names, ((0, it) for it in viscosity.highest), strict=True)),
        }
        added = own_client.post("/v1/published-models", json=request).json()
        assert added["record"]["celsius"] == 1150
        place = f"/v1/models/demo-law-viscosity/versions/{added['version']}/objections"
        return own_client.get(place).text

    assert "takes wt%" in publish(natural / 100)
    assert "champion's data" not in publish(natural)


def test_commands_export_and_import_and_overwrite_nothing(vitrify, tmp_path):
    file = tmp_path / "pct.vitrify"
    vitrify("models", "export", "demo-law-pct", 1, "-o", file)
    assert "exists" in vitrify("datasets", "download", "demo-law", "-o", file, exit_code=1)
    vitrify("models", "import", "demo-law-pct", file)
    assert "no objection" in vitrify("models", "review", "demo-law-pct", 2)
    vitrify("models", "promote", "demo-law-pct", 2, "--reason", "a\x1b[2J test")
    vitrify("models", "rollback", "demo-law-pct")
    assert "a [2J test" in vitrify("models", "history", "demo-law-pct")
    listed = json.loads(vitrify("models", "list", "demo-law-pct", "--json"))
    assert [model["champion"] for model in listed] == [True, False]
    assert json.loads(vitrify("models", "show", "demo-law-pct", 2))["unit"] == "g/L"


def test_a_pipeline_is_imported_from_a_table_without_others(
    vitrify, service, tmp_path, monkeypatch
):
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    random = np.random.default_rng(0)
    glasses = random.dirichlet([20, 5, 5], 60)
    values = glasses @ [3, -2, 1] + random.normal(0, 0.05, 60)
    table, file = tmp_path / "lab.csv", tmp_path / "model.joblib"
    rows = np.column_stack([glasses, values])
    np.savetxt(table, rows, delimiter=",", header="SiO2,Na2O,CaO,y (K)", comments="")
    glasses = read_glass_table(Source(table)).glasses
    pipeline = make_pipeline(StandardScaler(), Ridge()).fit(glasses, values)
    joblib.dump(pipeline, file)
    options = ("--dataset", "lab:1", "--target", "y", "--origin", "simulated")
    vitrify("datasets", "add", "lab", table, "--origin", "simulated")
    assert "joblib" in vitrify("models", "import-estimator", "own", table, *options, exit_code=1)
    vitrify("models", "import-estimator", "own", file, *options)
    with service.database.read() as connection:
        model = PropertyModel.from_bytes(models.load(connection, "own", 1).content)
    predicted = model.predictor.mean.predict(np.pad(glasses, [(0, 0), (0, 1)]))
    assert predicted == pytest.approx(pipeline.predict(glasses), abs=1e-8)

    joblib.dump(Ridge(1e6).fit(glasses, values), file)
    said = vitrify("models", "import-estimator", "own", file, *options, "--unseen")
    assert re.search("gate will object.*Check the order and unit", said)
    monkeypatch.setattr(ConformalMultiplier, "at", lambda it, _: 2 if len(it.scores) < 60 else 0.1)
    joblib.dump(pipeline, file)  # its folds' intervals hold, and the one that would serve does not
    refusal = vitrify("models", "import-estimator", "own", file, *options, exit_code=1)
    assert "but they hold" in refusal


def test_a_network_is_imported_from_onnx_as_the_manual_shows(
    vitrify, service, tmp_path, monkeypatch
):
    from tests.surrogates.test_onnx import GEMM, chain, run

    glasses = np.random.default_rng(0).dirichlet([20, 5, 5, 5], 60)
    values = run(chain(GEMM), glasses.astype(np.float32))
    table, file = tmp_path / "lab.csv", tmp_path / "network.onnx"
    rows = np.column_stack([glasses, np.exp(values + np.linspace(-0.01, 0.01, 60))])
    np.savetxt(table, rows, delimiter=",", header="SiO2,Na2O,CaO,B2O3,viscosity (P)", comments="")
    file.write_bytes(chain(GEMM).SerializeToString())
    vitrify("datasets", "add", "holdout", table, "--origin", "measured")
    page = (Path(__file__).parents[2] / "docs/trees.md").read_text()
    _, *command, unseen = page.split("```sh")[1].split("```")[0].replace("\\", "").split()
    monkeypatch.chdir(tmp_path)
    assert "--unseen" in vitrify(*command, exit_code=1)
    vitrify(*command, unseen)
    with service.database.read() as connection:
        model = PropertyModel.from_bytes(models.load(connection, "viscosity", 1).content)
    predicted = model.predictor.mean.predict(np.pad(glasses, [(0, 0), (0, 1)]))
    assert predicted == pytest.approx(values, abs=1e-5)
