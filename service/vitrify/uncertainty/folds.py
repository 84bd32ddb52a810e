"""Splitting rows so that no study, cluster or replicate of a glass lies on both sides."""

from dataclasses import replace
from typing import Literal

import numpy as np

from vitrify.arrays import Integers
from vitrify.errors import InvalidInputError
from vitrify.surrogates.base import Sample
from vitrify.uncertainty.clusters import find_clusters

HeldOutBy = Literal["group", "cluster", "glass"]
# What must be left to fit on, when the largest block is held out.
_LEAST_ROWS_LEFT, _LEAST_SHARE_LEFT = 12, 0.2


def in_blocks(sample: Sample) -> Sample:
    """With its blocks chosen: the groups, or else clusters, or else single glasses."""
    if sample.blocks is not None:
        return sample
    rows, grouped = len(sample.values), replace(sample, blocks=sample.groups)
    has_few_groups = 2 * len(np.unique(sample.groups)) <= rows
    if not _can_be_held_out(grouped):
        grouped = replace(sample, blocks=np.arange(rows))
    elif has_few_groups:
        return grouped
    if (clusters := find_clusters(sample.glasses)) is None:
        return grouped
    clustered = replace(
        sample, blocks=_joined(inseparable_sets(grouped), clusters), is_clustered=True
    )
    return clustered if _can_be_held_out(clustered) else grouped


def held_out_by(sample: Sample) -> HeldOutBy:
    if sample.is_clustered:
        return "cluster"
    return "group" if len(np.unique(sample.held_out_together)) < len(sample.values) else "glass"


def _can_be_held_out(sample: Sample) -> bool:
    rows = len(sample.values)
    left = rows - np.bincount(inseparable_sets(sample)).max()
    return bool(left >= max(min(_LEAST_ROWS_LEFT, rows / 2), _LEAST_SHARE_LEFT * rows))


def inseparable_sets(sample: Sample) -> Integers:
    """A number for each row, from 0, shared by rows of one block or of one composition."""
    _, glass = np.unique(sample.glasses.round(9) + 0.0, axis=0, return_inverse=True)
    return _joined(sample.held_out_together, glass)


def _joined(first: Integers, second: Integers) -> Integers:
    """A number for each row, shared by rows that a chain of equal labels of either kind links."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    group, other = (np.unique(labels, return_inverse=True)[1] for labels in (first, second))
    count = len(group)
    links = coo_array((np.ones(count), (group, count + other)), shape=(2 * count, 2 * count))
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
