"""A sum of regression trees, as plain arrays."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from vitrify.arrays import Flags, Floats, Integers
from vitrify.surrogates.piecewise import Enclosure, Pieces

MOST_DEPTH = 200


@dataclass(frozen=True, eq=False)
class Trees(Pieces, kind="trees"):
    """Σ over trees of values[leaf] + slopes[leaf] · inputs

    A row goes to a node's first child if inputs[features[node]] <= thresholds[node].
    """

    roots: Integers
    children: Integers
    """(nodes, 2): each after its parent. A leaf names itself twice."""
    features: Integers
    thresholds: Floats
    values: Floats
    slopes: Floats | None = None
    """(nodes, inputs), for linear model trees."""

    def __post_init__(self) -> None:
        count = len(self.values)
        own = np.arange(count)
        if not (
            self.children.shape == (count, 2)
            and self.features.shape == self.thresholds.shape == self.values.shape
            and (self.slopes is None or len(self.slopes) == count)
            and len(self.roots)
            and self.features.min() >= 0
            and (self.children[~self.is_leaf] > own[~self.is_leaf, None]).all()
            and np.array_equal(np.sort(np.append(self.children[~self.is_leaf], self.roots)), own)
        ):
            raise ValueError("its nodes do not form trees")
        if self.depth > MOST_DEPTH:
            raise ValueError(f"a tree is at most {MOST_DEPTH} splits deep")

    @cached_property
    def is_leaf(self) -> Flags:
        own: Flags = (self.children == np.arange(len(self.children))[:, None]).all(axis=1)
        return own

    @cached_property
    def depth(self) -> int:
        nodes, depth = self.roots, 0
        while (nodes := self.children[nodes[~self.is_leaf[nodes]]].ravel()).size:
            if (depth := depth + 1) > MOST_DEPTH:
                break
        return depth

    @property
    def width(self) -> int:
        return len(self.roots) * (4 if self.slopes is None else self.slopes.shape[1])

    def leaves(self, inputs: Floats) -> Integers:
        """(rows, trees)"""
        starts = np.arange(len(inputs))[:, None] * inputs.shape[1]
        if self.features.max() >= inputs.shape[1]:
            raise IndexError("a split is on an input that does not exist")
        above = inputs.take(self.features[self.roots], axis=1) > self.thresholds[self.roots]
        nodes: Integers = self.children.take(2 * self.roots + above)
        for _ in range(self.depth - 1):
            above = inputs.take(starts + self.features.take(nodes)) > self.thresholds.take(nodes)
            nodes = self.children.take(2 * nodes + above)
        return nodes

    def predict(self, inputs: Floats) -> Floats:
        leaves = self.leaves(inputs)
        value: Floats = self.values.take(leaves).sum(axis=1)
        if self.slopes is not None:
            value += np.vecdot(self.slopes.take(leaves, axis=0), inputs[:, None]).sum(axis=1)
        return value

    def enclose(self, centres: Floats, moves: Floats) -> Enclosure:
        """Each tree takes its lowest and highest leaf among those that the inputs can reach."""
        count, size = len(self.roots), centres.shape[1]
        reach = np.abs(moves).sum(axis=1)
        lowest, highest = centres - reach, centres + reach
        walks = np.arange(len(centres) * count)
        nodes = np.tile(self.roots, len(centres))
        for _ in range(self.depth):
            at, thresholds = walks // count * size + self.features[nodes], self.thresholds[nodes]
            above = lowest.take(at) > thresholds
            forks = ~above & (highest.take(at) > thresholds) & ~self.is_leaf[nodes]
            walks = np.append(walks, walks[forks])
            nodes = np.append(self.children.take(2 * nodes + above), self.children[nodes[forks], 1])
        value, doubt = self.values[nodes], np.zeros(len(nodes))
        tilt = np.zeros(moves.shape[:2])
        if self.slopes is not None:
            rows, own = walks // count, self.slopes[self.leaves(centres)]
            value += np.vecdot(self.slopes[nodes], centres[rows])
            turn = self.slopes[nodes] - own.reshape(-1, size)[walks]
            doubt = np.abs(np.matvec(moves[rows], turn)).sum(axis=1)
            tilt = np.matvec(moves, own.sum(axis=1))
        low, high = np.full((2, len(centres) * count), [[np.inf], [-np.inf]])
        np.minimum.at(low, walks, value - doubt)
        np.maximum.at(high, walks, value + doubt)
        return Enclosure(low.reshape(-1, count).sum(1), high.reshape(-1, count).sum(1), tilt)

    def times(self, factor: float) -> "Trees":
        slopes = None if self.slopes is None else factor * self.slopes
        return replace(self, values=factor * self.values, slopes=slopes)
