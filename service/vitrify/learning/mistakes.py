"""Naming the slip that makes a model from elsewhere miss a table: a log, a unit, an order.

Each slip is undone in turn. One is named only if the errors then shrink far beyond chance.
"""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from vitrify.arrays import Floats
from vitrify.chemistry.components import OTHERS
from vitrify.chemistry.elements import ELEMENT_OF_FORM, formula_weight
from vitrify.surrogates.base import Sample, Surrogate
from vitrify.tables.temperatures import CELSIUS
from vitrify.uncertainty.property_model import Scale, from_modelled

_MOST_ROWS = 200
_MOST_REORDERED = 30
_LEAST_GAIN = 3  # in the mean squared error
_LEAST_GAIN_OF_LOG10 = 1.5  # the commonest slip, and one that hardly moves values near 1
_PLAIN_GAIN = 10
_GROSS_GAIN = 20
_FEWEST_STUDIES = 6
_LEEWAY = 1.5
# Each slip must add this to n · ln(gain): twice a log likelihood ratio, on n rows or studies.
_PRICE = 16
_UNIT_SIZES = (10, 100, 1e3, 1e4, 1e6, 25.4)
_NEGLIGIBLE = 0.1  # of a sound squared error
_ORDER = "its inputs are in another order than the table's columns"
_LOG10 = "it predicts log10, not the natural log"


class _Trial(NamedTuple):
    """Glasses or predictions, with these slips undone. A slip of two steps is listed twice."""

    slips: tuple[str, ...]
    numbers: Floats


def errors_of(predicted: Floats, sample: Sample, scale: Scale) -> Floats:
    """Of the rows that show one; for a pass/fail property, the outcome less its chance."""
    errors = sample.values - (from_modelled(predicted, scale) if scale == "logit" else predicted)
    return errors[sample.tests(predicted)]


def squared_error(predicted: Floats, sample: Sample, scale: Scale) -> float:
    """The mean square of `errors_of`: the Brier score of a pass/fail property."""
    with np.errstate(over="ignore"):
        mean = float(np.mean(errors_of(predicted, sample, scale) ** 2))
    return max(mean, 1e-300) if np.isfinite(mean) else np.inf


def likely_mistake(
    mean: Surrogate, sample: Sample, scale: Scale, sound_error: float, poor_error: float = 0
) -> str | None:
    """What was done to the model, if undoing it brings its squared error near `sound_error`.

    `poor_error` will do if it missed every row by far and alike, as extrapolation does not.
    """
    if sample.bounds is not None:  # a wild slip would meet every bound on one side
        sample = sample.take(np.flatnonzero(sample.bounds == 0))
    rows = sample.take(np.arange(0, len(sample.values), len(sample.values) // _MOST_ROWS + 1))
    variance = rows.values.var()
    negligible = _NEGLIGIBLE * min(sound_error, variance / 2) + 1e-300
    # Among so many orders one will fit a few studies by chance, however many rows those have.
    studies = max(len(np.unique(rows.groups)), _FEWEST_STUDIES)

    def error(predicted: Floats) -> float:
        """About the mean square, but a geometric mean: a few wild extrapolations count little."""
        if scale == "logit":  # no error of a chance is wild
            return squared_error(predicted, rows, scale)
        typical = 2 * np.exp(np.log(errors_of(predicted, rows, scale) ** 2 + negligible).mean())
        return float(typical) if np.isfinite(typical) else np.inf

    def cost(trial: _Trial) -> float:
        after, distinct = error(trial.numbers), len(set(trial.slips))
        # Several slips can be made to fit almost anything, so they must turn bad into very good.
        if (distinct > 1 and after > variance / 4) or (distinct > 2 and before < variance):
            return np.inf
        evidence = (studies if slip == _ORDER else len(rows.values) for slip in trial.slips)
        return float(np.log(after) + sum(_PRICE / count for count in evidence))

    with np.errstate(all="ignore"):
        as_given = mean.predict(rows.glasses)
        before = error(as_given)
        orders = _orders(rows, lambda glasses: studies * np.log(error(mean.predict(glasses))))
        trials = (
            _Trial(inputs.slips + outputs.slips, outputs.numbers)
            for inputs in (*_inputs(rows), *orders)
            for outputs in _outputs(mean.predict(inputs.numbers), rows.values, scale)
        )
        found = min(trials, key=cost)
        after, scatter = error(found.numbers), errors_of(as_given, rows, scale).var()
    # A slip may cancel a laboratory's bias by luck, but it does not then cut the scatter too.
    is_no_luck = after < scatter or before > _PLAIN_GAIN * after
    least_gain = _LEAST_GAIN_OF_LOG10 if found.slips == (_LOG10,) else _LEAST_GAIN
    is_gross = before > max(_GROSS_GAIN * after, _PLAIN_GAIN * scatter)
    most_error = max(_LEEWAY * sound_error, poor_error if is_gross else 0)
    if is_no_luck and after < min(before / least_gain, most_error):
        return ", and ".join(dict.fromkeys(found.slips))
    return None


def _inputs(rows: Sample) -> Iterator[_Trial]:
    glasses = rows.glasses
    yield _Trial((), glasses)
    yield _Trial(("it takes wt%, where it is given mass fractions",), glasses * 100)
    yield _Trial(("it takes mass fractions, where it is given wt%",), glasses / 100)
    weights = np.array([formula_weight(c) if c in ELEMENT_OF_FORM else 0 for c in rows.components])
    if weights.any():
        moles = glasses / np.where(weights, weights, weights[weights > 0].mean())
        moles /= moles.sum(axis=1, keepdims=True)
        slip = "it takes mole fractions or mol%, not shares of the mass"
        yield _Trial((slip,), moles)
        yield from (_Trial((slip, slip), moles * size) for size in (100, 0.01))


def _orders(rows: Sample, cost: Callable[[Floats], float]) -> Iterator[_Trial]:
    """Orders in which people list oxides, then the swaps of two columns that help most."""
    names = rows.components
    used = np.flatnonzero(rows.glasses.any(axis=0)).tolist()
    by_name = sorted(used, key=lambda column: names[column])
    others_last = sorted(by_name, key=lambda column: names[column] == OTHERS)
    for order in (by_name, others_last, used[::-1], np.roll(used, 1), np.roll(used, -1)):
        glasses = rows.glasses.copy()
        glasses[:, used] = glasses[:, order]
        yield _Trial((_ORDER,), glasses)
    if not 2 <= len(used) <= _MOST_REORDERED:
        return
    glasses = rows.glasses
    for swaps in range(1, len(used)):
        swapped = min((_swapped(glasses, *pair) for pair in combinations(used, 2)), key=cost)
        if not cost(glasses) - cost(swapped) > _PRICE:
            return
        glasses = swapped
        yield _Trial((_ORDER,) * swaps, glasses)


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
    yield _Trial((f"{slip}: K for °C",), values - CELSIUS.zero)
    yield _Trial((f"{slip}: °C for K",), values + CELSIUS.zero)
