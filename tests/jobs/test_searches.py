import csv

import pytest

from vitrify.errors import UnavailableError
from vitrify.jobs import runner
from vitrify.jobs.context import JobContext
from vitrify.jobs.queue import get_job, submit
from vitrify.jobs.searches import search_order
from vitrify.usecases.formulations import replay_formulation
from vitrify.usecases.searches import SearchRequest


def test_a_search_is_a_job_whose_result_is_a_stored_formulation(client, feed, until):
    started = client.post("/v1/searches", json={"feed": feed, "generations": 60, "algorithm": "ga"})
    assert started.status_code == 202
    result = until(lambda: client.get(started.headers["Location"]).json()["result"])
    recipe = client.get(f"/v1/formulations/{result['formulation_id']}").json()
    assert (recipe["engine"], recipe["waste_loading"]) == ("evolutionary", result["waste_loading"])


@pytest.mark.parametrize("wrong", [{"engine": "sqp"}, {"bag_kg": {"sand": 1}}, {"generations": 0}])
def test_a_wrong_search_is_refused_before_it_is_queued(client, feed, wrong):
    assert client.post("/v1/searches", json={"feed": feed} | wrong).status_code == 422


def test_a_search_goes_on_from_its_last_epoch(service, feed, until, monkeypatch):
    begun_at = []

    def run_here(_, model_set_id, function, request, state, *rest):
        begun_at.append(state.generation if state else 0)
        if len(begun_at) == 3:
            raise UnavailableError("the worker died")
        return function(service.site(model_set_id), request, state, *rest)

    monkeypatch.setattr(JobContext, "run_with_site", run_here)
    request = SearchRequest(feed=feed, generations=120, population=12)
    job_id = submit(service, search_order(service, request), None).answer.id
    with runner.running_jobs(service):
        result = until(lambda: get_job(service, job_id).result)
    assert begun_at == [0, 50, 100, 100, 120]
    assert replay_formulation(service, result["formulation_id"]).matches


def test_a_batch_takes_choices_and_search_settings_beside_its_file(client, table, until):
    options = {"unit": "mol/L", "max_chemicals": 7, "bag_kg": '{"silica": 25}', "generations": 30}
    started = client.post("/v1/batches", params=options, files={"file": ("f.csv", table(2))})
    place = started.headers["Location"]
    until(lambda: client.get(place).json()["state"] == "succeeded")
    rows = list(csv.DictReader(client.get(f"{place}/results?format=csv").text.splitlines()))
    assert [(row["status"], row["engine"]) for row in rows] == [("optimal", "evolutionary")] * 2
    recipe = client.get(f"/v1/formulations/{rows[0]['formulation_id']}").json()
    doses = {own["chemical"]: own["mass_kg"] for own in recipe["additions"]}
    assert (len(doses) <= 7, doses["silica"] % 25) == (True, 0)
