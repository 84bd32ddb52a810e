"""Verifying, correcting and questioning a batch over HTTP."""

import json

import pytest
from click.testing import CliRunner

from models import simulation
from vitrify.cli import main

AN102 = json.loads((simulation.STARTER / "sources/an102_batch.json").read_text())
AS_MADE = {"feed": AN102["feed"], "additions_kg": AN102["additions_kg"]}


def _post(client, path, body=None, status=200, **options):
    reply = client.post(f"/v1/{path}", json=body, **options)
    assert reply.status_code == status, reply.text
    return reply.json()


def _masses(recipe, end=None):
    return {
        a["chemical"]: a["mass_kg"] if end is None else a["interval_kg"][end]
        for a in recipe["additions"]
    }


def test_a_real_batch_gives_its_published_glass(client):
    verdict = _post(client, "verify", AS_MADE | {"monte_carlo_samples": 2000})
    assert verdict["waste_loading"] == pytest.approx(AN102["published_loading"], abs=1e-3)
    for oxide, percent in AN102["published_glass_wt_percent"].items():
        assert 100 * verdict["glass"][oxide] == pytest.approx(percent, abs=0.6)
    assert verdict["monte_carlo"]["samples"] == 2000
    assert client.get(f"/v1/verifications/{verdict['id']}").json() == verdict


def test_verify_accepts_a_recipe_and_its_intervals_but_not_a_short_dose(client, feed):
    recipe = _post(client, "optimize", {"feed": feed})
    for end in (None, 0, 1):
        assert _post(client, "verify", {"feed": feed, "additions_kg": _masses(recipe, end)})[
            "acceptable"
        ]
    same = _post(client, "verify", {"feed": feed, "additions_kg": _masses(recipe)})
    assert same["glass"] == pytest.approx(recipe["glass"])
    short = _post(
        client, "verify", {"feed": feed, "additions_kg": _masses(recipe) | {"silica": 100}}
    )
    assert not short["acceptable"]
    assert "conductivity.maximum" in short["broken"]
    assert short["properties"]["conductivity"]["interval"][1] > 0.59


def test_a_batch_is_corrected_and_its_steps_are_linked(client, feed):
    recipe = _post(client, "optimize", {"feed": feed})
    added, path = _masses(recipe), f"formulations/{recipe['id']}/corrections"
    assert _post(client, path, {"volume_l": 1000, "added_kg": added})["additions"] == []

    correction = _post(client, path, {"volume_l": 1060, "added_kg": added})
    more = _masses(correction)
    assert correction["request"]["corrects"] == recipe["id"]
    assert 0.04 < sum(more.values()) / sum(added.values()) < 0.061  # no more than scaling up
    total = {name: added.get(name, 0) + more.get(name, 0) for name in added | more}
    made = {"feed": feed | {"volume_l": 1060}, "formulation_id": correction["id"]}
    assert not _post(client, "verify", made | {"additions_kg": added})["acceptable"]
    assert _post(client, "verify", made | {"additions_kg": total})["acceptable"]

    story = client.get(f"/v1/formulations/{recipe['id']}/steps").json()
    assert [step["id"] for step in story["formulations"]][::2] == [recipe["id"], correction["id"]]
    assert [check["acceptable"] for check in story["verifications"]] == [False, True]
    assert client.get(f"/v1/formulations/{correction['id']}/steps").json() == story
    assert _post(client, f"formulations/{correction['id']}/replay")["matches"]
    lessened = {"volume_l": 1060, "added_kg": more}
    assert (
        "gone in already"
        in _post(client, f"formulations/{correction['id']}/corrections", lessened, 422)["detail"]
    )


def test_an_overdose_is_diluted(client, feed):
    recipe = _post(client, "optimize", {"feed": feed, "min_waste_loading": 0.27})
    overdose = {"volume_l": 1000, "added_kg": {"zincite": 70}}
    correction = _post(client, f"formulations/{recipe['id']}/corrections", overdose)
    assert "range.ZnO.maximum" in correction["binding"]
    assert "zincite" not in _masses(correction)
    assert correction["waste_loading"] < 0.2


def test_a_formulation_is_explained(client, feed):
    recipe = _post(client, "optimize", {"feed": feed})
    path = f"formulations/{recipe['id']}"
    explanation = client.get(f"/v1/{path}/explanation").json()
    assert {price["limit"] for price in explanation["prices"]} <= set(recipe["binding"])
    assert explanation["sensitivities"].keys() == feed["composition"].keys()
    assert 0 < _post(client, f"{path}/flexibility", {})["recipe"]["index"] < 0.1
    sampled = _post(client, f"{path}/monte-carlo", {})["process_sd"]["viscosity"]["sampled"]
    assert sampled == pytest.approx(recipe["properties"]["viscosity"]["process_sd"], rel=0.1)


def test_a_conflict_is_explained(client, feed):
    refusal = _post(client, "optimize", {"feed": feed, "min_waste_loading": 0.5}, 422)
    assert refusal["smallest_conflict"] == ["range.Na2O.maximum", "min_waste_loading"]
    assert 0.27 < refusal["nearest_waste_loading"] < 0.3
    path = f"formulations/{refusal['id']}"
    assert (
        client.get(f"/v1/{path}/explanation").json()["smallest_conflict"]
        == refusal["smallest_conflict"]
    )
    assert _post(client, f"{path}/flexibility", {})["recipe"] is None
    _post(client, f"{path}/monte-carlo", {}, status=409)


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"additions_kg": {"sand": 1}}, "additions_kg"),
        ({"additions_kg": {"silica": -1}}, "additions_kg.silica"),
        ({"formulation_id": "f_0"}, "formulation_id"),
        (
            {"heel": {"composition": {"SiO2": 60, "Na2O": 40}, "oxide_mass_kg": 5}},
            "heel.composition",
        ),
    ],
)
def test_verify_names_a_bad_field(client, changes, field):
    assert _post(client, "verify", AS_MADE | changes, 422)["detail"].startswith(field)


def test_a_retried_verification_is_stored_once(client, feed):
    headers = {"Idempotency-Key": feed["id"]}
    assert _post(client, "verify", AS_MADE, headers=headers) == _post(
        client, "verify", AS_MADE, headers=headers
    )


def test_verify_on_the_command_line(environment):
    body = json.dumps(AS_MADE | {"additions_kg": {"silica": 300}})
    result = CliRunner().invoke(main, ["verify", "-"], input=body, env=environment)
    assert result.exit_code == 3
    assert "range.B2O3.minimum" in json.loads(result.stdout)["broken"]


def test_a_correction_of_a_cheap_recipe_keeps_the_loading_high(client, feed):
    measured = {"volume_l": 1000, "added_kg": {"silica": 50}}
    cheap, plain = (
        _post(client, "optimize", {"feed": feed, "engine": "sqp"} | aim)["id"]
        for aim in ({"objective": "cost", "min_waste_loading": 0.27}, {})
    )
    assert (
        _post(client, f"formulations/{cheap}/corrections", measured)["additions"]
        == _post(client, f"formulations/{plain}/corrections", measured)["additions"]
    )


def test_a_correction_must_fit_the_vessel(client, feed):
    filled = feed | {"volume_l": None, "vessel_volume_l": 1500}
    recipe = _post(client, "optimize", {"feed": filled, "engine": "sqp"})
    planned_l, path = recipe["feed_volume_l"], f"formulations/{recipe['id']}/corrections"
    all_but_silica = _masses(recipe) | {"silica": 0}
    assert _post(client, path, {"volume_l": planned_l, "added_kg": all_but_silica})["additions"]

    too_much = {"volume_l": planned_l + 60, "added_kg": _masses(recipe)}
    refusal = _post(client, path, too_much | {"vessel_capacity_l": 1510}, 422)
    assert refusal["field"] == "vessel_capacity_l"
    taken_l = float(refusal["detail"].split("batch to ")[1].split()[0])
    assert taken_l == pytest.approx(1560)
    tight = _post(client, path, too_much | {"vessel_capacity_l": 1561}, 422)
    assert "vessel_capacity_l" in tight["conflict"]
    roomy = _post(client, path, too_much | {"vessel_capacity_l": 1600})
    again = _post(client, f"formulations/{roomy['id']}/corrections", too_much)
    assert (again["additions"], again["request"]["vessel_capacity_l"]) == (roomy["additions"], 1600)
    assert len(client.get(f"/v1/formulations/{recipe['id']}/steps").json()["formulations"]) == 5


def test_a_repeated_verification_says_so(client, feed):
    key = {"Idempotency-Key": feed["id"]}
    first, second = (client.post("/v1/verify", json=AS_MADE, headers=key) for _ in range(2))
    assert first.json() == second.json()
    assert "Idempotent-Replayed" not in first.headers
    assert second.headers["Idempotent-Replayed"] == "true"
