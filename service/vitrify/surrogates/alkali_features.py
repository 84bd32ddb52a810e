"""Inputs that suit a wide range of silicate glasses, for the setting `alkali_features`.

They grow like logarithms, add up the alkalis and the alkaline earths mole for mole, and give each
alkali's share of their sum.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from vitrify.arrays import Floats
from vitrify.chemistry.elements import ELEMENT_OF_FORM, grams_per_mole_of_element
from vitrify.surrogates.base import Fit, Sample
from vitrify.surrogates.warped import Warped, warp

_BEND = 0.05  # the mass fraction at which an input turns from linear to logarithmic
_LITTLE_ALKALI = 0.015  # as a mass fraction of Na2O: below it, the alkalis' shares fade out
_LIKE_ELEMENTS = {"Na2O": ("Li", "Na", "K", "Rb", "Cs"), "CaO": ("Mg", "Ca", "Sr", "Ba")}


def fit_to_features(fit: Callable[[Sample], Fit], sample: Sample) -> Fit:
    """`fit` of these inputs, as a function of the mass fractions."""
    matrix, alkalis = input_matrix(sample.components), _alkali_matrix(sample)
    inner = fit(replace(sample, glasses=warp(sample.glasses, matrix, alkalis)))
    variance, noise = (
        part and Warped(part, matrix, alkalis) for part in (inner.variance, inner.noise)
    )
    return Fit(Warped(inner.mean, matrix, alkalis), variance, noise=noise)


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
