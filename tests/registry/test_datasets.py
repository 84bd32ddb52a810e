import hashlib
import io
import time

import numpy as np
import pytest

from vitrify.errors import InvalidInputError
from vitrify.learning.samples import sample_from_table, sample_from_tables
from vitrify.tables.cells import Decimals
from vitrify.tables.glasses import read_glass_table
from vitrify.tables.source import Source
from vitrify.tables.writer import stream_table
from vitrify.uncertainty.folds import inseparable_sets
from vitrify.usecases.datasets import open_dataset
from vitrify.usecases.training import Training, train_model

SMALL = b"""study,SiO2,Na2O,eta (Pa.s),note,note
a,70,30,2,,
b,70,30,3,,
c,60,40,,,
,65,35,<0.5,x,y
b,75,25,4,,
,80,20,5,,
"""
QUICK = {"surrogate": {"family": "pqm", "products": []}}


def table_of(tmp_path, content):
    (tmp_path / "table.csv").write_bytes(content)
    return read_glass_table(Source(tmp_path / "table.csv"))


def csv_of(header, rows, number_format="%.9g"):
    text = io.BytesIO()
    np.savetxt(text, rows, number_format, ",", header=",".join(header), comments="")
    return text.getvalue()


@pytest.fixture
def simulated(starter):
    """The starter's header and rows, with viscosity as the only property."""
    lines = (starter / "training.csv").read_text().splitlines()
    return lines[0].split(",")[:21], np.loadtxt(lines[1:], delimiter=",")[:, :21]


@pytest.fixture
def melted(simulated):
    """The same glasses, with values of their own."""
    header, rows = simulated
    rows = rows.copy()
    rows[:, -1] *= np.random.default_rng(0).lognormal(0, 0.1, len(rows))
    return csv_of(header, rows)


def test_a_sample_drops_gaps_and_joins_replicates_and_groups(tmp_path):
    sample = sample_from_table(table_of(tmp_path, SMALL), "eta", scale="log", group="study")
    assert sample.components == ("SiO2", "Na2O", "Others")
    assert np.exp(sample.values) == pytest.approx([2, 3, 0.5, 4, 5])
    assert inseparable_sets(sample).tolist() == [0, 0, 1, 0, 2]
    with pytest.raises(InvalidInputError, match="line 6: 0 has no logarithm"):
        sample_from_table(table_of(tmp_path, SMALL.replace(b",4,", b",0,")), "eta", scale="log")


def test_pooled_tables_never_take_a_lumped_oxide_for_an_absent_one(tmp_path):
    detailed = table_of(tmp_path, b"SiO2,Na2O,ZnO,y\n70,25,5,1\n")
    lumped = table_of(tmp_path, b"Na2O,SiO2,Others,y\n20,72,8,2\n")
    sample = sample_from_tables({"a": detailed, "b": lumped}, "y", scale="linear")
    assert sample.components == ("SiO2", "Na2O", "Others")
    assert sample.glasses == pytest.approx(np.array([[0.7, 0.25, 0.05], [0.72, 0.2, 0.08]]))


def test_a_dataset_is_versioned_and_comes_back_as_it_came(own_client, upload):
    first = upload("lab", SMALL)
    assert first.status_code == 201
    assert first.json()["sha256"] == hashlib.sha256(SMALL).hexdigest()
    assert upload("lab", SMALL).json()["version"] == 1
    assert upload("lab", SMALL + b"d,50,50,1,,\n").json()["version"] == 2
    assert own_client.get("/v1/datasets/lab").json()["rows"] == 7
    assert own_client.get(first.headers["location"]).json() == first.json()
    assert own_client.get(f"{first.headers['location']}/file").content == SMALL
    assert own_client.get("/v1/datasets/lab/versions/3").status_code == 404
    assert [it["name"] for it in own_client.get("/v1/datasets").json()] == [
        "demo-law",
        "lab",
        "lab",
    ]


def test_a_later_reader_cannot_change_a_stored_table(service, upload, monkeypatch):
    rows = [["a", 70.0, 30.0, "1,5"], ["b", 60.0, 40.0, "<0,5"]]
    workbook = b"".join(stream_table("xlsx", ["id", "SiO2", "Na2O", "eta"], [rows]))
    assert upload("lab", workbook, file_name="lab.xlsx").status_code == 201
    monkeypatch.setattr(Decimals, "bare", lambda *_: 99.0)
    _, table = open_dataset(service, "lab", 1)
    assert (table.numbers("eta").tolist(), list(table.bounds("eta"))) == ([1.5, 0.5], [0, -1])
    assert table.texts("id") == ["a", "b"]


def test_a_bad_upload_names_its_fault(own_client, upload):
    assert "line 3" in upload("lab", SMALL.replace(b"b,70", b"b,20")).json()["detail"]
    no_origin = own_client.post("/v1/datasets", data={"name": "lab"}, files={"file": SMALL})
    assert (no_origin.status_code, no_origin.json()["field"]) == (422, "origin")
    assert own_client.get("/v1/datasets/a%00").status_code == 422


def test_the_starter_models_point_at_their_simulated_table(own_client):
    model = own_client.get("/v1/models/demo-law-pct/versions/1").json()
    (dataset,) = model["datasets"]
    assert (dataset["origin"], dataset["sha256"]) == (
        "simulated",
        model["record"]["data"]["sha256"],
    )


def test_simulated_rows_are_known_however_they_are_dressed(upload, simulated, melted):
    header, rows = simulated
    in_percent = rows[100:60:-1, ::-1] * [1, *[100] * 20]
    rounded = csv_of(["eta", *header[-2::-1]], in_percent, ["%.3g", *["%.2f"] * 20])
    one_among_many = melted + csv_of([], rows[7:8])
    for content in (csv_of(header, rows), rounded, one_among_many):
        for origin in ("measured", "published"):
            refusal = upload("lab", content, origin)
            assert refusal.status_code == 409
            assert "demo-law version 1" in refusal.json()["detail"]
    assert upload("lab", melted).status_code == 201


def test_any_simulated_row_makes_a_model_simulated(service, upload, melted):
    def origin(*names):
        datasets = [{"name": name} for name in names]
        request = Training(model="m", datasets=datasets, target="viscosity", settings=QUICK)
        return train_model(service, request, "test").origin

    upload("lab", melted)
    assert (origin("lab"), origin("lab", "demo-law")) == ("measured", "simulated")
    upload("owned-up", melted, "simulated")
    assert origin("lab") == "simulated"


def test_training_is_a_job_whose_version_does_not_serve(own_client):
    request = {"model": "demo-law-viscosity", "datasets": [{"name": "demo-law"}], "scale": "log"}
    request |= {"target": "viscosity", "settings": QUICK}
    for change, word in (({"target": "colour"}, "colour"), ({"unit": "poise"}, "poise")):
        refusal = own_client.post("/v1/trainings", json=request | change)
        assert (refusal.status_code, word in refusal.text) == (422, True)
    place = own_client.post("/v1/trainings", json=request).headers["location"]
    while (job := own_client.get(place).json())["state"] in ("queued", "running"):
        time.sleep(0.05)
    assert (job["state"], job["result"]["version"]) == ("succeeded", 2)
    assert (job["result"]["group"], job["result"]["held_out_by"]) == (None, "cluster")
    first, second = own_client.get("/v1/models/demo-law-viscosity").json()
    assert (first["champion"], second["champion"]) == (True, False)
    assert (second["family"], second["rows"], second["origin"]) == ("pqm", 566, "simulated")


def test_published_coefficients_are_judged_on_rows_as_they_are(service, upload):
    soda = np.linspace(0.1, 0.4, 40)
    rows = np.column_stack([1 - soda, soda, 9 - 13 * soda + 0.1 * (-1) ** np.arange(40)])
    upload("lab", csv_of(["SiO2", "Na2O", "y (K)"], rows))
    published = {"linear": {"SiO2": 9, "Na2O": -4}, "standard_error": 0.1}
    settings = {"surrogate": {"family": "pqm", "published": published}}
    request = Training(model="m", datasets=[{"name": "lab"}], target="y", settings=settings)
    model = train_model(service, request, "test")
    assert (model.origin, model.rmse) == ("published", pytest.approx(0.1))
