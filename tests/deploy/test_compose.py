import os
import subprocess
import tempfile

import pytest
import yaml

from tests.deploy.processes import ROOT

pytestmark = pytest.mark.deploy

PASSWORDS = {"POSTGRES_PASSWORD": "for-a-test", "GRAFANA_PASSWORD": "for-a-test"}


def config(variables, *options):
    with tempfile.NamedTemporaryFile() as empty:  # in place of a developer's own .env
        command = ["docker-compose", "--env-file", empty.name, "-f", "docker-compose.yml"]
        variables = {"PATH": os.environ["PATH"], **variables}
        return subprocess.run(
            [*command, *options, "config"], cwd=ROOT, env=variables, capture_output=True, text=True
        )


def published(*options):
    result = config(PASSWORDS, *options)
    assert result.returncode == 0, result.stderr
    services = yaml.safe_load(result.stdout)["services"]
    return {name: service["ports"] for name, service in services.items() if "ports" in service}


@pytest.mark.parametrize(
    ("options", "names"),
    [
        (("--profile", "dask"), {"vitrify"}),
        (("-f", "deploy/grafana-port.yml"), {"vitrify", "grafana"}),
    ],
)
def test_only_the_intended_ports_are_published_and_only_on_loopback(options, names):
    ports = published(*options)
    assert ports.keys() == names
    assert all("127.0.0.1" in str(port) for own in ports.values() for port in own)


@pytest.mark.parametrize("missing", PASSWORDS)
def test_no_password_has_a_default(missing):
    result = config({name: value for name, value in PASSWORDS.items() if name != missing})
    assert result.returncode
    assert f"set {missing}" in result.stderr
