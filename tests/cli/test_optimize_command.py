import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from vitrify.cli import main


@pytest.fixture
def run(environment, tmp_path):
    def run(document, *options, encoding="utf-8"):
        (tmp_path / "feed.json").write_text(json.dumps(document), encoding)
        arguments = ["optimize", str(tmp_path / "feed.json"), *map(str, options)]
        return CliRunner().invoke(main, arguments, env=environment, catch_exceptions=False)

    return run


def test_the_command_gives_the_recipe_that_the_service_gives(run, client, feed, tmp_path):
    served = client.post("/v1/optimize", json={"feed": feed}).json()
    assert run({"feed": feed}, "-o", tmp_path / "out.json").exit_code == 0
    written = json.loads((tmp_path / "out.json").read_bytes())
    assert (written["additions"], written["purpose"]) == (served["additions"], "planning")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_bare_feed_as_windows_saves_it_makes_a_tonne(run, feed, encoding):
    result = run(
        {"id": "Süd", "composition": feed["composition"]}, "--unit", "mol/l", encoding=encoding
    )
    recipe = json.loads(result.stdout)
    assert recipe["feed_id"] == "Süd"
    assert recipe["glass_mass_kg"] == pytest.approx(1000, abs=0.1)


def test_no_feasible_recipe_has_its_own_exit_status(run, feed):
    result = run({"feed": feed, "min_waste_loading": 0.6, "engine": "sqp"})
    assert (result.exit_code, json.loads(result.stdout)["status"]) == (3, "infeasible")


def test_bad_input_is_named_and_overwrites_nothing(run, feed, tmp_path):
    earlier = tmp_path / "out.json"
    earlier.write_text("earlier")
    for document, options, message in [
        (feed, ["--unit", "g/L"], "the file says mol/L"),
        ({"composition": feed["composition"]}, [], "--unit"),
        (feed | {"composition": {"Na20": 5}}, [], "Na2O"),
        (feed | {"volume": 5}, [], "feed.volume: unknown field"),
    ]:
        result = run(document, "-o", earlier, *options)
        assert (result.exit_code, earlier.read_text()) == (1, "earlier")
        assert message in result.stderr
    assert "overwrite" in run(feed, "-o", tmp_path / "feed.json").stderr


def test_commands_import_no_more_than_they_need(run, feed, environment, tmp_path):
    def imported(*arguments):
        command = [sys.executable, "-X", "importtime", "-m", "vitrify.cli", *arguments]
        log = subprocess.run(
            command, env=os.environ | environment, capture_output=True, text=True, check=True
        ).stderr
        return {line.rpartition("|")[2].strip() for line in log.splitlines()}

    run(feed)
    assert imported("--help") & {"click", "numpy", "pydantic", "sqlalchemy"} == {"click"}
    heavy = {"alembic", "fastapi", "scipy", "sklearn", "matplotlib"}
    assert not imported("optimize", tmp_path / "feed.json") & heavy
