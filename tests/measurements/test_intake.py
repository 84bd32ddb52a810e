import io
import json
import math
from datetime import datetime

import pytest
from click.testing import CliRunner

from vitrify.cli import main


@pytest.fixture
def recipe(quiet_client, feed):
    return quiet_client.post("/v1/optimize", json={"feed": feed, "engine": "sqp"}).json()


@pytest.fixture
def upload(quiet_client):
    def upload(content, name="lab.csv", **form):
        return quiet_client.post("/v1/measurements", data=form, files={"file": (name, content)})

    return upload


def of(recipe, value, **fields):
    return {"formulation_id": recipe["id"], "values": {"viscosity": value}, **fields}


def test_each_kind_of_composition_is_set_against_its_own_interval(quiet_client, send, recipe, feed):
    (planned,) = send(of(recipe, 5.1))["measurements"]
    assert (planned["composition"], planned["glass"]) == ("planned", recipe["glass"])
    assert planned["expected"]["interval"] == recipe["properties"]["viscosity"]["interval"]

    for factor in (0.8, 1.03):
        masses = {it["chemical"]: factor * it["mass_kg"] for it in recipe["additions"]}
        body = {"feed": feed, "additions_kg": masses, "formulation_id": recipe["id"]}
        verified = quiet_client.post("/v1/verify", json=body).json()
    (made,) = send(of(recipe, 5.2))["measurements"]
    assert (made["composition"], made["verification_id"]) == ("as_made", verified["id"])
    assert made["glass"] == verified["glass"] != recipe["glass"]
    assert made["expected"]["interval"] == verified["properties"]["viscosity"]["interval"]

    (analysed,) = send(of(recipe, 5.3, glass=recipe["glass"]))["measurements"]
    assert analysed["expected"]["process_sd"] == 0 < planned["expected"]["process_sd"]
    assert analysed["expected"]["interval"] == pytest.approx(planned["expected"]["model_interval"])
    assert quiet_client.get(f"/v1/measurements/{analysed['id']}").json() == analysed


def test_twice_sent_is_once_stored_but_replicates_are_kept(quiet_client, send, recipe, drift):
    first = send(of(recipe, 5.1), of(recipe, 5.1))
    again = send(of(recipe, {"value": 51, "unit": "P"}))
    assert (first["repeated"], again["repeated"]) == (1, 1)
    assert again["measurements"] == first["measurements"][:1]
    assert send(of(recipe, 5.1, replicate=2), of(recipe, 5.1, sample="B"))["repeated"] == 0
    assert drift()["measurements"] == 2
    send(of(recipe, 5.1, simulated=True), status=409)

    page = quiet_client.get("/v1/measurements", params={"limit": 2}).json()
    rest = quiet_client.get("/v1/measurements", params={"cursor": page["next_cursor"]}).json()
    assert [it["number"] for it in page["measurements"] + rest["measurements"]] == [3, 2, 1]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"viscosity": 0}, "impossible"),
        ({"so3_tolerance": 140}, "impossible"),
        ({"viscosity": True}, "no pass/fail"),
        ({"viscosity": "5"}, "valid number"),
        ({"viscosity": {"value": 5, "unit": "S/cm"}}, "cannot be converted"),
        ({"viscosity": {"value": 5, "celsius": 1100}}, "1150"),
        ({"viscocity": 5}, "has only"),
    ],
)
def test_a_bad_value_refuses_the_whole_request(quiet_client, send, recipe, values, cause):
    problem = send(of(recipe, 5.1), {"formulation_id": recipe["id"], "values": values}, status=422)
    assert cause in problem["detail"] and "measurements.1.values" in problem["detail"]
    assert quiet_client.get("/v1/measurements").json()["measurements"] == []


def test_an_outlier_is_held_until_it_is_reviewed(quiet_client, send, recipe, drift):
    (held,) = send(of(recipe, 510))["measurements"]
    assert (held["status"], drift()["held"], drift()["in_alarm"]) == ("held", 1, False)
    for decision, counted in (("reject", 0), ("accept", 1)):
        ruling = {"ids": [held["id"]], "decision": decision, "reason": "checked"}
        (now,) = quiet_client.post("/v1/measurements/reviews", json=ruling).json()["measurements"]
        assert (drift()["held"], drift()["measurements"]) == (0, counted)
    assert [it["decision"] for it in now["reviews"]] == ["reject", "accept"]


def test_a_prediction_never_becomes_a_label(quiet_client, send, recipe, drift):
    (held,) = send(of(recipe, recipe["properties"]["viscosity"]["value"]))["measurements"]
    ruling = {"ids": [held["id"]], "decision": "accept", "reason": "looks fine"}
    assert quiet_client.post("/v1/measurements/reviews", json=ruling).status_code == 409
    assert (held["status"], drift()["measurements"]) == ("held", 0)


def test_a_correction_supersedes_and_keeps(quiet_client, send, recipe, drift):
    (old,) = send(of(recipe, 510))["measurements"]
    url, right = f"/v1/measurements/{old['id']}", {"value": 5.1, "reason": "a slipped point"}
    (new,) = quiet_client.post(f"{url}/corrections", json=right).json()["measurements"]
    assert (new["status"], new["supersedes"]) == ("accepted", old["id"])
    kept = quiet_client.get(url).json()
    assert (kept["value"], kept["status"], kept["superseded_by"]) == (510, "superseded", new["id"])
    assert quiet_client.post(f"{url}/corrections", json=right).json()["repeated"] == 1
    assert quiet_client.post(f"{url}/corrections", json=right | {"value": 6}).status_code == 409
    assert send(of(recipe, 510))["repeated"] == 1
    assert drift()["measurements"] == 1
    assert drift()["bias"] == pytest.approx(math.log(5.1 / old["expected"]["value"]))


def test_files_say_the_same_as_json(send, upload, recipe):
    import xlsxwriter

    specimen = of(recipe, 5.15, sample="A 1", measured_at="2026-03-01T00:00:00Z")
    (expected,) = send(specimen)["measurements"]
    header = ["Formulation ID", "Sample", "Date", "Viscosity at 1150 °C (P)", "pct", "Notes"]
    row = [recipe["id"], "A 1", "2026-03-01", "51.5", "", "fine"]
    european = f"\ufeffLab report\r\n{';'.join(header)}\r\n{';'.join(row).replace('.', ',')}\r\n"
    with xlsxwriter.Workbook(book := io.BytesIO()) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, header)
        day = (datetime(2026, 3, 1), workbook.add_format({"num_format": "dd/mm/yyyy"}))
        sheet.write_row(1, 0, [*row[:3], 51.5])
        sheet.write_datetime(1, 2, *day)
    for content in (f"{','.join(header)}\n{','.join(row)}\n", european, book.getvalue()):
        assert upload(content).json().get("measurements") == [expected], upload(content).text


def test_a_file_of_analysed_glasses_from_the_command_line(
    service, environment, specimens, tmp_path
):
    rows = specimens(3)
    lines = [[*rows[0]["glass"], "viscosity (cP)"]]
    lines += [
        [*(100 * x for x in it["glass"].values()), 1e3 * it["values"]["viscosity"]] for it in rows
    ]
    (path := tmp_path / "lab.csv").write_text("\n".join(",".join(map(str, it)) for it in lines))

    def run(*words):
        return CliRunner().invoke(main, words, env=environment, catch_exceptions=False).output

    assert "3 stored" in run("measurements", "add", str(path), "--simulated")
    assert "3 known already" in run("measurements", "add", str(path), "--simulated")
    listed = json.loads(run("measurements", "list", "--json"))[::-1]
    assert [it["value"] for it in listed] == pytest.approx(
        [it["values"]["viscosity"] for it in rows]
    )
    assert all(it["simulated"] for it in listed)
    assert "1 stored" in run("measurements", "review", "reject", listed[0]["id"], "--reason", "x")
    assert "1 stored" in run("measurements", "correct", listed[1]["id"], "4.2", "--reason", "x")
    assert json.loads(run("drift", "--json"))[0]["measurements"] == 2


@pytest.mark.parametrize(
    ("heading", "cell", "cause"),
    [
        ("viscosity", "-1", "line 2: viscosity: -1 Pa.s is impossible"),
        ("viscosity 1100C", "5", "not at 1100"),
        ("viscosity (1100 C)", "5", "cannot be converted"),
        ("viscocity", "5", "viscocity=viscosity"),
        ("pct", "<0.1", "detection limit"),
        ("viscosity", "", "no value"),
    ],
)
def test_a_bad_file_names_its_fault(upload, recipe, heading, cell, cause):
    response = upload(f"formulation_id,sample,{heading}\n{recipe['id']},A,{cell}\n")
    assert response.status_code == 422 and cause in response.json()["detail"]
