"""Trees and ReLU networks, from the gate to a recipe."""

import time
from dataclasses import replace

import pytest

from tests.engines.test_mip import site_of, trained
from tests.plants import AP107, solve, starter
from vitrify.analysis.trade_offs import TradeOffRequest, trade_off
from vitrify.engines.formulate import formulate
from vitrify.engines.mip import engine as mip
from vitrify.formulation.request import OptimizeRequest, Options
from vitrify.formulation.site import ServedModel
from vitrify.learning import promotion
from vitrify.learning.replay import replay
from vitrify.usecases import sites, tasks
from vitrify.usecases.models import add_model


@pytest.fixture
def no_proof(monkeypatch):
    """The proof is what takes `mip` its time."""
    monkeypatch.setattr(mip, "relax", lambda *_: pytest.fail("it set out to prove the optimum"))


def test_trees_are_promoted_and_warm_a_worker_without_a_proof(service, own_client, no_proof):
    name = service.site(service.serving_set_id(None)).models["k3_corrosion"].name
    add_model(service, name, trained("gbt")["k3_corrosion"].to_bytes(), "test")
    promoted = own_client.post(f"/v1/models/{name}/promote", json={"version": 2})
    assert promoted.status_code == 200, promoted.text
    assert not service.site(service.serving_set_id(None)).smooth
    sites.warm_up(service.source(service.serving_set_id(None)), 30)


def test_a_gate_that_runs_out_of_time_objects(monkeypatch):
    monkeypatch.setattr(promotion, "_TIME_LIMIT_S", 0.0)
    site = site_of("gbt")
    candidate = replace(site.models["k3_corrosion"], version=2)
    assert "reference_feeds" in {it.check for it in promotion.objections_to(candidate, [site])}


def test_a_quick_search_goes_on_until_it_has_the_least_loading():
    site = site_of("gbt")
    best = formulate(site, [AP107], Options(), 60, "local")[0].batch.waste_loading
    (outcome,) = formulate(site, [AP107], Options(min_waste_loading=best - 1e-4), 60, "any")
    assert outcome.status == "optimal"


def test_requests_replay_whatever_engine_they_named(no_proof):
    candidate = ServedModel("k3_corrosion", 2, trained("relu")["k3_corrosion"])
    proposed = promotion.with_model(starter(), candidate)
    (feed,) = replay(starter(), proposed, [OptimizeRequest(feed=AP107, space="full")]).feeds
    assert feed.champion == solve(starter(), AP107).batch.waste_loading
    assert feed.challenger == pytest.approx(feed.champion, abs=0.03)


def test_a_trade_off_on_trees_spends_its_time_on_recipes(no_proof):
    request = TradeOffRequest(feed=AP107, against="margin", points=2, most_margin_sd=1)
    front = trade_off(site_of("relu", min_chance=0), request, 60)
    assert front.complete and [point.margin_sd for point in front.points] == [1, 0]


def test_a_batch_on_trees_claims_no_second_opinion(service, vitrify, tmp_path):
    name = service.site(service.serving_set_id(None)).models["k3_corrosion"].name
    add_model(service, name, trained("relu")["k3_corrosion"].to_bytes(), "test")
    vitrify("models", "promote", name, 2, "--override", "--reason", "a test")
    (table := tmp_path / "feeds.csv").write_text("id,Na,Al,K,SO4,Cl\na,5.4,0.34,0.1,0.05,0.07\n")
    told = vitrify("optimize", table, "--unit", "mol/L", "-o", tmp_path / "out.csv")
    assert "1 optimal" in told and "Gekko" not in told


def test_a_wait_for_the_worker_counts_against_the_time_limit(
    service, own_client, feed, monkeypatch
):
    run, solve_one, given = service.run, tasks.solve_one, []

    def wait_then_run(*arguments):
        time.sleep(0.2)
        return run(*arguments)

    def note(site, request, time_limit_s):
        given.append(time_limit_s)
        return solve_one(site, request, time_limit_s)

    monkeypatch.setattr(service, "run", wait_then_run)
    monkeypatch.setattr(tasks, "solve_one", note)
    own_client.post("/v1/optimize", json={"feed": feed, "engine": "sqp"}).raise_for_status()
    assert 0 < given[0] <= service.settings.time_limit_s - 0.2
