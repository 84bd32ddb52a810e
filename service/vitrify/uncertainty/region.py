"""Where a model was tested: an ellipsoid about its training glasses, and those glasses.

    unusualness(g) = |whitener (g - centre)|

It is the Mahalanobis distance, scaled to be 1 at the edge. The corners of a composition range lie
far from every training glass, and an optimiser seeks them out.
"""

from dataclasses import dataclass, replace

import numpy as np

from vitrify.arrays import Floats, Integers
from vitrify.surrogates.base import Sample
from vitrify.surrogates.quadratic import Quadratic
from vitrify.surrogates.stored import Stored

SHARE_INSIDE = 0.95
MOST_NUMBERS_KEPT = 2_000_000
_MOST_FITTED = 5000
_ALIKE_SD = 0.25  # the root mean square difference of two glasses that count as one
# Added to each oxide's spread, so that oxides which always moved together leave some room.
_LEEWAY_SHARE, _LEEWAY = 0.1, 5e-4


@dataclass(frozen=True, eq=False)
class Region(Stored, kind="region"):
    centre: Floats
    whitener: Floats
    glasses: Floats
    """The training glasses: all, or an even selection of a very large table."""
    values: Floats
    """What was measured on each, on the modelling scale."""
    sources: str
    """A line for each, which says where its row came from. It may be blank."""
    scores: Floats | None = None
    """Each one's held-out error, over the half width of its 90% interval."""
    bounds: Integers | None = None
    """As of a `Sample`. A bound that its held-out prediction met has a score of 0."""

    def __post_init__(self) -> None:
        count, size = self.sources.count("\n") + 1, len(self.centre)
        shapes = self.centre.shape, self.whitener.shape, self.glasses.shape, self.values.shape
        agree = all(own is None or own.shape == (count,) for own in (self.scores, self.bounds))
        if shapes != ((size,), (size, size), (count, size), (count,)) or not agree:
            raise ValueError("the arrays of its region do not agree in shape")

    @classmethod
    def around(cls, sample: Sample, scores: Floats | None = None) -> "Region":
        distinct = _distinct(sample.glasses[_at_most(sample, _MOST_FITTED)])
        centre = distinct.mean(0)
        covariance = (distinct - centre).T @ (distinct - centre) / len(distinct)
        covariance += np.diag(_LEEWAY_SHARE**2 * covariance.diagonal() + _LEEWAY**2)
        whitener = np.linalg.inv(np.linalg.cholesky(covariance))
        distances = np.linalg.norm((distinct - centre) @ whitener.T, axis=1)
        radius = max(float(np.quantile(distances, SHARE_INSIDE, method="higher")), 1)
        rows = _at_most(sample, MOST_NUMBERS_KEPT // len(centre))
        kept, scores = sample.take(rows), None if scores is None else scores[rows]
        sources = [""] * len(kept.values) if kept.sources is None else kept.sources.tolist()
        lines = "\n".join(sources)
        return cls(centre, whitener / radius, kept.glasses, kept.values, lines, scores, kept.bounds)

    def with_values_of(self, sample: Sample) -> "Region":
        """For the same rows as they were measured, where the model saw them shifted."""
        return replace(self, values=sample.values[_at_most(sample, len(self.values))])

    @property
    def squared_unusualness(self) -> Quadratic:
        return Quadratic.of_squares(0, self.whitener, -self.whitener @ self.centre)

    def distances(self, glass: Floats) -> Floats:
        """From `glass` to each training glass, in radii of the region."""
        distances: Floats = np.linalg.norm((self.glasses - glass) @ self.whitener.T, axis=1)
        return distances


def _at_most(sample: Sample, count: int) -> Integers:
    rows = len(sample.values)
    return np.linspace(0, rows - 1, min(rows, count)).round().astype(np.intp)


def _distinct(glasses: Floats) -> Floats:
    """One of each set of like glasses, so that a plant's routine melts do not shrink the region."""
    scaled = (glasses - glasses.mean(0)) / np.hypot(glasses.std(0), _LEEWAY)
    squares = np.vecdot(scaled, scaled)
    least, is_new, kept = _ALIKE_SD**2 * squares.mean(), np.ones(len(glasses), bool), []
    for row in np.argsort(-squares, kind="stable").tolist():
        if is_new[row]:
            kept.append(row)
            is_new &= squares + squares[row] - 2 * scaled @ scaled[row] > least
    return glasses[kept]
