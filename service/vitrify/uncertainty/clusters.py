"""Glasses that lie in clusters, as those of unnamed studies do."""

import numpy as np

from vitrify.arrays import Floats, Integers
from vitrify.surrogates.scaling import input_scaling

_FEWEST, _MOST_ROWS = 10, 1000
_PLAINLY = 0.06  # of silhouette, above that of unclustered glasses
_SCATTERS = 3


def find_clusters(glasses: Floats) -> Integers | None:
    """The cluster of each glass, or None unless they plainly lie in clusters.

    Ward's clusters must stand apart further than they do among normal glasses of the same
    covariance. Of the cuts that pass, the one with the fewest clusters is taken.
    """
    from scipy.spatial import KDTree

    centre, factor = input_scaling(glasses)
    rng, points = np.random.default_rng(0), (glasses - centre) * factor
    some = rng.permutation(np.unique(points.round(9), axis=0))[:_MOST_ROWS]
    counts = [count for step in range(12) if 2 * (count := int(_FEWEST * 1.5**step)) <= len(some)]
    if not counts:
        return None
    cuts, found = _cuts(some, counts)
    mixing = np.linalg.qr(some - some.mean(0)).R
    usual = [
        _cuts(rng.normal(size=(len(some), len(mixing))) @ mixing, counts)[1]
        for _ in range(_SCATTERS)
    ]
    # With few glasses, silhouettes differ by chance.
    plain = np.flatnonzero(found - np.mean(usual, axis=0) > _PLAINLY + 4 / len(some))
    return cuts[plain[0]][KDTree(some).query(points)[1]] if plain.size else None


def _cuts(points: Floats, counts: list[int]) -> tuple[list[Integers], Floats]:
    """The clusters for each count, and their mean silhouettes."""
    from scipy.cluster.hierarchy import fcluster, ward
    from scipy.spatial.distance import pdist, squareform
    from sklearn.metrics import silhouette_score

    distances = pdist(points)
    tree, square = ward(distances), squareform(distances)
    cuts = [fcluster(tree, count, "maxclust").astype(np.intp) for count in counts]
    return cuts, np.array([silhouette_score(square, cut, metric="precomputed") for cut in cuts])
