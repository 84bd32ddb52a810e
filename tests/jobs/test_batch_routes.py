import csv
import io
import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from python_calamine import CalamineWorkbook

from models import simulation

LAB_FILE = """\ufeffTank samples

Sample;NA (mol/L);Al;K;SO4;Cl;Notes
007;5,392;0,3381;0,1015;0,04893;0,07307;first
1E5;5,392;0,3381;0,1015;<0,01;0,07307;
=1+1;5,392;oops;0,1015;0,04893;0,07307;
no potassium;5,392;0,3381;;0,04893;0,07307;
sulfate;5,392;0,3381;0,1015;3,0;0,07307;
""".encode()


@pytest.fixture
def run(until):
    def run(client, content=None, **more):
        if content:
            more = {"files": {"file": ("feeds.csv", content)}, "params": {"unit": "mol/L"}} | more
        reply = client.post("/v1/batches", **more)
        assert reply.status_code == 202, reply.text
        place = reply.headers["location"]
        until(lambda: client.get(place).json()["state"] not in ("queued", "running"))
        batch = client.get(place).json()
        assert (batch["state"], batch["error"]) == ("succeeded", None)
        return place, batch

    return run


def rows_of(client, place, **query):
    text = client.get(f"{place}/results", params={"format": "csv", **query}).text
    return list(csv.DictReader(io.StringIO(text)))


def test_a_row_that_an_alarm_has_stopped_names_it(own_client, run, feed):
    poise = Path(__file__).parents[1] / "data/poise.csv"
    own_client.post("/v1/measurements", files={"file": (poise.name, poise.read_bytes())})
    place, _ = run(own_client, json={"feeds": [feed]})
    (row,) = rows_of(own_client, place)
    assert row["status"] == "infeasible" and "Drift alarm 1" in row["notes"]


def test_rows_have_a_cost_and_a_bad_rsd_is_named_as_typed(client, run, feed):
    feeds = [feed, feed | {"rsd": 7}, feed | {"rsd": {"Na": 7}}]
    place, _ = run(client, json={"feeds": feeds})
    good, *bad = rows_of(client, place)
    alone = [client.post("/v1/optimize", json={"feed": own, "engine": "sqp"}) for own in feeds]
    assert float(good["cost"]) == pytest.approx(alone[0].json()["cost"], rel=1e-3)
    assert [row["cost"] for row in bad] == ["", ""]
    assert [row["cause"].split(":")[0] for row in bad] == ["feed.rsd", "feed.rsd.Na"]
    assert [reply.json()["field"] for reply in alone[1:]] == ["feed.rsd", "feed.rsd.Na"]


def test_the_overall_loading_is_all_the_waste_over_all_the_glass(client, run, feed):
    sulfate = feed | {"volume_l": 9000, "composition": feed["composition"] | {"SO4": 0.2}}
    glass = dict(zip(simulation.COMPONENTS, simulation.REAL_GLASSES[0].tolist(), strict=True))
    heel = {"composition": glass, "oxide_mass_kg": 100, "waste_loading": 0.25}
    _, batch = run(client, json={"feeds": [feed, sulfate, feed | {"rsd": 7}], "heel": heel})
    summary = batch["summary"]
    assert summary["statuses"]["optimal"] == 2
    overall = (summary["feed_oxide_kg"] + 2 * 25) / summary["glass_mass_kg"]
    assert summary["waste_loading"]["overall"] == pytest.approx(overall)
    assert summary["waste_loading"]["mean"] > overall + 0.01


def test_a_batch_in_workers_matches_single_requests_and_its_own_rows(client, run, table):
    place, batch = run(client, table(600))
    rows, summary = rows_of(client, place), batch["summary"]
    assert list(rows[0])[:3] == ["id", "status", "waste_loading"]
    assert [row["id"] for row in rows] == [f"f{row}" for row in range(600)]
    assert +Counter(summary["statuses"]) == Counter(row["status"] for row in rows)

    made = [row for row in rows if row["status"] == "optimal"]
    loadings = np.array([float(row["waste_loading"]) for row in made])
    spread = summary["waste_loading"]
    assert (spread["mean"], spread["sd"]) == pytest.approx((loadings.mean(), loadings.std()))
    assert (spread["minimum"], spread["maximum"]) == (loadings.min(), loadings.max())
    expected = np.quantile(loadings, [0.05, 0.5, 0.95], method="inverted_cdf")
    assert [spread["p05"], spread["median"], spread["p95"]] == pytest.approx(expected, abs=5e-4)
    for name, total in summary["additions_kg"].items():
        assert total == pytest.approx(sum(float(row[f"additions_kg.{name}"]) for row in made))
    assert summary["binding"] == Counter(name for row in made for name in row["binding"].split())
    assert summary["agreement"]["agreeing"] == summary["agreement"]["sampled"] == 3

    feeds = simulation.draw_feeds(600, 11)
    for row in made[::150]:
        feed = {"unit": "mol/L", "glass_mass_kg": 1000, "composition": feeds[int(row["id"][1:])]}
        alone = client.post("/v1/optimize", json={"feed": feed, "engine": "sqp"}).json()
        assert float(row["waste_loading"]) == pytest.approx(alone["waste_loading"], abs=1e-6)
        for name in ("glass_mass_kg", "feed_oxide_kg", "feed_volume_l", "confidence"):
            assert float(row[name]) == pytest.approx(alone[name], rel=1e-5)
        for own in alone["additions"]:
            dose = float(row[f"additions_kg.{own['chemical']}"])
            assert dose == pytest.approx(own["mass_kg"], abs=0.01)
        for name, own in alone["properties"].items():
            figures = [float(row[f"{name}.{end}"]) for end in ("value", "low", "high")]
            assert figures == pytest.approx([own["value"], *own["interval"]], rel=1e-4)

    paged, offset = [], 0
    while offset is not None:
        page = client.get(f"{place}/results", params={"offset": offset, "limit": 200}).json()
        paged, offset = paged + page["results"], page["next_offset"]
    lines = client.get(f"{place}/results?format=jsonl").text.splitlines()
    assert len(paged) == 600
    for row, line in zip(paged, lines, strict=True):
        for name, cell in json.loads(line).items():  # a file gives amounts to 12 digits
            assert cell == row[name] or cell == pytest.approx(row[name], rel=1e-11)
        assert list(json.loads(line)) == list(row)
    workbook = io.BytesIO(client.get(f"{place}/results?format=xlsx").content)
    cells = (
        CalamineWorkbook.from_filelike(workbook)
        .get_sheet_by_index(0, load_merged_cells=False)
        .to_python()
    )
    assert [row[cells[0].index("formulation_id")] for row in cells[1:]] == [
        row["formulation_id"] for row in rows
    ]


def test_every_row_of_a_lab_file_is_an_outcome_that_replays(own_client, run):
    place, batch = run(own_client, LAB_FILE, data={"unavailable": "rutile, hematite"})
    rows = rows_of(own_client, place)
    assert [(row["id"], row["status"]) for row in rows] == [
        ("007", "optimal"),
        ("1E5", "optimal"),
        ("'=1+1", "invalid"),
        ("no potassium", "invalid"),
        ("sulfate", "infeasible"),
    ]
    assert "below detection: SO4" in rows[1]["notes"]
    assert "composition.Al" in rows[2]["cause"]
    assert "row 6 of the file" in rows[2]["cause"]
    assert (rows[0]["simulated"], rows[0]["additions_kg.rutile"]) == ("true", "0.0")
    assert batch["request"]["ignored_columns"] == ["Notes"]
    for row in rows:
        replay = own_client.post(f"/v1/formulations/{row['formulation_id']}/replay").json()
        stored = own_client.get(f"/v1/formulations/{row['formulation_id']}").json()
        assert (replay["matches"], replay["original"]) == (True, stored)
        assert (stored["status"], stored["purpose"]) == (row["status"], "planning")
        assert stored.get("detail", "") == row["cause"]
        assert stored["request"]["engine"] == "sqp"
        assert stored["request"]["unavailable"] == ["rutile", "hematite"]


def test_json_takes_options_beside_its_feeds_and_a_retry_finds_its_batch(own_client, run, feed):
    body = {"feeds": [feed, 5], "engine": "gekko", "confidence": 0.95}
    headers = {"Idempotency-Key": "mission-1"}
    place, _ = run(own_client, json=body, headers=headers)
    first, second = rows_of(own_client, place)
    assert (first["engine"], first["confidence"], second["status"]) == ("gekko", "0.95", "invalid")
    again = own_client.post("/v1/batches", content=json.dumps(body, indent=1), headers=headers)
    assert (again.headers["location"], again.headers["idempotent-replayed"]) == (place, "true")
    assert (
        own_client.post("/v1/batches", json={"feeds": [feed]}, headers=headers).status_code == 409
    )
    assert len(own_client.get("/v1/batches").json()["batches"]) == 1
    assert own_client.post(f"{place}/cancel").status_code == 409


def test_a_bad_upload_is_refused_at_once_by_field(own_client, feed):
    def upload(content, **fields):
        return {"files": {"file": ("a.csv", content)}, "data": {"unit": "mol/L", **fields}}

    for request, field in [
        (upload(b"id,Na20,Al,K\n1,5,1,1\n"), "column 'Na20'"),
        (upload(b""), "file"),
        (upload(b"id,Na,Al\n1,5,1\n", unit=""), "unit"),
        (upload(LAB_FILE, confidence="high"), "confidence"),
        (upload(LAB_FILE, confidence="0.6"), "confidence"),
        (upload(LAB_FILE, confidense="0.95"), "confidense"),
        (upload(LAB_FILE, unavailable="sand"), "unavailable"),
        (upload(LAB_FILE, plant="nowhere"), "plant"),
        ({"files": {"feeds": ("a.csv", LAB_FILE)}}, "file"),
        ({"json": {"feeds": []}}, "file"),
        ({"json": {"feeds": [feed], "engine": "sqp"}, "params": {"engine": "gekko"}}, "engine"),
    ]:
        reply = own_client.post("/v1/batches", **request)
        assert reply.status_code == 422, request
        assert reply.json()["field"].startswith(field), reply.text
    assert own_client.get("/v1/jobs").json()["jobs"] == []
    for path in ("batches/j_00", "batches/%00/results", "jobs/nothing"):
        assert own_client.get(f"/v1/{path}").status_code == 404
