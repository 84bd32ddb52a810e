"""The pages on one's own data, run in the order in which a reader meets them."""

import json
import re
import runpy
import shlex
from pathlib import Path

import pytest

from vitrify.formulation.plant import Plant
from vitrify.learning.specimen import Specimens
from vitrify.usecases.comparisons import ComparisonRequest
from vitrify.usecases.experiments import ExperimentRequest
from vitrify.usecases.plant_files import read_definition
from vitrify.usecases.training import PublishedModel, Training

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


@pytest.fixture
def run_page(vitrify, example, tmp_path, monkeypatch):
    """Runs a page's commands, and gives what each printed."""
    (tmp_path / "examples").symlink_to(example.parent)
    monkeypatch.chdir(tmp_path)

    def run(line):
        command, _, file = line.partition(" > ")
        program, *words = shlex.split(command)
        assert program == "vitrify"
        printed = vitrify(*words)
        if file:
            Path(file).write_text(printed)
        return printed

    return lambda page: [
        run(line) for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    ]


def test_from_a_table_to_a_recipe_and_round_the_loop(run_page, example, vitrify):
    recipe = json.loads(run_page("own-data.md")[-1])
    glass = {name: 100 * fraction for name, fraction in recipe["glass"].items()}
    truth = runpy.run_path(str(example / "simulate.py"))
    assert 4 < truth["viscosity_pa_s"](glass) < 10
    assert truth["boron_release_g_per_l"](glass) < 1
    assert recipe["properties"]["homogeneous"]["interval"][0] >= 0.8
    assert truth["chance_of_no_yellow_phase"](glass) >= 0.8
    assert glass["Na2O"] + 0.22 * glass["Cs2O"] <= 12
    assert recipe["waste_loading"] > 0.15
    assert {model["origin"] for model in recipe["models"].values()} == {"simulated"}

    assert "calcine version 2 is in service" in run_page("plants.md")[-1]
    assert "version 1 is champion again" in run_page("registry.md")[-2]
    assert len(json.loads(*run_page("experiments.md"))["glasses"]) == 3

    added, _, retrained, _ = run_page("learning.md")
    assert "calcine-viscosity version 1, too_high; version 2 now serves" in added
    step = float(re.search(r"step in level: (\S+)", retrained)[1])
    assert step == pytest.approx(0.18, abs=0.04)  # ln 1.2
    assert "vitrify models promote calcine-viscosity 3" in retrained
    shown = json.loads(vitrify("models", "show", "calcine-viscosity", 3))
    assert shown["record"]["celsius"] == 1100


def test_the_comparison_finds_the_noise_that_was_simulated(run_page):
    (table,) = run_page("compare.md")
    best = re.search(r"RMSCE\n(.*)", table)[1]
    assert float(best.split()[2]) == pytest.approx(0.06, rel=0.15)


@pytest.mark.parametrize(
    ("page", "language", "schema"),
    [
        ("plants.md", "yaml", Plant),
        ("registry.md", "json", Training),
        ("registry.md", "yaml", PublishedModel),
        ("compare.md", "json", ComparisonRequest),
        ("learning.md", "json", Specimens),
        ("experiments.md", "json", ExperimentRequest),
    ],
)
def test_the_documents_shown_are_valid(page, language, schema):
    (block,) = blocks(page, language)
    schema.model_validate(read_definition(block.encode()))


def test_the_policy_shown_is_the_default():
    (block,) = blocks("learning.md", "yaml")
    default = Plant.model_fields["learning"].default
    assert read_definition(block.encode()) == {"learning": default.model_dump()}
