"""Splitting rows so that no group, and no replicate of a glass, lies on both sides."""

import numpy as np

from vitrify.arrays import Integers
from vitrify.errors import InvalidInputError
from vitrify.surrogates.base import Sample


def inseparable_sets(sample: Sample) -> Integers:
    """A number for each row, from 0, shared by rows of one group or of one composition."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    _, group = np.unique(sample.groups, return_inverse=True)
    _, glass = np.unique(sample.glasses.round(9) + 0.0, axis=0, return_inverse=True)
    count = len(group)
    links = coo_array((np.ones(count), (group, count + glass)), shape=(2 * count, 2 * count))
    _, labels = connected_components(links, directed=False)
    return np.unique(labels[group], return_inverse=True)[1]


def feasible_folds(sample: Sample, wanted: int) -> int:
    """`wanted`, or one for each group if there are fewer, but at least two."""
    return max(min(wanted, int(inseparable_sets(sample).max()) + 1), 2)


def assign_folds(sample: Sample, folds: int, seed: int, *, stratified: bool = False) -> Integers:
    """The fold of each row. Folds are random, and as equal in size as the groups allow."""
    sets = inseparable_sets(sample)
    sizes = np.bincount(sets)
    if len(sizes) < folds:
        raise InvalidInputError(
            f"{folds} folds need at least {folds} distinct glasses or groups, not {len(sizes)}",
            "folds",
        )
    order = np.random.default_rng(seed).permutation(len(sizes))
    # Only sets above a tenth of a fold go first: sorting all would make every seed split alike.
    large = np.where(sizes * folds * 10 > len(sets), sizes, 0)
    passes = np.bincount(sets, sample.values > 0) / sizes * stratified
    order = order[np.lexsort((passes[order], -large[order]))]
    filled = np.zeros(folds, np.intp)
    fold_of_set = np.empty(len(sizes), np.intp)
    for index in order:
        fold_of_set[index] = emptiest = filled.argmin()
        filled[emptiest] += sizes[index]
    return fold_of_set[sets]
