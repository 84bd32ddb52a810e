"""A fitted process as two quadratics, where those say nearly the same and are far quicker to solve.

The process keeps every term. The quadratics' variance allows for what their mean cannot follow, and
errs on the wide side. Where that would widen the intervals by much, the process itself serves.
"""

import numpy as np

from vitrify.arrays import Floats
from vitrify.surrogates.base import Fit, Surrogate
from vitrify.surrogates.combinations import blend
from vitrify.surrogates.quadratic import Quadratic

_SHARE_AS_WIDE = 0.9  # of the probes
_MOST_CHANGE = 0.05  # in the width of an interval, on average
_PROBES = 600
_FARTHEST_SD = 1.2  # as far from the training glasses as optima lie


def as_quadratics(fit: Fit, glasses: Floats, seed: int) -> Fit:
    """`fit` itself, unless quadratics can stand in for it at and about the `glasses`."""
    assert fit.variance is not None and fit.noise is not None
    rng = np.random.default_rng(seed)
    seen, unseen = _Probes(glasses, rng), _Probes(glasses, rng).glasses
    error = blend([fit.variance, blend([fit.noise], -1)], 1)
    mean = seen.as_quadratic(seen.form_of(*fit.mean.slope(seen.glasses)))
    convex = seen.sum_of_squares(*error.slope(seen.glasses))

    exact, noise = error.predict(unseen), fit.noise.predict(unseen)
    needed = exact + (mean.predict(unseen) - fit.mean.predict(unseen)) ** 2
    shape = np.maximum(convex.predict(unseen), 1e-100)
    factor = float(np.quantile(needed / shape, _SHARE_AS_WIDE))
    widths = np.sqrt((factor * shape + noise) / (exact + noise))
    if not np.abs(widths - 1).mean() <= _MOST_CHANGE:
        return fit
    return Fit(mean, blend([blend([convex], factor), fit.noise], 1), noise=fit.noise)


def quadratic_above(first: Surrogate, second: Surrogate, glasses: Floats, seed: int) -> Surrogate:
    """A convex and positive quadratic that errs on the wide side of first · second at `glasses`."""
    probes = _Probes(glasses, np.random.default_rng(seed))
    (a, by_a), (b, by_b) = first.slope(probes.glasses), second.slope(probes.glasses)
    exact = first.predict(glasses) * second.predict(glasses)
    above_floor = probes.sum_of_squares(a * b - exact.min(), by_a * b[:, None] + by_b * a[:, None])
    shape = blend([above_floor], 1, exact.min())
    return blend([shape], float(np.quantile(exact / shape.predict(glasses), _SHARE_AS_WIDE)))


class _Probes:
    """Blends of two training glasses, pushed about but kept inside their range.

    A *form* M stands for (1, z)' M (1, z), in coordinates z in which the probes are spread evenly.
    """

    def __init__(self, glasses: Floats, rng: np.random.Generator) -> None:
        first, second = glasses[rng.integers(len(glasses), size=(2, _PROBES))]
        share = rng.beta(0.5, 0.5, (_PROBES, 1))
        push = rng.normal(size=first.shape) * rng.uniform(0, _FARTHEST_SD, (_PROBES, 1))
        blends = first + share * (second - first) + push * glasses.std(0)
        self.glasses = np.clip(blends, glasses.min(0), glasses.max(0))
        if np.allclose(glasses.sum(axis=1), 1):
            self.glasses /= self.glasses.sum(axis=1, keepdims=True) + 1e-300
        self._centre = self.glasses.mean(0)
        _, spread, axes = np.linalg.svd((self.glasses - self._centre) / _PROBES**0.5, False)
        real = spread > 1e-9
        self._to_z, self._from_z = axes[real].T / spread[real], axes[real].T * spread[real]

    def form_of(self, values: Floats, gradients: Floats) -> Floats:
        """Its curvature comes from how the gradients change, and the rest from the values."""
        z = (self.glasses - self._centre) @ self._to_z
        bend = z.T @ gradients @ self._from_z
        bend = (bend + bend.T) / (4 * _PROBES)
        features = np.column_stack([np.ones(len(z)), z, np.vecdot(z @ bend, z)])
        norms = np.linalg.norm(features, axis=0) + 1e-300
        fitted = np.linalg.lstsq(features / norms, values)[0] / norms
        edge = fitted[None, 1:-1] / 2
        return np.block([[fitted[:1, None], edge], [edge.T, fitted[-1] * bend]])

    def sum_of_squares(self, values: Floats, gradients: Floats) -> Quadratic:
        """The nearest quadratic, without what is negative in that."""
        sizes, axes = np.linalg.eigh(self.form_of(values, gradients))
        return self.as_quadratic((axes * np.maximum(sizes, 0)) @ axes.T)

    def as_quadratic(self, form: Floats) -> Quadratic:
        origin, slope = (
            np.append(1, -self._centre @ self._to_z),
            np.pad(self._to_z, [(0, 0), (1, 0)]),
        )
        hessian = slope @ form @ slope.T
        return Quadratic(
            float(origin @ form @ origin), 2 * slope @ form @ origin, hessian + hessian.T
        )
