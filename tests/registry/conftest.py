"""Short ways to fill the registry."""

from dataclasses import replace
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def example():
    return ROOT / "examples" / "own-data"


@pytest.fixture
def starter():
    return ROOT / "models" / "demo-law"


@pytest.fixture
def upload(own_client):
    def upload(name, content, origin="measured", file_name="table.csv"):
        form = {"name": name, "origin": origin}
        return own_client.post("/v1/datasets", data=form, files={"file": (file_name, content)})

    return upload


@pytest.fixture
def viscosity(service):
    """The starter plant's model."""
    return service.site(service.serving_set_id(None)).models["viscosity"].model


@pytest.fixture
def add_variant(service, viscosity):
    """Stores a changed copy of that model, and returns its version."""
    from vitrify.usecases.models import add_model

    def add(**changes):
        content = replace(viscosity, **changes).to_bytes()
        return add_model(service, "demo-law-viscosity", content, "test").version

    return add


@pytest.fixture
def vitrify(environment):
    """Runs a command, and returns what it printed."""
    from click.testing import CliRunner

    from vitrify.cli import main

    def run(*words, exit_code=0):
        result = CliRunner().invoke(
            main, list(map(str, words)), env=environment, catch_exceptions=False
        )
        assert result.exit_code == exit_code, result.output
        return result.output

    return run
