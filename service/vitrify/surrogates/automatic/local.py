"""What `auto` fits when products are not enough: the likelier of two local processes.

One is a smooth departure from a linear model of the fractions. The other suits a wide range of
glasses: linear effects that drift with the composition, on inputs that grow like logarithms.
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
from vitrify.surrogates.warped import Warped

PLAIN_KERNEL = "matern + dot"
_WARPED_KERNEL = "matern32 * dot + dot"
_CHOOSING_ROWS = 300
_BEND = 0.05  # the mass fraction at which an input turns from linear to logarithmic
_LIKE_ELEMENTS = {"Na2O": ("Li", "Na", "K", "Rb", "Cs"), "CaO": ("Mg", "Ca", "Sr", "Ba")}


def fit_locally(sample: Sample, seed: int, per_oxide: bool, inducing_points: int | None) -> Fit:
    matrix = input_matrix(sample.components)
    warped = replace(sample, glasses=np.arcsinh(sample.glasses @ matrix))
    forms = [(parse_kernel(PLAIN_KERNEL), sample), (parse_kernel(_WARPED_KERNEL), warped)]
    search = partial(best_for_regression, seed=seed, per_component=per_oxide)
    found, terms, rows = min(
        ((search(*form, most_rows=_CHOOSING_ROWS), *form) for form in forms),
        key=lambda tried: tried[0].loss,
    )
    if len(sample.values) > _CHOOSING_ROWS:
        found = search(terms, rows, start=found.logs)
    fit = posterior(found.kernel, found.noise, rows, inducing_points=inducing_points, robust=True)
    if rows is sample:
        return fit
    return Fit(Warped(fit.mean, matrix), fit.variance and Warped(fit.variance, matrix))


def input_matrix(components: Sequence[str]) -> Floats:
    """For `Warped`: each fraction, and the alkalis and alkaline earths summed mole for mole."""
    columns = list(np.eye(len(components)))
    for usual, elements in _LIKE_ELEMENTS.items():
        equivalents = [
            grams_per_mole_of_element(usual) / grams_per_mole_of_element(name)
            if ELEMENT_OF_FORM.get(name) in elements
            else 0.0
            for name in components
        ]
        if np.count_nonzero(equivalents) > 1:
            columns.append(np.array(equivalents))
    return np.column_stack(columns) / _BEND
