"""Boosted trees, random forests and linear model trees.

Glass properties are nearly linear in the fractions, and a staircase fits a slope badly. So by
default the trees are fitted to what a linear fit leaves over.
"""

from abc import abstractmethod
from typing import Annotated, Literal

from pydantic import Field

from vitrify.arrays import Floats
from vitrify.spec import Positive
from vitrify.surrogates.base import Fit, Learner, Sample
from vitrify.surrogates.linear_tree import grow_linear_tree
from vitrify.surrogates.piecewise import Piecewise, linear_fit, on_plane
from vitrify.surrogates.quadratic import Quadratic
from vitrify.surrogates.scaling import input_scaling, value_scaling, varying_count
from vitrify.surrogates.tree_estimators import tree_model

Count = Annotated[int, Field(ge=1, le=1000, strict=True)]
Depth = Annotated[int, Field(ge=1, le=10, strict=True)]
LeafRows = Annotated[int, Field(ge=2, le=100_000, strict=True)]

_MOST_ROWS_A_TREE = 20_000


class TreeLearner(Learner):
    linear_base: bool = True
    """Fit the trees to the residuals of a linear fit, and not to the values themselves."""

    @property
    def smooth(self) -> bool:
        return False

    @abstractmethod
    def grow(self, glasses: Floats, values: Floats, seed: int) -> Piecewise | None:
        """Trees for standardised values."""

    def fit(self, sample: Sample, seed: int) -> Fit:
        glasses = sample.glasses
        plane = Quadratic.flat(0, glasses.shape[1])
        if self.linear_base:
            plane = linear_fit(glasses, sample.values)
        residuals = sample.values - plane.predict(glasses)
        mean, spread = value_scaling(residuals)
        trees = self.grow(glasses, (residuals - mean) / spread, seed)
        assert trees is not None
        return on_plane(plane, trees.rescaled(spread, mean), sample)


class BoostedTrees(TreeLearner):
    """Gradient-boosted trees, which split between bins of each fraction."""

    family: Literal["gbt"] = "gbt"
    """The family of surrogates."""
    trees: Count = 100
    """How many trees."""
    depth: Depth = 2
    """The most splits from a root to a leaf."""
    learning_rate: Annotated[Positive, Field(le=1)] = 0.05
    """The share of the remaining error that each tree takes on."""
    least_leaf_rows: LeafRows = 10
    """The fewest rows in a leaf."""
    bins: int = Field(16, ge=2, le=255, strict=True)
    """For each component. Engine `mip` needs a binary variable for each edge that is used."""

    @property
    def fits_in_threads(self) -> bool:
        return False  # it sets the process's thread limit and warning filters, and holds the GIL

    def grow(self, glasses: Floats, values: Floats, seed: int) -> Piecewise | None:
        from sklearn.ensemble import HistGradientBoostingRegressor
        from threadpoolctl import threadpool_limits

        boosted = HistGradientBoostingRegressor(
            max_iter=self.trees,
            max_depth=self.depth,
            max_leaf_nodes=None,
            learning_rate=self.learning_rate,
            min_samples_leaf=self.least_leaf_rows,
            max_bins=self.bins,
            early_stopping=False,
            random_state=seed,
        )
        with threadpool_limits(1, "openmp"):  # on a busy machine its threads wait on each other
            return tree_model(boosted.fit(glasses, values))


class RandomForest(TreeLearner):
    """The mean of trees that each see a random draw of the rows."""

    family: Literal["forest"] = "forest"
    """The family of surrogates."""
    trees: Count = 30
    """How many trees."""
    depth: Depth = 3
    """The most splits from a root to a leaf."""
    least_leaf_rows: LeafRows = 10
    """The fewest rows in a leaf."""

    def grow(self, glasses: Floats, values: Floats, seed: int) -> Piecewise | None:
        from sklearn.ensemble import RandomForestRegressor

        forest = RandomForestRegressor(
            self.trees,
            max_depth=self.depth,
            min_samples_leaf=self.least_leaf_rows,
            max_features=0.5,
            max_samples=min(len(values), _MOST_ROWS_A_TREE),
            random_state=seed,
        )
        return tree_model(forest.fit(glasses, values))


class LinearTree(TreeLearner):
    """One tree with a ridge regression in each leaf."""

    family: Literal["linear_tree"] = "linear_tree"
    """The family of surrogates."""
    depth: Depth = 2
    """The most splits from the root to a leaf."""
    least_leaf_rows: LeafRows | None = None
    """The fewest rows in a leaf. Left out, four for each component that varies."""

    def grow(self, glasses: Floats, values: Floats, seed: int) -> Piecewise | None:
        size = glasses.shape[1]
        least_rows = self.least_leaf_rows or 4 * varying_count(input_scaling(glasses)[1])
        return Piecewise.of(grow_linear_tree(glasses, values, self.depth, least_rows), size)
