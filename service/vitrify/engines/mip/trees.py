"""Trees as rows of a programme, after Mišić (2020) and Mistry et al. (2021).

    Σ leaves = 1,   Σ leaves left of a split <= y,   Σ leaves right of it <= 1 - y

The binary y says whether an input lies at or under a threshold. OMLT writes the same rows, but its
versions cannot serve here. It reads thresholds and leaves from ONNX as float32, gives each ensemble
binaries of its own, keeps branches that no recipe can reach, and tests one point where the check
tests an interval. Its linear trees need the linear-tree package, which fails on today's
scikit-learn.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from vitrify.arrays import Floats
from vitrify.engines.mip.programme import Extent, Programme, Terms, terms
from vitrify.surrogates.trees import Trees


class Input(NamedTuple):
    """What a split tests, and its extent."""

    form: Floats
    low: float
    high: float


class Splits:
    """The binaries of every tree in a programme. Equal tests of equal inputs share one."""

    def __init__(self, programme: Programme, extent: Extent) -> None:
        self.programme, self.extent = programme, extent
        self._ladders: dict[bytes, tuple[Input, dict[float, int]]] = {}

    def binary(self, tested: Input, threshold: float) -> int:
        _, binaries = self._ladders.setdefault(tested.form.tobytes(), (tested, {}))
        if threshold not in binaries:
            binaries[threshold] = self.programme.variable(0, 1, whole=True)
        return binaries[threshold]

    def link(self) -> None:
        """Tie the binaries to their inputs, once every tree is written."""
        for (form, low, high), binaries in self._ladders.values():
            edges = sorted(binaries)
            columns, steps = [binaries[edge] for edge in edges], np.diff([low, *edges, high])
            for lower, upper in pairwise(columns):
                self.programme.require([(upper, 1), (lower, -1)])
            self.programme.require(
                [*terms(form), *zip(columns, steps[:-1], strict=True)], edges[-1]
            )
            self.programme.require(
                [*terms(form), *zip(columns, steps[1:], strict=True)], -np.inf, high
            )


class TreeSum(NamedTuple):
    value: Terms
    low: float
    high: float
    """The range of the constant leaves' sum."""


def write_trees(
    splits: Splits,
    trees: Trees,
    ends: Callable[[int], tuple[Input, Input]],
    near: Floats,
    sign: float,
    leaf_inputs: Floats,
) -> TreeSum:
    """The sum of one reachable leaf from each tree, as low as may be if `sign` is positive.

    `ends` gives an input's least and greatest value. Where both sides of a split can
    be reached, the side is taken that is worse for the inputs `near`. A linear leaf is evaluated at
    the forms `leaf_inputs`, whose last stands for 1.
    """
    programme = splits.programme
    children, features = trees.children.tolist(), trees.features.tolist()
    thresholds, is_leaf = trees.thresholds.tolist(), trees.is_leaf.tolist()
    at_near = (
        trees.values if trees.slopes is None else trees.values + trees.slopes @ near
    ).tolist()
    for node in reversed(np.flatnonzero(~trees.is_leaf).tolist()):
        at_near[node] = at_near[children[node][int(near[features[node]] > thresholds[node])]]

    def leaves(node: int) -> list[tuple[int, int]]:
        """Each reachable leaf under `node`, and its column."""
        if is_leaf[node]:
            return [(node, programme.variable(0, 1))]
        (left, right), threshold = children[node], thresholds[node]
        tested = ends(features[node])[int(sign * at_near[right] < sign * at_near[left])]
        if not tested.low <= threshold < tested.high:
            return leaves(right if threshold < tested.low else left)
        binary, below, above = splits.binary(tested, threshold), leaves(left), leaves(right)
        programme.require([(binary, 1), *((column, -1) for _, column in below)])
        programme.require([(binary, 1), *((column, 1) for _, column in above)], -np.inf, 1)
        return below + above

    value: Terms = []
    low = high = 0.0
    for root in trees.roots.tolist():
        programme.check_time()
        reached = leaves(root)
        programme.require([(column, 1) for _, column in reached], 1, 1)
        if trees.slopes is None:
            own = [float(trees.values[node]) for node, _ in reached]
            value += zip((column for _, column in reached), own, strict=True)
            low, high = low + min(own), high + max(own)
            continue
        for node, column in reached:
            form = np.append(trees.slopes[node], trees.values[node]) @ leaf_inputs
            value.append((programme.product([(column, 1)], form, splits.extent), 1))
    return TreeSum(value, low, high)
