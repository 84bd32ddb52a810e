"""A client generated from openapi.yaml, by the steps in docs/api.md, against a real service."""

import os
import subprocess
import sys

import pytest

from bench.common import KEY, running_service
from tests.deploy.processes import ROOT

pytestmark = pytest.mark.deploy

GENERATOR = "openapi-python-client==0.29.1"
FEEDS = "id,Na,Al,K,SO4,Cl\nA,5.392,0.3381,0.1015,0.04893,0.07307\nB,-5,0.3,0.1,0.05,0.07\n"


def test_a_generated_client_formulates_is_refused_and_uploads(environment, tmp_path):
    tools = tmp_path / "tools/bin"  # its own environment, so that its pins need not fit ours
    variables = os.environ | {
        "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(tmp_path / "vitrify-client"),
        "VITRIFY_KEY": KEY,
        "no_proxy": ",".join(filter(None, ["127.0.0.1", os.environ.get("no_proxy")])),
    }

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout

    run(sys.executable, "-m", "venv", tools.parent)
    run(tools / "pip", "install", "--quiet", "--no-compile", GENERATOR)
    run(
        *(tools / "openapi-python-client", "generate", "--fail-on-warning"),
        *("--path", ROOT / "openapi.yaml"),
        *("--config", ROOT / "examples/openapi-python-client.yaml"),
    )
    (tmp_path / "feeds.csv").write_text(FEEDS)
    with running_service(**environment) as client:
        url = str(client.base_url)
        said = run(tools / "python", ROOT / "examples/generated_client.py", url, "feeds.csv")
    recipe, conflict, fault, batch = said.splitlines()
    assert recipe.startswith("recipe: 27.")
    assert conflict.startswith("no recipe:") and "min_waste_loading" in conflict
    assert fault == "wrong input: min_waste_loading"
    assert batch == "batch: succeeded, optimal, invalid"
