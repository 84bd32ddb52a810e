"""Naming the slip that makes a model from elsewhere miss a table: a log, a unit, an order.

Each slip is undone in turn. One is named only if the errors then shrink far beyond chance.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from vitrify.arrays import Floats
from vitrify.chemistry.components import OTHERS, find_component
from vitrify.chemistry.elements import formula_weight
from vitrify.surrogates.base import Sample, Surrogate
from vitrify.uncertainty.property_model import Scale, from_modelled

_MOST_ROWS = 200
_MOST_REORDERED = 30
_LEAST_GAIN = 3  # in the mean squared error
_LEAST_GAIN_OF_LOG10 = 1.5  # the commonest slip, and one that hardly moves values near 1
_PLAIN_GAIN = 10
_LEEWAY = 1.5
# Each slip must add this to rows · ln(gain), which is twice a log likelihood ratio.
_PRICE = 16
_UNIT_SIZES = (10, 100, 1e3, 1e4, 1e6, 25.4)
_KELVIN_AT_ZERO = 273.15
_LOG10 = "it predicts log10, not the natural log"


class _Trial(NamedTuple):
    """Glasses or predictions, with these slips undone. A slip of two steps is listed twice."""

    slips: tuple[str, ...]
    numbers: Floats


def errors_of(predicted: Floats, sample: Sample, scale: Scale) -> Floats:
    """On the modelling scale; for a pass/fail property, the outcome less its chance."""
    return sample.values - (from_modelled(predicted, scale) if scale == "logit" else predicted)


def squared_error(predicted: Floats, sample: Sample, scale: Scale) -> float:
    """The mean square of `errors_of`: the Brier score of a pass/fail property."""
    with np.errstate(over="ignore"):
        mean = float(np.mean(errors_of(predicted, sample, scale) ** 2))
    return max(mean, 1e-300) if np.isfinite(mean) else np.inf


def likely_mistake(mean: Surrogate, sample: Sample, scale: Scale, sound_error: float) -> str | None:
    """What was done to the model, if undoing it brings its squared error near `sound_error`."""
    rows = sample.take(np.arange(0, len(sample.values), len(sample.values) // _MOST_ROWS + 1))

    variance = rows.values.var()

    def cost(trial: _Trial) -> float:
        error, distinct = squared_error(trial.numbers, rows, scale), len(set(trial.slips))
        # Several slips can be made to fit almost anything, so they must turn bad into very good.
        if (distinct > 1 and error > variance / 4) or (distinct > 2 and before < variance):
            return np.inf
        return float(len(rows.values) * np.log(error) + _PRICE * len(trial.slips))

    with np.errstate(all="ignore"):
        as_given = mean.predict(rows.glasses)
        before = squared_error(as_given, rows, scale)
        trials = (
            _Trial(inputs.slips + outputs.slips, outputs.numbers)
            for inputs in (*_inputs(rows), *_orders(mean, rows, scale))
            for outputs in _outputs(mean.predict(inputs.numbers), rows.values, scale)
        )
        found = min(trials, key=cost)
        after = squared_error(found.numbers, rows, scale)
        scatter = errors_of(as_given, rows, scale).var()
    # A slip may cancel a laboratory's bias by luck, but it does not then cut the scatter too.
    is_no_luck = after < scatter or before > _PLAIN_GAIN * after
    least_gain = _LEAST_GAIN_OF_LOG10 if found.slips == (_LOG10,) else _LEAST_GAIN
    if is_no_luck and after < min(before / least_gain, _LEEWAY * sound_error):
        return ", and ".join(dict.fromkeys(found.slips))
    return None


def _inputs(rows: Sample) -> Iterator[_Trial]:
    glasses = rows.glasses
    yield _Trial((), glasses)
    yield _Trial(("it takes wt%, where it is given mass fractions",), glasses * 100)
    yield _Trial(("it takes mass fractions, where it is given wt%",), glasses / 100)
    weights = np.array(
        [formula_weight(c) if c != OTHERS and find_component(c) else 0 for c in rows.components]
    )
    if weights.any():
        moles = glasses / np.where(weights, weights, weights[weights > 0].mean())
        moles /= moles.sum(axis=1, keepdims=True)
        slip = "it takes mole fractions or mol%, not shares of the mass"
        yield _Trial((slip,), moles)
        yield from (_Trial((slip, slip), moles * size) for size in (100, 0.01))


def _orders(mean: Surrogate, rows: Sample, scale: Scale) -> Iterator[_Trial]:
    """Orders in which people list oxides, then the swaps of two columns that help most."""
    names, slip = rows.components, "its inputs are in another order than the table's columns"
    used = np.flatnonzero(rows.glasses.any(axis=0)).tolist()
    by_name = sorted(used, key=lambda column: names[column])
    others_last = sorted(by_name, key=lambda column: names[column] == OTHERS)
    for order in (by_name, others_last, used[::-1], np.roll(used, 1), np.roll(used, -1)):
        glasses = rows.glasses.copy()
        glasses[:, used] = glasses[:, order]
        yield _Trial((slip,), glasses)
    if not 2 <= len(used) <= _MOST_REORDERED:
        return

    def error(glasses: Floats) -> float:
        return squared_error(mean.predict(glasses), rows, scale)

    glasses = rows.glasses
    for swaps in range(1, len(used)):
        swapped = min((_swapped(glasses, *pair) for pair in combinations(used, 2)), key=error)
        if not len(glasses) * np.log(error(glasses) / error(swapped)) > _PRICE:
            return
        glasses = swapped
        yield _Trial((slip,) * swaps, glasses)


def _swapped(glasses: Floats, one: int, other: int) -> Floats:
    swapped = glasses.copy()
    swapped[:, [one, other]] = glasses[:, [other, one]]
    return swapped


def _outputs(predicted: Floats, measured: Floats, scale: Scale) -> Iterator[_Trial]:
    yield _Trial((), predicted)
    if scale == "logit":
        yield _Trial(("its class 1 is a fail, where 1 must be a pass",), -predicted)
        return
    is_standard = abs(predicted.mean()) < 0.2 and 0.7 < predicted.std() < 1.2
    if is_standard and not 0.7 < measured.std() < 1.4:
        slip = "it predicts a standardised value, with a mean of 0 and a deviation of 1"
        yield _Trial((slip,), measured.mean() + measured.std() * predicted)
    if scale == "log":
        forms = {
            _LOG10: 10**predicted,
            "it predicts the value itself, not its natural log": predicted,
        }
    else:
        forms = {
            "it predicts the natural log, not the value itself": np.exp(predicted),
            "it predicts log10, not the value itself": 10**predicted,
        }
    own = _Trial((), from_modelled(predicted, scale))
    for form in (own, *(_Trial((slip,), values) for slip, values in forms.items())):
        for slips, values in _units(form.numbers):
            # A plane through positive values may dip below zero, and that must not hide the slip.
            least = np.min(values, where=values > 0, initial=np.inf)
            modelled = np.log(np.maximum(values, least)) if scale == "log" else values
            yield _Trial(form.slips + slips, modelled)


def _units(values: Floats) -> Iterator[_Trial]:
    slip = "it predicts in another unit"
    yield _Trial((), values)
    for size in _UNIT_SIZES:
        yield _Trial((f"{slip}, with values {size:,.7g} times too large",), values / size)
        yield _Trial((f"{slip}, with values {size:,.7g} times too small",), values * size)
    yield _Trial((f"{slip}: K for °C",), values - _KELVIN_AT_ZERO)
    yield _Trial((f"{slip}: °C for K",), values + _KELVIN_AT_ZERO)
