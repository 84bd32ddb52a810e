"""Rows of one study are not independent, whether or not anyone says so."""

from dataclasses import replace

import numpy as np
import pytest

from bench.honesty import table_of
from tests.surrogates.samples import COMPONENTS, glasses, simulated, truth
from vitrify.learning.comparison import ComparisonSettings
from vitrify.learning.groups import group_column
from vitrify.learning.samples import sample_from_table
from vitrify.learning.study import Study
from vitrify.learning.training import TrainingSettings, train
from vitrify.surrogates.base import Sample
from vitrify.surrogates.gaussian_classifier import GaussianClassifier
from vitrify.uncertainty.clusters import find_clusters
from vitrify.uncertainty.folds import in_blocks


def table_with(**columns):
    rows = zip(*simulated(40).glasses.T, simulated(40).values, *columns.values(), strict=True)
    return table_of(
        "\n".join(",".join(map(str, row)) for row in [(*COMPONENTS, "y", *columns), *rows])
    )


def labels(count):
    return [f"S{row % count}" for row in range(40)]


def trained(sample):
    return train(sample, TrainingSettings(), unit="1", scale="linear", origin="simulated", data={})


@pytest.mark.parametrize(
    "name",
    ["study", "Study ID", "SOURCE", "data_source", "Laboratory", "lab", "LabName", "Test lab"],
)
def test_a_column_that_names_the_study_is_the_group(name):
    table = table_with(**{name: labels(8)})
    assert group_column(table, "y", None) == name
    assert len(set(sample_from_table(table, "y", scale="linear").groups)) == 8


@pytest.mark.parametrize("name", ["id", "label", "lab temperature", "boron source", "resource"])
def test_other_columns_are_not(name):
    assert group_column(table_with(**{name: labels(8)}), "y", None) is None


def test_the_coarsest_column_that_tells_rows_apart_is_taken_unless_the_user_says_otherwise():
    table = table_with(source=labels(1), study=labels(8), lab=labels(4), furnace=labels(5))
    assert [group_column(table, "y", asked) for asked in (None, "furnace", False)] == [
        "lab",
        "furnace",
        None,
    ]
    alone = in_blocks(sample_from_table(table, "y", scale="linear", group=False))
    assert alone.held_out_by == "glass"


@pytest.mark.parametrize(
    ("studies", "by"),
    [
        (labels(2), "group"),
        (labels(3), "group"),
        (labels(1), "glass"),
        (["A"] * 37 + ["B"] * 3, "glass"),
    ],
)
def test_a_table_of_few_studies_still_trains(studies, by):
    record = trained(sample_from_table(table_with(study=studies), "y", scale="linear")).record
    assert record["held_out_by"] == by and record["held_out"]["r_squared"] > 0.7


def test_a_column_that_cannot_be_held_out_gives_way_to_one_that_can():
    assert (
        group_column(table_with(lab=["A"] * 36 + ["B"] * 4, study=labels(8)), "y", None) == "study"
    )


def test_a_standard_that_every_study_measured_does_not_merge_them():
    rows = np.concatenate([np.zeros(6, int), np.arange(6, 60)])
    chosen = in_blocks(replace(simulated(60).take(rows), groups=np.arange(60) % 6))
    assert (chosen.held_out_by, len(set(chosen.blocks))) == ("group", 6)


def test_two_laboratories_can_be_compared_with_any_interval():
    methods = [{"method": name} for name in ("scaled_conformal", "split_conformal", "bootstrap")]
    settings = ComparisonSettings(target="y", models=[{"family": "pqm"}], intervals=methods)
    study = Study.of(table_with(lab=labels(2)), settings)
    found = study.conclude([step() for step in study.steps()])
    assert (found.group, found.held_out_by) == ("lab", "group")
    assert [pairing.error for pairing in found.pairings] == [None] * 3


def test_fails_that_are_all_from_one_study_are_held_out_by_glass():
    sample = simulated(60)
    study = np.argsort(np.argsort(sample.glasses[:, 0])) // 12
    sample = replace(sample, values=1.0 * (study > 0), groups=study)
    settings = TrainingSettings(surrogate={"family": "logistic"})
    record = train(sample, settings, unit="", scale="logit", origin="simulated", data={}).record
    assert record["held_out_by"] == "glass" and record["widening"] > 1


def test_a_classifier_is_less_sure_of_studies_that_disagree():
    melted, rng, study = glasses(240), np.random.default_rng(2), np.arange(240) % 6
    odds = 12 * (melted[:, 0] - 0.47) + np.array([-2, -1.5, 0, 0, 1.5, 2])[study]
    sample = Sample(COMPONENTS, melted, 1.0 * (rng.logistic(size=240) < odds), study)
    grouped, alone = (
        GaussianClassifier().fit(replace(sample, groups=own), 0).variance.predict(melted).min()
        for own in (study, np.arange(240))
    )
    assert grouped > 3 * alone


def clustered(seed, studies=20):
    """Each study melts eight like glasses, and has a bias of four times its noise."""
    rng, study = np.random.default_rng(seed), np.arange(8 * studies) // 8
    melted = 0.97 * glasses(studies, seed)[study] + 0.03 * glasses(len(study), seed + 1)
    values = truth(melted) + rng.normal(0, 0.2, studies)[study] + rng.normal(0, 0.05, len(study))
    return Sample(COMPONENTS, melted, values, np.arange(len(study)))


def test_clusters_do_not_flatter_the_record():
    sample, new = clustered(0), clustered(5, 300)
    model, naive = trained(sample), trained(replace(sample, held_out_by="glass"))
    errors = new.values - model.predictor.mean.predict(new.glasses)
    assert model.record["held_out_by"] == "cluster"
    assert naive.record["held_out"]["rmse"] < 0.5 * errors.std()
    assert model.record["held_out"]["rmse"] > 0.8 * errors.std()
    assert np.mean(np.abs(errors) <= model.predictor.half_width(new.glasses, 0.9)) > 0.85


@pytest.mark.parametrize(("count", "size"), [(25, 3), (80, 4), (200, 12)])
def test_scattered_glasses_have_no_clusters(count, size):
    for seed in range(3):
        assert find_clusters(np.random.default_rng(seed).dirichlet([3] * size, count)) is None
