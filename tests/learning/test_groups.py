"""Rows of one study are not independent, whether or not anyone says so."""

from dataclasses import replace

import numpy as np
import pytest

from bench.honesty import table_of
from tests.surrogates.samples import COMPONENTS, glasses, simulated, truth
from vitrify.learning.groups import group_column
from vitrify.learning.samples import sample_from_table
from vitrify.learning.training import TrainingSettings, train
from vitrify.surrogates.base import Sample
from vitrify.uncertainty.clusters import find_clusters
from vitrify.uncertainty.folds import held_out_by, in_blocks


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
    assert held_out_by(alone) == "glass"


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


def clustered(seed, studies=20):
    """Each study melts eight like glasses, and has a bias of four times its noise."""
    rng, study = np.random.default_rng(seed), np.arange(8 * studies) // 8
    melted = 0.97 * glasses(studies, seed)[study] + 0.03 * glasses(len(study), seed + 1)
    values = truth(melted) + rng.normal(0, 0.2, studies)[study] + rng.normal(0, 0.05, len(study))
    return Sample(COMPONENTS, melted, values, np.arange(len(study)))


def test_clusters_do_not_flatter_the_record():
    sample, new = clustered(0), clustered(5, 300)
    model, naive = trained(sample), trained(replace(sample, blocks=sample.groups))
    errors = new.values - model.predictor.mean.predict(new.glasses)
    assert model.record["held_out_by"] == "cluster"
    assert naive.record["held_out"]["rmse"] < 0.5 * errors.std()
    assert model.record["held_out"]["rmse"] > 0.8 * errors.std()
    assert np.mean(np.abs(errors) <= model.predictor.half_width(new.glasses, 0.9)) > 0.85


@pytest.mark.parametrize(("count", "size"), [(25, 3), (80, 4), (200, 12)])
def test_scattered_glasses_have_no_clusters(count, size):
    for seed in range(3):
        assert find_clusters(np.random.default_rng(seed).dirichlet([3] * size, count)) is None
