"""Growing a tree with a linear model in each leaf.

scikit-learn's trees split where the mean changes, and so miss a change of slope. This one splits
where a linear fit on each side lowers the squared error most.
"""

import numpy as np

from vitrify.arrays import Floats
from vitrify.surrogates.piecewise import linear_fit
from vitrify.surrogates.scaling import input_scaling
from vitrify.surrogates.trees import Trees

_BINS = 16
_MOST_ROWS = 2000  # to choose a split by; the leaves are fitted to every row
_RIDGE = 1e-3


def grow_linear_tree(glasses: Floats, values: Floats, depth: int, least_rows: int) -> Trees:
    nodes = [(np.arange(len(values)), 0)]
    children, splits, planes = [], [], []
    for own, (rows, level) in enumerate(nodes):
        split = _best_split(glasses[rows], values[rows], least_rows) if level < depth else None
        splits.append(split or (0, 0.0))
        if split:
            below = glasses[rows, split[0]] <= split[1]
            children.append([len(nodes), len(nodes) + 1])
            planes.append(np.zeros(glasses.shape[1] + 1))
            nodes += [(rows[below], level + 1), (rows[~below], level + 1)]
        else:
            plane = linear_fit(glasses[rows], values[rows])
            children.append([own, own])
            planes.append(np.append(plane.linear, plane.constant))
    features, thresholds = map(np.array, zip(*splits, strict=True))
    whole = np.array(planes)
    return Trees(
        np.zeros(1, np.intp), np.array(children), features, thresholds, whole[:, -1], whole[:, :-1]
    )


def _best_split(glasses: Floats, values: Floats, least_rows: int) -> tuple[int, float] | None:
    """A component and a threshold, if any split gains more than its coefficients cost (AIC)."""
    step = len(values) // _MOST_ROWS + 1
    glasses, values, least_rows = glasses[::step], values[::step], max(least_rows // step, 2)
    centre, factor = input_scaling(glasses)
    varying = np.flatnonzero(factor)
    table = np.column_stack(
        [np.ones(len(values)), ((glasses - centre) * factor)[:, varying], values]
    )
    whole = table.T @ table
    best, least = None, _squared_error(whole) * np.exp(-2 * (len(varying) + 2) / len(values))
    for component in varying.tolist():
        order = np.argsort(glasses[:, component], kind="stable")
        fractions = glasses[order, component]
        ends = np.unique(np.searchsorted(fractions, fractions[:: -(-len(order) // _BINS)], "right"))
        ends = ends[(least_rows <= ends) & (ends <= len(order) - least_rows)]
        if not len(ends):
            continue
        sides, start = np.empty((2, len(ends), *whole.shape)), 0
        for index, end in enumerate(ends):
            block, start = table[order[start:end]], end
            sides[0, index] = block.T @ block + (sides[0, index - 1] if index else 0)
        np.subtract(whole, sides[0], out=sides[1])
        errors = _squared_error(sides).sum(0)
        if errors.min() < least:
            end = ends[errors.argmin()]
            best, least = (component, float(fractions[end - 1 : end + 1].mean())), errors.min()
    return best


def _squared_error(products: Floats) -> Floats:
    """Of each linear fit, from the sums of products of its terms and, last, its values."""
    factor = np.linalg.cholesky(products + _RIDGE * np.eye(products.shape[-1]))
    errors: Floats = factor[..., -1, -1] ** 2 - _RIDGE
    return errors
