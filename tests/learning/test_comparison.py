"""Comparing pairings on a table, and tuning."""

import json
import time
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_predict

from models import simulation
from tests.surrogates.samples import COMPONENTS, pass_fail, simulated
from vitrify.cli import main
from vitrify.errors import InvalidInputError, VitrifyError
from vitrify.learning.comparison import ComparisonSettings
from vitrify.learning.contenders import contenders, label
from vitrify.learning.plots import draw
from vitrify.learning.study import Study, in_parallel
from vitrify.learning.training import TrainingSettings, train
from vitrify.learning.tuning import Tuning
from vitrify.surrogates.support_vectors import SupportVectors
from vitrify.tables.glasses import read_glass_table
from vitrify.tables.source import Source
from vitrify.uncertainty.methods import pairings

LINEAR = {"family": "pqm", "products": []}
DELTA = {"method": "delta"}
PNG = b"\x89PNG"


def write(path, sample, target="y"):
    rows = [
        f"study {row % 5},{','.join(map(str, glass))},{value}"
        for row, (glass, value) in enumerate(zip(sample.glasses, sample.values, strict=True))
    ]
    path.write_text("\n".join([f"study,{','.join(COMPONENTS)},{target}", *rows]))
    return path


@pytest.fixture
def file(tmp_path):
    return write(tmp_path / "glasses.csv", simulated(60))


def study_of(file, **settings):
    return Study.of(
        read_glass_table(Source(file)), ComparisonSettings(**{"target": "y"} | settings)
    )


def compare(file, **settings):
    study = study_of(file, **settings)
    return study.conclude([step() for step in study.steps()])


def run(*arguments, env=None):
    env = env or {"VITRIFY_WORKERS": "1"}
    return CliRunner().invoke(main, ["compare", *map(str, arguments)], env=env)


def test_the_default_is_every_sensible_pairing():
    entered = [
        c for kind in (False, True) for c in contenders(ComparisonSettings(target="y"), kind, 100)
    ]
    (relu,) = [c for c in entered if "relu" in label(c.learner)]
    assert "scaled_conformal" in [method.method for method in relu.methods]
    entered.remove(relu)
    assert [(c.learner.family, m.method) for c in entered for m in c.methods] == pairings()
    usual, more = (ComparisonSettings(target="y", all_kernels=flag) for flag in (False, True))
    assert len(contenders(more, False, 100)) - len(contenders(usual, False, 100)) == 5 + 7


def test_grouped_folds_give_the_error_that_scikit_learn_finds(file):
    sample, labels = simulated(60), np.arange(60) % 5
    splits = [(np.flatnonzero(labels != k), np.flatnonzero(labels == k)) for k in range(5)]
    expected = cross_val_predict(LinearRegression(), sample.glasses, sample.values, cv=splits)
    found = compare(file, group="study", models=[LINEAR])
    assert not any(pairing.error for pairing in found.pairings)
    delta = next(pairing for pairing in found.pairings if pairing.interval == "delta")
    assert delta.rmse == pytest.approx(np.sqrt(np.mean((expected - sample.values) ** 2)))
    assert 0.8 < delta.coverage < 1 and 3 * delta.rmse < delta.width < 4 * delta.rmse


def test_replicates_share_a_fold(tmp_path):
    study = study_of(
        write(tmp_path / "twice.csv", simulated(30).take(np.arange(60) // 2)), group=False
    )
    assert all(set(test) == set(test ^ 1) for test in study.folds)


@pytest.mark.parametrize("tuning", [None, {"search": "random", "trials": 3}])
def test_a_folds_own_values_affect_nothing_that_is_said_of_it(file, tuning):
    study = study_of(file, models=[{"family": "svr"}], tuning=tuning)
    values = study.sample.values.copy()
    values[study.folds[0]] += 100
    spoilt = replace(study, sample=replace(study.sample, values=values))
    before, after = study.steps()[0](), spoilt.steps()[0]()
    assert before.learner == after.learner and len(before.by_method) == 6
    for one, other in zip(before.by_method, after.by_method, strict=True):
        np.testing.assert_array_equal(one.mean, other.mean)
        np.testing.assert_array_equal(one.half_widths, other.half_widths)


def test_a_failure_is_reported_and_the_study_goes_on(file, monkeypatch):
    monkeypatch.setattr(SupportVectors, "fit", lambda *_: 1 / 0)
    unknown = {"family": "pqm", "products": [["SiO2", "ZrO2"]]}
    found = compare(
        file, models=[unknown, {"family": "svr"}, LINEAR], intervals=[DELTA], group=False
    )
    good, bad, broken = found.pairings
    assert good.rmse < 0.2 and bad.rmse is None
    assert "ZrO2" in bad.error and "ZeroDivisionError" in broken.error
    with pytest.raises(VitrifyError, match=r"no pairing.*ZrO2"):
        compare(file, models=[unknown])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"target": "z"}, "there is none"),
        ({"scale": "logit"}, "neither a pass nor a fail"),
        ({"models": [LINEAR], "intervals": [{"method": "gaussian"}]}, "does not go with"),
        ({"models": [{"family": "logistic"}]}, "pass/fail"),
        ({"group": "furnace"}, "there is none"),
    ],
)
def test_a_senseless_study_is_refused_before_any_fit(file, settings, cause):
    with pytest.raises(InvalidInputError, match=cause):
        study_of(file, **settings)


def test_passes_and_fails_get_the_classifiers(tmp_path):
    sample = pass_fail(60)
    verdicts = replace(sample, values=np.where(sample.values, "pass", "fail"))
    found = compare(write(tmp_path / "v.csv", verdicts, "$y^$"), target="$y^$", folds=2)
    assert {pairing.model for pairing in found.pairings} == {"logistic", "gp_classifier"}
    assert all(p.rmse < sample.values.std() and p.coverage is None for p in found.pairings)
    assert draw(found, "parity").startswith(PNG) and draw(found, "calibration").startswith(PNG)


def test_processes_find_what_one_does(file):
    study = study_of(file, models=[LINEAR], intervals=[DELTA])
    found = study.conclude(list(in_parallel(study.steps(), 2)))
    assert found.pairings[0].rmse == pytest.approx(
        compare(file, models=[LINEAR], intervals=[DELTA]).pairings[0].rmse
    )


@pytest.mark.parametrize("search", ["grid", "random", "bayesian", "evolutionary"])
def test_each_search_mends_poor_settings_and_repeats(search):
    poor, sample, fresh = SupportVectors(penalty=1e-3), simulated(60), simulated(200, 1, noise=0)
    tuning = Tuning(search=search, trials=None if search == "grid" else 10)
    best = tuning.best(poor, sample, 0)
    errors = best.fit(sample, 0).mean.predict(fresh.glasses) - fresh.values
    assert errors.std() < 0.3 * fresh.values.std()
    assert best == tuning.best(poor, sample, 0)


@pytest.mark.parametrize(
    ("surrogate", "setting"),
    [
        ({"family": "svr", "penalty": 1e-3}, "penalty"),
        ({"family": "mlp", "weight_decay": 1e3, "iterations": 20}, "weight_decay"),
        ({"family": "gpr", "length_scale_per_oxide": False}, None),
        ({"family": "pqm", "most_products": 0}, "most_products"),
        ({"family": "logistic", "prior_sd": 1e-3}, "prior_sd"),
    ],
)
def test_training_takes_a_search_and_records_its_choice(surrogate, setting):
    classifies = surrogate["family"] == "logistic"
    settings = TrainingSettings(surrogate=surrogate, folds=2, tuning={"trials": 2, "folds": 2})
    sample, scale = (
        (pass_fail(60), "logit") if classifies else (simulated(60, noise=0.03), "linear")
    )
    record = train(sample, settings, unit="1", scale=scale, origin="simulated", data={}).record
    recorded = TrainingSettings.model_validate(record["settings"])
    assert record["family"] == surrogate["family"] and recorded.tuning == settings.tuning
    assert setting is None or getattr(recorded.surrogate, setting) != surrogate[setting]


def test_the_command_prints_only_json_and_needs_no_database(file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    chosen = ["--model", "svr:linear", "--model", json.dumps(LINEAR), "--interval", "delta"]
    result = run(file, "--target", "y", *chosen, "--json", "--plots", "plots")
    found = json.loads(result.stdout)
    assert {row["model"] for row in found} == {"svr kernel=linear", "pqm products=[]"}
    assert all(row[key] > 0 for row in found for key in ("rmse", "coverage", "rmsce", "width"))
    assert "10/10" in result.stderr
    assert (tmp_path / "plots/parity.png").read_bytes().startswith(PNG)
    assert {path.name for path in tmp_path.iterdir()} == {"glasses.csv", "plots"}
    assert f"{found[0]['rmse']:.3g}" in run(file, "--target", "y", *chosen).stdout


def test_a_plant_gets_what_its_own_model_gives(service, environment):
    from vitrify.engines.formulate import formulate
    from vitrify.formulation.request import Options

    site = service.site(service.serving_set_id(None))
    outcomes = formulate(site, site.plant.reference_feeds, Options(engine="sqp"), 30)
    table = [simulation.STARTER / "training.csv", "--plant", "demo-law", "--log", "--folds", 2]
    chosen = ["--model", "gpr", "--interval", "scaled_conformal", "--json"]
    result = run(*table, "--target", "conductivity", *chosen, env=environment)
    (found,) = json.loads(result.stdout)
    expected = [outcome.batch.waste_loading for outcome in outcomes]
    assert found["waste_loadings"] == pytest.approx(expected, abs=1e-3)
    assert found["waste_loading"] == pytest.approx(np.mean(expected), abs=1e-3)
    assert found["solve_time_s"] > 0
    refused = run(*table, "--target", "conductivity", "--property", "colour", env=environment)
    assert refused.exit_code == 1 and "has no" in refused.stderr


def test_a_plant_tries_trees_with_an_engine_that_takes_them(service, environment):
    table = [simulation.STARTER / "training.csv", "--plant", "demo-law", "--log", "--folds", 2]
    chosen = ["--target", "pct", "--model", "linear_tree", "--interval", "scaled_conformal"]
    (found,) = json.loads(run(*table, *chosen, "--json", env=environment).stdout)
    assert 0.2 < found["waste_loading"] < 0.35
    (found,) = json.loads(run(*table, *chosen, "--json", "--engine", "sqp", env=environment).stdout)
    assert found["rmse"] and "no derivatives" in found["plant_error"]


def finished(client, location):
    for _ in range(1200):
        if (job := client.get(location).json())["state"] not in ("queued", "running"):
            return job
        time.sleep(0.1)
    raise TimeoutError


def test_a_job_compares_a_stored_dataset(own_client):
    client, file = own_client, simulation.STARTER / "training.csv"
    upload = {
        "data": {"name": "melts", "origin": "simulated"},
        "files": {"file": (file.name, file.read_bytes())},
    }
    assert client.post("/v1/datasets", **upload).status_code == 201
    settings = {"target": "conductivity", "scale": "log", "models": [LINEAR], "intervals": [DELTA]}
    request = settings | {"dataset": {"name": "melts"}, "plant": "demo-law"}
    reply = client.post("/v1/comparisons", json=request)
    assert reply.status_code == 202
    location = reply.headers["Location"]
    result = finished(client, location)["result"]
    assert (result["dataset"]["version"], result["origin"]) == (1, "simulated")
    assert result["pairings"][0]["rmse"] == pytest.approx(
        compare(file, **settings).pairings[0].rmse
    )
    assert 0.1 < result["pairings"][0]["waste_loading"] < 0.4
    assert client.get(f"{location}/plots/calibration.png").content.startswith(PNG)
    assert client.get(f"{location}/plots/other.png").status_code == 422

    for wrong, status in (({"dataset": {"name": "none"}}, 404), ({"plant": "none"}, 422)):
        assert client.post("/v1/comparisons", json=request | wrong).status_code == status
    misspelt = request | {"target": "conductance", "plant": None}
    location = client.post("/v1/comparisons", json=misspelt).headers["Location"]
    assert "conductance" in finished(client, location)["error"]
    assert client.get(f"{location}/plots/parity.png").status_code == 409


def test_a_large_table_gets_small_ensembles_unless_they_are_named():
    def sizes(rows, **given):
        settings = ComparisonSettings(target="y", models=[{"family": "mlp"}], **given)
        methods = contenders(settings, False, rows)[0].methods
        return [method.members for method in methods if hasattr(method, "members")]

    assert sizes(2000) == [None, 20]
    assert sizes(2001) == [5, 5]
    assert sizes(2001, intervals=[{"method": "resampling"}]) == [20]
