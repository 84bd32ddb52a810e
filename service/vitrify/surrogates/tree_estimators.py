"""scikit-learn's fitted trees, as arrays that predict the same."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vitrify.arrays import Floats, Integers
from vitrify.surrogates.piecewise import Piecewise
from vitrify.surrogates.trees import Trees

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator
    from sklearn.tree import DecisionTreeRegressor


class _Tree(NamedTuple):
    children: Integers
    """Negative at a leaf."""
    features: Integers
    thresholds: Floats
    values: Floats


def tree_model(estimator: "BaseEstimator") -> Piecewise | None:
    """A regression tree, a forest or boosted trees; None for anything else."""
    from sklearn import ensemble
    from sklearn.tree import DecisionTreeRegressor

    constant, weight = 0.0, 1.0
    match estimator:
        case DecisionTreeRegressor():
            trees = [_exact(estimator)]
        case ensemble.RandomForestRegressor() | ensemble.ExtraTreesRegressor():
            trees = [_exact(tree) for tree in estimator.estimators_]
            weight = 1 / len(trees)
        case ensemble.GradientBoostingRegressor():
            trees = [_exact(tree) for tree in estimator.estimators_[:, 0]]
            weight = estimator.learning_rate
            if estimator.init_ != "zero":
                constant = estimator.init_.predict(np.zeros((1, estimator.n_features_in_)))[0]
        case ensemble.HistGradientBoostingRegressor():
            constant, trees = estimator._baseline_prediction.item(), []
            for nodes in (stage[0].nodes for stage in estimator._predictors):
                children = np.column_stack([nodes["left"], nodes["right"]]).astype(np.intp)
                children[nodes["is_leaf"] > 0] = -1
                columns = (nodes[name] for name in ("feature_idx", "num_threshold", "value"))
                trees.append(_Tree(children, *columns))
        case _:
            return None
    return Piecewise.of(_joined(trees).times(weight), estimator.n_features_in_, constant)


def _exact(estimator: "DecisionTreeRegressor") -> _Tree:
    """These trees round their inputs to float32. Each threshold is moved to allow for that."""
    tree = estimator.tree_
    thresholds = np.minimum(tree.threshold, 1e30)  # infinite, to split off missing values
    below = thresholds.astype(np.float32)
    below = np.where(below > thresholds, np.nextafter(below, np.float32(-np.inf)), below)
    tie = (below.astype(float) + np.nextafter(below, np.float32(np.inf))) / 2
    thresholds = np.where(tie.astype(np.float32) == below, tie, np.nextafter(tie, -np.inf))
    children = np.column_stack([tree.children_left, tree.children_right])
    return _Tree(children, tree.feature, thresholds, tree.value[:, 0, 0])


def _joined(trees: Sequence[_Tree]) -> Trees:
    children, features, thresholds, values = map(np.concatenate, zip(*trees, strict=True))
    sizes = [len(tree.values) for tree in trees]
    roots, is_leaf = np.cumsum(sizes) - sizes, children[:, 0] < 0
    children += np.repeat(roots, sizes)[:, None]
    children[is_leaf] = np.flatnonzero(is_leaf)[:, None]
    return Trees(
        roots,
        children,
        np.where(is_leaf, 0, features).astype(np.intp),
        np.where(is_leaf, 0, np.minimum(thresholds, 1e30)),
        np.where(is_leaf, values, 0),
    )
