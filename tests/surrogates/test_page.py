"""The settings in docs/models.md, and the names in its tables."""

import re
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from tests.surrogates.samples import simulated
from vitrify.learning.training import TrainingSettings, train
from vitrify.surrogates.families import AnyLearner
from vitrify.uncertainty.methods import AnyMethod

PAGE = (Path(__file__).parents[2] / "docs" / "models.md").read_text()


@pytest.mark.parametrize("block", re.findall(r"```json\n(.*?)```", PAGE, re.DOTALL))
def test_the_settings_train_a_model(block):
    settings = TrainingSettings.model_validate_json(block)
    model = train(simulated(40), settings, unit="", scale="linear", origin="simulated", data={})
    assert model.record["family"] == settings.surrogate.family


@pytest.mark.parametrize("union", [AnyLearner, AnyMethod], ids=["families", "methods"])
def test_the_tables_name_every_choice(union):
    named = " ".join(re.findall(r"^\| ([^|]*)", PAGE, re.MULTILINE))
    for name in TypeAdapter(union).json_schema()["discriminator"]["mapping"]:
        assert f"`{name}`" in named
