"""A user's fitted scikit-learn estimator or pipeline as a surrogate of mass fractions.

Linear parts are read off from their answers, whatever their class. The result is then compared
with the estimator's own predictions, so nothing is imported that differs from its source.
"""

import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np

from vitrify.arrays import Floats
from vitrify.errors import InvalidInputError
from vitrify.surrogates.base import Fit
from vitrify.surrogates.combinations import blend, project
from vitrify.surrogates.estimators import nonlinear_fit
from vitrify.surrogates.piecewise import Piecewise
from vitrify.surrogates.quadratic import Quadratic

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

InputUnit = Literal["mass_fraction", "wt%"]

_SUPPORTED = (
    "Supported are linear and logistic models of degree two or less, and Gaussian process "
    "regressors, support vector regressors, networks and regression trees behind linear scalers"
)
_MOST_COMPARED = 500


def input_matrix(estimator: object, components: Sequence[str], unit: InputUnit) -> Floats:
    """From a glass to the estimator's inputs: by name if it knows names, or else in order."""
    names = [str(name) for name in getattr(estimator, "feature_names_in_", components)]
    if missing := [name for name in names if name not in components]:
        raise InvalidInputError(f"the table lacks its input {', '.join(missing)}", "estimator")
    if (size := getattr(estimator, "n_features_in_", len(names))) != len(names):
        raise InvalidInputError(
            f"it takes {size} inputs, but the table has {len(names)} components", "estimator"
        )
    matrix = np.eye(len(components))[:, [components.index(name) for name in names]]
    return matrix * (100 if unit == "wt%" else 1)


def from_estimator(estimator: "BaseEstimator", glasses: Floats, matrix: Floats) -> Fit:
    """g ↦ estimator(g matrix), checked on `glasses`. For a classifier, the log-odds of class 1."""
    glasses = glasses[:: len(glasses) // _MOST_COMPARED + 1]
    # Blends too: a model may agree on the rows that it was fitted to, and nowhere between.
    # Midpoints would not do, because trees split exactly there.
    glasses = np.vstack([glasses, glasses + (np.roll(glasses, 1, 0) - glasses) / np.e])
    try:
        with warnings.catch_warnings(action="ignore"):  # of inputs without names
            expected = _answers(estimator, glasses @ matrix)
            fit = _convert(estimator, lambda rows: rows @ matrix, len(matrix))
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InvalidInputError(f"{error}. {_SUPPORTED}", "estimator") from error
    known = np.isfinite(expected)
    gap = np.abs(fit.mean.predict(glasses) - expected)[known]
    if not known.any() or not gap.max() <= 1e-5 * np.abs(expected[known]).max():
        raise InvalidInputError(f"it cannot be reproduced. {_SUPPORTED}", "estimator")
    return Fit(fit.mean.with_trend(glasses)) if isinstance(fit.mean, Piecewise) else fit


def _answers(estimator: "BaseEstimator", inputs: Floats) -> Floats:
    """Predictions, or log-odds that are NaN where a probability has too few digits for them."""
    from sklearn.base import is_classifier

    if not is_classifier(estimator):
        answers = np.asarray(estimator.predict(inputs), float)
        if answers.size != len(inputs):
            raise ValueError("it predicts more than one property")
        return answers.ravel()
    if list(estimator.classes_) != [0, 1]:
        raise ValueError("a classifier's classes must be 0 for a fail and 1 for a pass")
    if hasattr(estimator, "decision_function"):
        return np.asarray(estimator.decision_function(inputs), float)
    chances = estimator.predict_proba(inputs)
    odds: Floats = np.diff(np.log(np.where(chances > 1e-8, chances, np.nan)))[:, 0]
    return odds


def _convert(estimator: "BaseEstimator", inputs: Callable[[Floats], Floats], size: int) -> Fit:
    """`inputs` takes glasses of `size` components to what `estimator` is given."""
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.pipeline import Pipeline

    if hasattr(estimator, "best_estimator_"):
        return _convert(estimator.best_estimator_, inputs, size)
    if isinstance(estimator, Pipeline):

        def transformed(glasses: Floats) -> Floats:
            rows = inputs(glasses)
            for _, step in estimator.steps[:-1]:
                rows = rows if step in (None, "passthrough") else step.transform(rows)
            return np.asarray(rows, float)

        return _convert(estimator[-1], transformed, size)
    if isinstance(estimator, TransformedTargetRegressor):
        fit = _convert(estimator.regressor_, inputs, size)
        at_zero, at_one = estimator.transformer_.inverse_transform(np.array([[0.0], [1.0]]))[:, 0]
        factor = at_one - at_zero
        if isinstance(fit.mean, Piecewise):
            return Fit(fit.mean.rescaled(factor, at_zero))
        variance = fit.variance and blend([fit.variance], factor**2)
        return Fit(blend([fit.mean], factor, at_zero), variance)
    inner = nonlinear_fit(estimator)
    if inner is None:
        return Fit(_read_quadratic(lambda rows: _answers(estimator, inputs(rows)), size))
    shift = inputs(np.zeros((1, size)))[0]
    matrix = inputs(np.eye(size)) - shift
    if isinstance(inner.mean, Piecewise):
        return Fit(inner.mean.behind(matrix, shift))
    variance = inner.variance and project(inner.variance, matrix, shift)
    return Fit(project(inner.mean, matrix, shift), variance)


def _read_quadratic(function: Callable[[Floats], Floats], size: int) -> Quadratic:
    """The quadratic that agrees with `function` at 0, each unit vector, and each sum of two."""
    unit = np.eye(size)
    constant = float(function(np.zeros((1, size)))[0])
    singles = function(unit) - constant
    hessian = np.array([function(unit + row) for row in unit]) - constant
    hessian -= singles + singles[:, None]
    hessian[np.abs(hessian) < 1e-13 * (np.abs(singles).max() + abs(constant))] = 0
    return Quadratic(constant, singles - hessian.diagonal() / 2, (hessian + hessian.T) / 2)
