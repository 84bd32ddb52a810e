import json
import re
import shutil
import subprocess
from contextlib import suppress

import httpx2 as httpx
import pytest
import yaml

from bench.common import running_service
from tests.deploy.processes import ROOT, eventually, free_port, started

pytestmark = pytest.mark.deploy

FOLDER = ROOT / "deploy/prometheus"
CASES = ROOT / "tests/deploy/alert_cases.yml"
RULES = yaml.safe_load((FOLDER / "alerts.yml").read_bytes())["groups"][0]["rules"]


def test_every_alert_fires_when_it_should_and_has_a_remedy():
    subprocess.run(["promtool", "check", "config", FOLDER / "prometheus.yml"], check=True)
    subprocess.run(["promtool", "test", "rules", CASES], check=True)
    for text in (CASES.read_text(), (ROOT / "docs/runbook.md").read_text()):
        assert [rule["alert"] for rule in RULES if rule["alert"] not in text] == []


def test_every_query_finds_data_in_a_real_prometheus(environment, feed, tmp_path):
    dashboard = json.loads((ROOT / "deploy/grafana/dashboards/vitrify.json").read_bytes())
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    port = free_port()
    command = ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=series"]
    with (
        running_service(**environment) as service,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as prometheus,
    ):
        recipe = service.post("/v1/optimize", json={"feed": feed}).raise_for_status().json()
        values = {"pct": 1.05 * recipe["properties"]["pct"]["value"]}
        measured = {"formulation_id": recipe["id"], "values": values}
        receipt = service.post("/v1/measurements", json={"measurements": [measured]})
        assert receipt.status_code == 201, receipt.text
        # Enough for an alarm, and little enough to leave the feed a recipe.
        high = measured | {
            "values": {"viscosity": 1.3 * recipe["properties"]["viscosity"]["value"]}
        }
        shifted = {"measurements": [high | {"sample": str(number)} for number in range(40)]}
        assert service.post("/v1/measurements", json=shifted).json()["alarms"]

        exposed = service.get("/metrics").text
        subprocess.run(["promtool", "check", "metrics"], input=exposed, text=True, check=True)
        in_rules = {name for rule in RULES for name in re.findall(r"vitrify_\w+", rule["expr"])}
        assert in_rules <= set(re.findall(r"^vitrify_\w+", exposed, re.MULTILINE))

        shutil.copy(FOLDER / "alerts.yml", tmp_path)
        shipped = (FOLDER / "prometheus.yml").read_text().replace("15s", "1s")
        own = shipped.replace("vitrify:8000", f"127.0.0.1:{service.base_url.port}")
        (tmp_path / "prometheus.yml").write_text(own)

        def has_data(query):
            query = query.replace("$__rate_interval", "5m")
            answer = prometheus.get("/api/v1/query", params={"query": query})
            assert answer.status_code in (200, 503), answer.text
            found = answer.json()["data"]["result"] if answer.is_success else []
            return any(series["value"][1] != "NaN" for series in found)

        def none_is_left():
            service.post("/v1/optimize", json={"feed": feed})
            with suppress(httpx.TransportError):
                queries[:] = [query for query in queries if not has_data(query)]
            return not queries

        listening = f"--web.listen-address=127.0.0.1:{port}"
        with started([*command, listening], cwd=tmp_path), suppress(TimeoutError):
            eventually(none_is_left)
    assert queries == []
