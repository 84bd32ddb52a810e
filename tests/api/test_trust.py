"""The chance, the unusualness and the groups, as each interface gives them."""

import csv
import io
import json

import pytest
from click.testing import CliRunner

from tests.surrogates.samples import COMPONENTS, simulated
from vitrify.cli import main


def studies_csv():
    sample = simulated(40)
    rows = [
        f"Lab {row % 4},{','.join(map(str, glass))},{value}"
        for row, (glass, value) in enumerate(zip(sample.glasses, sample.values, strict=True))
    ]
    return "\n".join([f"Laboratory,{','.join(COMPONENTS)},y (g/L)", *rows])


def test_a_recipe_its_explanation_and_its_replay(client, feed):
    recipe = client.post("/v1/optimize", json={"feed": feed, "min_chance": 0.99}).json()
    assert recipe["chance_within_limits"] >= 0.99 and "min_chance" in recipe["binding"]
    assert 0.3 < recipe["unusualness"] < 1
    place = f"/v1/formulations/{recipe['id']}"
    assert client.post(f"{place}/replay").json()["matches"]
    nearest = client.get(f"{place}/explanation").json()["nearest_glasses"]
    assert {name: len(own) for name, own in nearest.items()} == dict.fromkeys(
        recipe["properties"], 3
    )


@pytest.mark.parametrize("min_chance", [0.5, 1, -0.1, "high"])
def test_a_looser_or_impossible_chance_is_refused(client, feed, min_chance):
    refusal = client.post("/v1/optimize", json={"feed": feed, "min_chance": min_chance})
    assert (refusal.status_code, refusal.json()["field"]) == (422, "min_chance")


def test_a_table_of_feeds_on_the_command_line(environment, tmp_path):
    (path := tmp_path / "feeds.csv").write_text(
        "id,Na,Al,K,SO4,Cl\nA,5.4,0.34,0.1,0.05,0.07\nB,,,,,1\n"
    )
    words = ["optimize", str(path), "--unit", "mol/L", "--min-chance", "0.99"]
    good, bad = csv.DictReader(io.StringIO(CliRunner().invoke(main, words, env=environment).stdout))
    assert float(good["chance_within_limits"]) >= 0.99 and float(good["unusualness"]) < 1
    assert (bad["status"], bad["chance_within_limits"], bad["unusualness"]) == ("invalid", "", "")


def test_training_on_the_command_line_says_which_column_was_the_group(environment, tmp_path):
    def run(*words):
        return CliRunner().invoke(main, words, env=environment, catch_exceptions=False).output

    (path := tmp_path / "glasses.csv").write_text(studies_csv())
    run("datasets", "add", "labs", str(path), "--origin", "simulated")
    train = ("models", "train", "m", "--dataset", "labs", "--target", "y")
    assert "grouped by the column `Laboratory`" in run(*train)
    assert "on its own" in run(*train, "--no-group")
    assert "either" in run(*train, "--no-group", "--group", "Laboratory")
    records = [json.loads(run("models", "show", "m", version))["record"] for version in "12"]
    assert [(own["data"]["group"], own["held_out_by"]) for own in records] == [
        ("Laboratory", "group"),
        (False, "glass"),
    ]
