"""One mapping settles a file on every route and command, and every result says what was assumed."""

import csv
import io
import json
import time
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from models.rebuild import PLANT
from vitrify.cli import main

CASES = Path(__file__).parents[1] / "data/cases"
TRANSFER = {"unit": "mol/L", "columns": {"Transfer volume": "volume_l"}}


def upload(client, route, name, **form):
    return client.post(
        f"/v1/{route}", data=form, files={"file": (name, (CASES / name).read_bytes())}
    )


def results(client, reply):
    assert reply.status_code == 202, reply.text
    while (found := client.get(f"{reply.headers['location']}/results")).status_code == 409:
        time.sleep(0.02)
    return found.json()["results"]


@pytest.fixture
def vitrify(service, environment):
    def run(*words):
        paths = (str(CASES / it) if (CASES / it).is_file() else it for it in words)
        return CliRunner(env=environment).invoke(main, list(paths))

    return run


def test_a_plant_keeps_a_mapping_for_every_way_in(own_client, vitrify):
    api, name = own_client, "transfer_volume.csv"
    assert "Transfer volume" in upload(api, "batches", name, unit="mol/L").json()["detail"]
    assert upload(api, "batches", name, mapping="weekly").json()["field"] == "mapping.name"
    assert upload(api, "batches", name, mapping='{"shet": 1}').json()["field"] == "mapping.shet"
    plant = PLANT.model_dump(mode="json") | {"mappings": {"weekly": TRANSFER}}
    assert api.post("/v1/plants", json=plant).status_code == 201

    for mapping in ("weekly", json.dumps(TRANSFER)):
        (row,) = results(api, upload(api, "batches", name, mapping=mapping))
        assert row["feed_volume_l"] == pytest.approx(4000)
    pasted = {"text": (CASES / name).read_text(), "mapping": {"name": "weekly"}}
    assert api.post("/v1/feeds/read", json=pasted).json()["feeds"][0]["volume_l"] == 4000
    for flags in (["--mapping", "weekly"], ["--unit", "M", "--column", "Transfer volume=volume_l"]):
        (row,) = json.loads(vitrify("inspect", name, "--json", *flags).stdout)["first_rows"]
        assert row["volume_l"] == 4000

    done = vitrify("optimize", name, "--mapping", "weekly", "--ignore", "transfer volume")
    (row,) = csv.DictReader(io.StringIO(done.stdout))
    notes = [
        "columns not read: Transfer volume",
        "no size is given, so 1000 kg of glass is assumed",
    ]
    assert row["notes"].split("; ")[:2] == notes and notes[0] in done.stderr
    assert api.get(f"/v1/formulations/{row['formulation_id']}").json()["notes"] == notes


def test_a_trace_in_another_unit_limits_the_loading(own_client):
    plant = yaml.safe_load((CASES / "trace_plant.yaml").read_text())
    assert own_client.post("/v1/plants", json=plant).status_code == 201
    reply = upload(own_client, "batches", "trace_bq_per_ml.csv", unit="mol/L", plant="traces")
    (row,) = results(own_client, reply)
    assert row["waste_loading"] == pytest.approx(0.217, abs=1e-3) and "Tc-99" in row["binding"]


def test_a_preview_shows_what_is_unsettled_and_stores_nothing(client, vitrify):
    before = [client.get(f"/v1/{own}").json() for own in ("datasets", "measurements")]
    found = upload(client, "files/inspect", "dilution_factor.csv").json()
    columns = {own.pop("heading"): tuple(own.values()) for own in found["columns"]}
    assert columns["Na (mg/L)"] == ("Na", "mg/L", None) and columns["Dilution Factor"][2]
    assert "--ignore" in found["refusal"] and found["first_rows"][0]["composition"]["Na"] == 62000
    found = upload(client, "files/inspect", "water_column.csv", kind="glasses").json()
    assert found["refusal"] is None and found["first_rows"][0]["glass"]["SiO2"] == 0.65
    found = upload(client, "files/inspect", "temperature_column.csv", kind="measurements").json()
    assert "'T (C)'" in found["refusal"] and found["row_count"] == 60
    assert before == [client.get(f"/v1/{own}").json() for own in ("datasets", "measurements")]
    shown = vitrify("inspect", "dilution_factor.csv")
    assert shown.exit_code == 1 and "Na (mg/L)" in shown.stdout


def test_a_dataset_says_its_basis_and_is_stored_anew_under_another(own_client, vitrify):
    name, form = "unmarked_mol_percent.csv", {"origin": "measured"}

    def add(**more):
        files = {"file": (name, (CASES / name).read_bytes())}
        return own_client.post("/v1/datasets", data={"name": "d"} | form | more, files=files).json()

    assert "read as wt%" in add()["notes"][0] and add()["version"] == 1
    stated = add(mapping='{"basis": "mol%"}')
    assert (stated["version"], stated["mapping"]["basis"]) == (2, "mol%")
    words = ("datasets", "add", "e", "two_sheets.xlsx", "--origin", "measured", "--sheet", "final")
    assert "read as wt%" in vitrify(*words).stdout
    refused = vitrify("datasets", "add", "f", "missing_code.csv", "--origin", "measured")
    assert refused.exit_code and "-999 looks like a code" in refused.output


def test_one_feed_without_a_size_says_what_it_made(vitrify, feed, tmp_path):
    (path := tmp_path / "feed.json").write_text(json.dumps(feed | {"volume_l": None}))
    (note,) = json.loads(vitrify("optimize", str(path), "--engine", "sqp").stdout)["notes"]
    assert "1000 kg of glass" in note
