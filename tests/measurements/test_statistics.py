"""The sequential test, steps in level, the contest and units, against what is known of them."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models import simulation
from vitrify.chemistry.units import same_unit
from vitrify.learning.contest import contest
from vitrify.learning.drift import TOLERATED_BIAS_SD, Watch, alarm_threshold
from vitrify.learning.expectation import Observation
from vitrify.learning.recalibration import widened, widening_of
from vitrify.learning.record import record_of
from vitrify.learning.shifts import find_levels
from vitrify.learning.training import TrainingSettings, train
from vitrify.learning.units import checked_value
from vitrify.surrogates.base import Sample
from vitrify.uncertainty.multipliers import FisherMultiplier, NormalMultiplier
from vitrify.uncertainty.property_model import PropertyModel

STARTER = PropertyModel.from_bytes((simulation.STARTER / "viscosity.safetensors").read_bytes())


def standard(errors):
    return [Observation(row, z, 0, -1.645, 1.645, 1, 0, 0.9) for row, z in enumerate(errors)]


def cause_of(errors, threshold=None):
    watch = Watch()
    for seen in standard(errors):
        watch.test(seen, is_widened=False)
        if watch.evidence >= (threshold or alarm_threshold(0.05, 5)):
            return watch.finding()[0]
    return None


@pytest.mark.parametrize("bias", [-TOLERATED_BIAS_SD, 0, TOLERATED_BIAS_SD])
def test_the_evidence_grows_by_at_most_one_a_measurement(bias):
    """The inequality on which the false-alarm rate rests, by quadrature."""
    errors = np.linspace(-8, 8, 4001)
    weights = np.exp(-((errors - bias) ** 2) / 2)
    payoffs = []
    for seen in standard(errors):
        (watch := Watch()).test(seen, is_widened=False)
        payoffs.append(list(watch.statistics.values()))
    assert (np.average(payoffs, axis=0, weights=weights) <= [0.1, 0.1, 0.4, 0.4]).all()


@pytest.mark.parametrize(
    ("bias", "sd", "rows", "cause"),
    [
        (2, 1, 30, "too_high"),
        (-2, 1, 30, "too_low"),
        (0, 2, 150, "under_coverage"),
        (0.3, 1, 500, None),
    ],
)
def test_what_raises_an_alarm(bias, sd, rows, cause):
    runs = np.random.default_rng(0).normal(bias, sd, (40, rows))
    assert [cause_of(run) for run in runs].count(cause) >= 34


def test_a_few_wild_entries_raise_none():
    assert cause_of([0.1, 500, 500, 500, -0.3]) is None


@pytest.mark.parametrize("multiplier", [NormalMultiplier(), FisherMultiplier(1, 30)])
def test_widening_fits_the_errors_and_not_a_wild_entry(multiplier):
    model = replace(STARTER, predictor=replace(STARTER.predictor, multiplier=multiplier))
    errors = [*np.random.default_rng(0).normal(0, 3, 400), 1e4]
    wider = PropertyModel.from_bytes(widened(model, 1, standard(errors)).to_bytes())
    assert wider.predictor.multiplier.at(0.95) / multiplier.at(0.95) == pytest.approx(3, rel=0.1)


def test_a_widened_record_has_the_figures_of_its_own_intervals():
    wider = widened(STARTER, 1, standard(np.random.default_rng(0).normal(0, 1, 400)))
    before, after, factor = record_of(STARTER), record_of(wider), widening_of(wider)
    errors = np.abs(np.subtract(before.parity.measured, before.parity.predicted))
    held = np.mean(errors <= factor * np.array(before.parity.half_width))
    assert before.held_out.coverage < after.held_out.coverage == held < 1
    assert after.held_out.rmse == before.held_out.rmse
    for old, new in zip(before.held_out.levels, after.held_out.levels, strict=True):
        assert new.mean_width == pytest.approx(factor * old.mean_width, rel=0.01)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.sampled_from([0, 40, 150]), st.sampled_from([0, -0.3, 0.5]), st.integers(0, 99))
def test_a_step_is_found_and_none_is_invented(before, step, seed):
    errors = np.random.default_rng(seed).normal(0.02, 0.15, before + 100)
    errors[before:] += step
    levels = find_levels(errors, np.full(len(errors), 0.15))
    assert levels.starts == pytest.approx([before] if step else [], abs=6)
    assert levels.base_offset == pytest.approx(step, abs=0.08 if step else 0)
    assert levels.offsets[-1] == 0


def test_shuffled_labels_lose_the_contest():
    rng, (glasses, values) = np.random.default_rng(0), simulation.draw_training_data(1, 260)
    rows = Sample(simulation.COMPONENTS, glasses, values["viscosity"], np.arange(260))
    shuffled = replace(rows.take(np.arange(240)), values=rng.permutation(rows.values[:240]))
    quick = TrainingSettings(surrogate={"family": "pqm"})
    model = train(shuffled, quick, unit="Pa.s", scale="log", origin="simulated", data={})
    clean = rows.take(np.arange(240, 260))
    assert contest(model, STARTER, 1, clean).objections
    assert not contest(STARTER, model, 1, clean).objections


@pytest.mark.parametrize(
    ("value", "unit", "own", "expected"),
    [
        (50, "poise", "Pa.s", 5),
        (5000, "mPa·s", "Pa s", 5),
        (45, "S/m", "S/cm", 0.45),
        (1.016, "mm", "inch", 0.04),
        (1016, "µm", "in.", 0.04),
        (15_000, "ppm", "wt%", 1.5),
        (1223.15, "K", "°C", 950),
        (2.6, "g/cm³", "kg/m^3", 2600),
        (-3, "widgets", "widgets", -3),
    ],
)
def test_units(value, unit, own, expected):
    assert checked_value(value, unit, own, "linear", "value") == pytest.approx(expected)


@pytest.mark.parametrize(
    "spellings",
    [
        ("Pa.s", "Pa·s", "Pa s", "Pa*s", "Pa-s"),
        ("°C", "C", "ºC", "deg C", "℃"),
        ("g/m2/d", "g/(m²·d)", "g m-2 d-1", "g·m⁻²·day⁻¹", "g/m^2/day"),
        ("mol/m2/h", "mol/(m² h)"),
    ],
)
def test_a_unit_is_the_same_however_it_is_spelt(spellings):
    assert all(same_unit(spellings[0], other) for other in spellings)
    assert not any(same_unit(spellings[0], other) for other in ("K", "mPa.s", "g/m2", "g m2 d"))


def test_leach_rates_are_converted():
    assert checked_value(1e-9, "g/(cm2·min)", "g/m2/d", "log", "value") == pytest.approx(0.0144)
