"""The variance of a product process as a convex quadratic.

The exact variance is of degree four. Its nearest quadratic over the composition range gives widths
within a few percent, is far quicker to solve with, and conformal calibration sets its size anyway.
"""

import numpy as np

from vitrify.arrays import Floats
from vitrify.surrogates.automatic.products import ProductProcess
from vitrify.surrogates.quadratic import Quadratic

_PROBES = 3000
_FARTHEST_SD = 1.5


def quadratic_variance(process: ProductProcess, glasses: Floats, seed: int) -> Quadratic:
    """Of a fresh measurement. It is never below the noise."""
    features = process.features.at(_probes(glasses, np.random.default_rng(seed)))
    linear = features[:, process.features.linear]
    exact = np.vecdot(features @ process.covariance, features)
    excess = exact - np.vecdot(linear @ process.linear_covariance, linear)
    relative = features / (process.noise + exact)[:, None]
    gram = relative.T @ relative
    gram += 1e-10 * gram.trace() / len(gram) * np.eye(len(gram))  # fractions sum to 1
    weights = np.linalg.solve(gram, (excess / (process.noise + exact)) @ relative)
    form = process.linear_covariance + process.features.as_form(weights)

    # Drop what curves downwards, in coordinates in which the probes are spread evenly.
    spread, axes = np.linalg.eigh(linear.T @ linear / len(linear))
    real = spread > 1e-9 * spread[-1]
    stretch, shrink = (axes[:, real] * spread[real] ** power for power in (0.5, -0.5))
    curvature, turn = np.linalg.eigh(stretch.T @ form @ stretch)
    form = (shrink @ turn * np.maximum(curvature, 0)) @ (shrink @ turn).T
    form[0, 0] += process.noise
    return process.features.as_quadratic(form)


def _probes(glasses: Floats, rng: np.random.Generator) -> Floats:
    """Training glasses, pushed out by up to `_FARTHEST_SD` but kept inside their range."""
    drawn = glasses[rng.integers(len(glasses), size=_PROBES)]
    push = rng.normal(size=drawn.shape) * rng.uniform(0, _FARTHEST_SD, (_PROBES, 1))
    probes: Floats = np.clip(drawn + push * glasses.std(0), glasses.min(0), glasses.max(0))
    if np.allclose(glasses.sum(axis=1), 1):
        probes /= probes.sum(axis=1, keepdims=True) + 1e-300
    return probes
