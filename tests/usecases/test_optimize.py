import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select, update

from vitrify.errors import ConflictError
from vitrify.formulation.outcome import Outcome
from vitrify.formulation.request import OptimizeRequest
from vitrify.store import keys, schema
from vitrify.store.outcomes import Search
from vitrify.usecases import sites, tasks
from vitrify.usecases.formulations import get_formulation, list_formulations, replay_formulation
from vitrify.usecases.optimize import optimize
from vitrify.usecases.service import open_service


@pytest.fixture
def ask(feed):
    return OptimizeRequest(feed=feed, engine="sqp")


def new_caller(service, name):
    with service.database.write_catalogue() as connection:
        keys.put(connection, name, "admin", name)
        return keys.find(connection, name)


def test_racing_retries_store_one_outcome(service, ask, monkeypatch):
    caller, all_solving, solve = new_caller(service, "a"), threading.Barrier(4), tasks.solve_one

    def solve_together(*args):
        all_solving.wait(30)
        return solve(*args)

    monkeypatch.setattr(tasks, "solve_one", solve_together)
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda _: optimize(service, ask, "live", caller, "k"), range(4)))
    (stored,) = list_formulations(service, Search()).formulations
    assert {result.answer.id for result in results} == {stored.id}
    assert sorted(result.is_repeat for result in results) == [False, True, True, True]


def test_an_idempotency_key_belongs_to_one_caller_and_one_request(service, ask):
    a, b = new_caller(service, "a"), new_caller(service, "b")
    other = ask.model_copy(update={"confidence": 0.95})
    optimize(service, ask, "live", a, "k")
    assert not optimize(service, other, "live", b, "k").is_repeat
    with pytest.raises(ConflictError):
        optimize(service, other, "live", a, "k")


def test_another_instance_promotes_and_replay_keeps_the_original_versions(
    service, ask, promote_cautious_models
):
    before = optimize(service, ask, "live").answer
    with open_service(service.settings) as other_instance:
        promote_cautious_models(other_instance)
    after = optimize(service, ask, "live").answer
    assert {model.version for model in after.models.values()} == {2}
    assert after.waste_loading < before.waste_loading

    replay = replay_formulation(service, before.id)
    assert replay.matches
    assert replay.original == replay.replayed == before == get_formulation(service, before.id)
    assert len(list_formulations(service, Search()).formulations) == 2


def test_replay_notices_a_gram(service, ask):
    answer = optimize(service, ask, "live").answer
    with service.database.write() as connection:
        outcome = Outcome.from_bytes(connection.scalar(select(schema.outcomes.c.outcome)))
        outcome.batch.additions_kg[0] += 0.001
        connection.execute(update(schema.outcomes).values(outcome=outcome.to_bytes()))
    assert not replay_formulation(service, answer.id).matches


def test_a_site_travels_only_to_a_worker_that_lacks_it(service, monkeypatch):
    monkeypatch.setattr(sites, "_sites", type(sites._sites)())
    source, sent = service.source(service.serving_set_id(None)), []

    def run(function, site, *args):
        sent.append(site)
        return function(site, *args)

    for _ in range(2):
        assert sites.call_remotely(run, source, getattr, "plant").name == "demo-law"
    assert sent == [source.sha256, source, source.sha256]
