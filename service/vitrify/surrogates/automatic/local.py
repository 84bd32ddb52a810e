"""What `auto` fits when products are not enough: the likelier of two local processes.

One is a smooth departure from a linear model of the fractions. The other suits a wide range of
glasses: linear effects that drift with the composition, on inputs that grow like logarithms
and on the alkalis' shares of their sum.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from vitrify.arrays import Floats
from vitrify.chemistry.elements import ELEMENT_OF_FORM, grams_per_mole_of_element
from vitrify.surrogates.base import Fit, Sample
from vitrify.surrogates.evidence import best_for_regression
from vitrify.surrogates.kernel_expression import parse_kernel
from vitrify.surrogates.posterior import posterior
from vitrify.surrogates.warped import Warped, warp

PLAIN_KERNEL = "matern + dot"
_WARPED_KERNEL = "matern32 * dot + dot"
_CHOOSING_ROWS = 300
_BEND = 0.05  # the mass fraction at which an input turns from linear to logarithmic
_LITTLE_ALKALI = 0.015  # as a mass fraction of Na2O: below it, the alkalis' shares fade out
_LIKE_ELEMENTS = {"Na2O": ("Li", "Na", "K", "Rb", "Cs"), "CaO": ("Mg", "Ca", "Sr", "Ba")}


def fit_locally(sample: Sample, seed: int, per_oxide: bool, inducing_points: int | None) -> Fit:
    matrix, alkalis = input_matrix(sample.components), _alkali_matrix(sample)
    warped = replace(sample, glasses=warp(sample.glasses, matrix, alkalis))
    forms = [(parse_kernel(PLAIN_KERNEL), sample), (parse_kernel(_WARPED_KERNEL), warped)]
    search = partial(best_for_regression, seed=seed, per_component=per_oxide)
    found, terms, rows = min(
        ((search(*form, most_rows=_CHOOSING_ROWS), *form) for form in forms),
        key=lambda tried: tried[0].loss,
    )
    found = search(terms, rows, first=found)
    fit = posterior(found.kernel, found.noise, rows, inducing_points=inducing_points, robust=True)
    if rows is sample:
        return fit
    unwarp = partial(Warped, matrix=matrix, alkalis=alkalis)
    return Fit(unwarp(fit.mean), fit.variance and unwarp(fit.variance))


def input_matrix(components: Sequence[str]) -> Floats:
    """For `Warped`: each fraction, and the alkalis and alkaline earths summed mole for mole."""
    families = (_equivalents(components, usual) for usual in _LIKE_ELEMENTS)
    sums = [column for column in families if np.count_nonzero(column) > 1]
    matrix: Floats = np.column_stack([np.eye(len(components)), *sums]) / _BEND
    return matrix


def _alkali_matrix(sample: Sample) -> Floats | None:
    """For `Warped`: a column for each alkali in the glasses, if they have several."""
    equivalents = _equivalents(sample.components, "Na2O")
    present = np.flatnonzero(equivalents * sample.glasses.any(axis=0))
    matrix: Floats = np.diag(equivalents)[:, present] / _LITTLE_ALKALI
    return matrix if len(present) > 1 else None


def _equivalents(components: Sequence[str], usual: str) -> Floats:
    """The mass of `usual` with the moles of a unit mass of each like component; 0 for the rest."""
    return np.array(
        [
            grams_per_mole_of_element(usual) / grams_per_mole_of_element(name)
            if ELEMENT_OF_FORM.get(name) in _LIKE_ELEMENTS[usual]
            else 0.0
            for name in components
        ]
    )
