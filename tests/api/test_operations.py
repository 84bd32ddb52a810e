import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml
from fastapi.testclient import TestClient
from prometheus_client.openmetrics.parser import text_string_to_metric_families as open_metrics
from prometheus_client.parser import text_string_to_metric_families

from vitrify.api.app import openapi_document
from vitrify.errors import UnavailableError


def test_openapi_yaml_is_current():
    stored = yaml.safe_load((Path(__file__).parents[2] / "openapi.yaml").read_bytes())
    assert stored == openapi_document(), "run: vitrify openapi > openapi.yaml"


def test_operation_ids_are_plain_and_distinct():
    paths = openapi_document()["paths"].values()
    ids = [operation["operationId"] for path in paths for operation in path.values()]
    assert len(set(ids)) == len(ids)
    assert {"optimize", "predict", "replay_formulation"} <= set(ids)


def test_schemas_have_names_that_a_generator_can_use():
    schemas = openapi_document()["components"]["schemas"]
    assert [name for name in schemas if not re.fullmatch("[A-Z][A-Za-z0-9]*", name)] == []
    assert [name for name, schema in schemas.items() if schema.get("title", name) != name] == []
    assert set(re.findall(r"#/components/schemas/(\w+)", str(openapi_document()))) <= set(schemas)


def test_metrics_come_in_the_format_that_the_scraper_knows(client):
    plain = client.get("/metrics")
    assert "version=0.0.4" in plain.headers["content-type"]
    assert 'vitrify_jobs{kind="training",state="failed"}' in plain.text  # before there is any
    newer = client.get("/metrics", headers={"Accept": "application/openmetrics-text;version=1.0.0"})
    assert "vitrify_jobs" in {family.name for family in open_metrics(newer.text)}


def test_the_docs_page_loads_only_from_the_service(client):
    page = client.get("/docs").text
    assert "://" not in page
    links = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert len(links) >= 2
    assert all(client.get(link).status_code == 200 for link in [*links, "/openapi.json"])


def test_ready_only_with_a_working_solver(own_client, monkeypatch):
    def broken():
        raise UnavailableError("no solver")

    monkeypatch.setattr("vitrify.engines.gekko.probe.probe_solver", broken)
    response = own_client.get("/readyz")
    assert (response.status_code, response.json()["detail"]) == (503, "no solver")
    assert own_client.get("/healthz").status_code == 200


def test_metrics_count_requests_by_route_and_not_by_path(own_client, feed):
    recipe = own_client.post("/v1/optimize", json={"feed": feed, "engine": "sqp"}).json()
    own_client.get(f"/v1/formulations/{recipe['id']}")
    own_client.request("BREW", "/coffee")
    families = text_string_to_metric_families(own_client.get("/metrics").text)
    value = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
    assert value["vitrify_outcomes_total", "optimal"] == 1
    assert value["vitrify_http_requests_total", "GET", "/v1/formulations/{id}", "200"] == 1
    assert value["vitrify_http_requests_total", "other", "other", "404"] == 1


def test_a_fault_of_ours_is_a_problem_that_gives_nothing_away(own_client, service, monkeypatch):
    monkeypatch.setattr(service.database, "read", lambda: {}["private"])
    careless = TestClient(own_client.app, raise_server_exceptions=False, headers=own_client.headers)
    response = careless.get("/v1/formulations")
    assert response.status_code == response.json()["status"] == 500
    assert "private" not in response.text


def test_a_full_queue_is_refused_while_the_rest_goes_on(own_client, service, feed):
    limit = service.settings.queue_limit
    with ThreadPoolExecutor(limit) as threads, service.workers() as pool:
        while not pool.ready:
            time.sleep(0.02)
        pool.submit(time.sleep, 60, timeout_s=60)
        for _ in range(limit):
            threads.submit(own_client.post, "/v1/optimize", json={"feed": feed})
        deadline = time.monotonic() + 20
        while pool.queue_depth < limit and time.monotonic() < deadline:
            time.sleep(0.02)
        refused = own_client.post("/v1/optimize", json={"feed": feed})
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        assert own_client.get("/readyz").status_code == 200
        assert f"vitrify_queue_depth {limit}.0" in own_client.get("/metrics").text
        pool.close(grace_s=0)
