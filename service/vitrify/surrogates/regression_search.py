"""The likeliest kernel and noise for a table.

The default kernel always has every term, since no test on a few hundred rows can show that one is
absent. Its priors keep each term at about the size that the data cannot rule out.

    k = linear + products of two oxides + a broad RBF + a fine Matern
    noise = a bias for each group + an error for each row, whose size may vary with composition
"""

import numpy as np

from vitrify.arrays import Floats
from vitrify.surrogates.base import Sample
from vitrify.surrogates.basis import Basis
from vitrify.surrogates.censoring import without_weight
from vitrify.surrogates.evidence import (
    ErrorTerm,
    KernelSearch,
    Optimum,
    Prior,
    Term,
    group_terms,
    regression_evidence,
    tuning_rows,
)
from vitrify.surrogates.kernel_expression import Terms
from vitrify.surrogates.kernels import Kernel
from vitrify.surrogates.noise import noise_shape
from vitrify.surrogates.posterior import Noise, exact_stand_ins, left_out, surprise
from vitrify.surrogates.scaling import input_scaling, value_scaling

_LEAST_UNEXPLAINED = 1e-6  # of the values' variance
_MOST_SEARCHES = 3
_GROSS_SHARE = 0.1  # of all the rows' variance
_FIXED = Prior(1, 0.1)  # a polynomial's fineness would only repeat its amplitude


def likeliest_process(
    names: Terms | None, sample: Sample, seed: int, per_oxide: bool, bias: float
) -> tuple[Kernel, Noise]:
    """For a kernel of these `names`, or the default, and the `bias` expected of a group.

    Each further search takes the noise's shape, the stray values and the stand-ins for bounds that
    the last one showed.
    """
    mean, spread = value_scaling(sample.tame_values)
    rows = tuning_rows(sample, seed)
    residuals = rows.tame_values - mean
    unexplained = max(_left_by_a_plane(rows.glasses, residuals), _LEAST_UNEXPLAINED * spread**2)
    terms = [Term(own, Prior(spread**2)) for own in names or ()] or _default(spread**2, unexplained)
    shared = group_terms(rows, bias * unexplained)

    def search(noise: Noise, stray: Floats, start: Floats | None) -> Optimum:
        own = ErrorTerm(noise.of_rows(rows.glasses) / noise.own, Prior(0.3 * unexplained))
        evidence = regression_evidence(residuals)
        kernels = KernelSearch(terms, rows.glasses, per_oxide, [own, *shared])
        return kernels.best(lambda covariance: evidence(covariance + stray), start)

    noise, stray, start = Noise(1), np.zeros(()), None
    further = stray if rows.bounds is None else np.diag(without_weight(residuals, rows.bounds))
    for _ in range(_MOST_SEARCHES):
        found = search(noise, stray + further, start)
        noise = Noise(found.errors[0], found.errors[1:].sum(), noise.shape)
        prior = Basis(found.kernel, rows.glasses).at(rows.glasses).value
        if rows.bounds is not None:
            covariance = prior + noise.covariance(rows)
            residuals, vagueness = exact_stand_ins(covariance, rows.values - mean, rows.bounds)
            further = np.diag(vagueness)
            prior = prior + further
        errors, variances = left_out(prior + noise.covariance(rows), residuals)
        shape = noise_shape(rows, errors, np.maximum(variances - noise.of_rows(rows.glasses), 0))
        noise = Noise(noise.own, noise.shared, shape)
        if not shape and start is not None and rows.bounds is None:
            break
        stray = np.diag(surprise(*left_out(prior + noise.covariance(rows), residuals)))
        # Gross strays bend a search towards a kernel that follows each row, and it would stay so.
        is_gross = stray.trace() >= _GROSS_SHARE * (variances.sum() - further.sum())
        start = 0 * found.logs if is_gross else found.logs
    return found.kernel, noise


def _default(variance: float, unexplained: float) -> list[Term]:
    """The sizes of the curved terms are shares of what a plane leaves `unexplained`."""
    return [
        Term(("dot",), Prior(variance, 1.5), _FIXED, 1.0),
        Term(("products",), Prior(0.1 * unexplained, 2.0), _FIXED, 1.0),
        Term(("rbf",), Prior(0.3 * unexplained, 1.5), Prior(2, 0.75), 0.3, standardised=True),
        Term(("matern",), Prior(0.05 * unexplained, 1.5), Prior(10, 0.75), 0.5),
    ]


def _left_by_a_plane(glasses: Floats, residuals: Floats) -> float:
    """The variance of its errors, or of the values themselves where the rows are too few."""
    centre, factor = input_scaling(glasses)
    inputs = (glasses - centre) * factor
    slopes, _, rank, _ = np.linalg.lstsq(inputs, residuals - residuals.mean(), 1e-6)
    spare = len(residuals) - rank - 1
    return float(
        np.var(residuals - inputs @ slopes) * len(residuals) / spare
        if spare > 4
        else residuals.var()
    )
