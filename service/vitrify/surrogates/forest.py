"""Growing a random forest on binned fractions.

scikit-learn's forest sorts the rows afresh at every node, which takes several times as long.
"""

import numpy as np

from vitrify.arrays import Floats, Integers
from vitrify.surrogates.trees import Trees

_BINS = 128
_MOST_ROWS_A_TREE = 20_000


def grow_forest(
    glasses: Floats, values: Floats, count: int, depth: int, least_rows: int, seed: int
) -> Trees:
    """Each tree sees rows drawn with replacement, and each split half of the components."""
    rng, size = np.random.default_rng(seed), len(values)
    edges = [_edges(column) for column in glasses.T]
    bins = np.array([*map(np.searchsorted, edges, glasses.T)], np.uint8)
    varying = np.flatnonzero([len(own) for own in edges])
    roots, nodes = [], list[tuple[int, int, int, float, float]]()
    for _ in range(count):
        draws = np.bincount(rng.integers(size, size=min(size, _MOST_ROWS_A_TREE)), minlength=size)
        roots.append(root := len(nodes))
        queue = [(np.flatnonzero(draws), 0)]
        for own, (rows, level) in enumerate(queue, root):
            weights, split = draws[rows].astype(float), None
            mean = float(weights @ values[rows] / weights.sum())
            tried = rng.permutation(varying)[: max(len(varying) // 2, 1)]
            if level < depth and len(rows) >= 2 * least_rows and len(tried):
                own_bins = bins[tried].take(rows, axis=1)
                split = _best_split(own_bins, values[rows] - mean, weights, least_rows)
            if split is None:
                nodes.append((own, own, 0, 0, mean / count))
                continue
            (place, edge), first = split, root + len(queue)
            nodes.append((first, first + 1, tried[place], edges[tried[place]][edge], 0))
            below = own_bins[place] <= edge
            queue += [(rows[below], level + 1), (rows[~below], level + 1)]
    table = np.array(nodes, float)
    children, features = table[:, :2].astype(np.intp), table[:, 2].astype(np.intp)
    return Trees(np.array(roots), children, features, table[:, 3].copy(), table[:, 4].copy())


def _edges(fractions: Floats) -> Floats:
    """Thresholds midway between neighbours, with about as many rows in each bin."""
    ordered = np.sort(fractions)
    ends = np.searchsorted(ordered, ordered[:: -(-len(ordered) // (_BINS - 1))], "right")
    ends = np.unique(ends[ends < len(ordered)])
    return (ordered[ends - 1] + ordered[ends]) / 2


def _best_split(
    bins: Integers, errors: Floats, weights: Floats, least_rows: int
) -> tuple[int, int] | None:
    """The row of `bins` and the edge that lower the squared `errors` most. Their mean is zero."""
    cells = (bins + _BINS * np.arange(len(bins))[:, None]).ravel()

    def below(amounts: Floats | None) -> Floats:
        each = None if amounts is None else np.tile(amounts, len(bins))
        return np.bincount(cells, each, len(bins) * _BINS).reshape(-1, _BINS).cumsum(1, float)

    rows, weight, total = below(None), below(weights), below(weights * errors)
    allowed = (least_rows <= rows) & (rows <= len(errors) - least_rows)
    gains = allowed * total**2 / np.maximum(weight * (weights.sum() - weight), 1)
    return divmod(int(gains.argmax()), _BINS) if gains.max() > 1e-20 else None
