"""Whether linear terms and products are enough, or the kernel needs a local term too."""

import numpy as np

from vitrify.arrays import Floats
from vitrify.surrogates.automatic.products import fit_products
from vitrify.surrogates.automatic.variance import quadratic_variance
from vitrify.surrogates.base import Fit, Sample
from vitrify.surrogates.basis import Basis
from vitrify.surrogates.evidence import tuning_rows
from vitrify.surrogates.radial_kernels import Matern
from vitrify.surrogates.scaling import input_scaling, varying_count

CONVINCING = 4.0  # natural logs of evidence


def fit_if_smooth_enough(sample: Sample, seed: int) -> Fit | None:
    """The product process, unless its errors are alike for glasses that are alike."""
    process = fit_products(sample, seed)
    rows = tuning_rows(sample, seed)
    if (
        _evidence_of_pattern(rows.glasses, rows.values - process.mean.predict(rows.glasses))
        > CONVINCING
    ):
        return None
    return Fit(process.mean, quadratic_variance(process, sample.glasses, seed))


def _evidence_of_pattern(glasses: Floats, errors: Floats) -> float:
    """How much likelier the errors are under a Matern process than as noise alone."""
    from scipy.linalg import solve_triangular

    def likelihood(correlation: Floats) -> float:
        factor = np.linalg.cholesky(correlation)
        whitened = solve_triangular(factor, errors, lower=True)
        return float(
            -len(errors) / 2 * np.log(whitened @ whitened + 1e-300)
            - np.log(factor.diagonal()).sum()
        )

    _, factor = input_scaling(glasses)
    weights, noise = factor**2 / varying_count(factor), np.eye(len(errors))
    patterns = (
        Basis(Matern(weights / length**2), glasses).at(glasses).value for length in (0.15, 0.4, 1)
    )
    best = max(likelihood(noise + share * pattern) for pattern in patterns for share in (0.3, 3))
    return best - likelihood(noise)
