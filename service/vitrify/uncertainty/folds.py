"""Splitting rows so that no study, cluster or replicate of a glass lies on both sides."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from vitrify.arrays import Integers
from vitrify.errors import InvalidInputError
from vitrify.surrogates.base import HeldOutBy, Sample
from vitrify.uncertainty.clusters import find_clusters

DEFAULT_FOLDS = 5
# What must be left to fit on, when a block or a fold is held out.
_LEAST_ROWS_LEFT, _LEAST_SHARE_LEFT, _LEAST_OF_AN_OUTCOME_LEFT = 12, 0.2, 2


def in_blocks(
    sample: Sample, folds: int = DEFAULT_FOLDS, seed: int = 0, *, classifies: bool = False
) -> Sample:
    """With the first choice of blocks that leaves every fold enough to fit on."""
    for blocks, kind in _choices(sample):
        chosen = replace(sample, blocks=blocks, held_out_by=kind)
        if leaves_enough(blocks) and (not classifies or _keeps_outcomes(chosen, folds, seed)):
            break
    return chosen


def _choices(sample: Sample) -> Iterator[tuple[Integers, HeldOutBy]]:
    """Those that it has; then groups, clusters and single glasses."""
    if sample.blocks is not None and sample.held_out_by:
        yield sample.blocks, sample.held_out_by
    glasses = _replicates(sample)
    sets = _joined(sample.groups, glasses)
    if sample.held_out_by != "glass":
        if sample.is_grouped:
            yield sets, "group"
            yield sample.groups, "group"  # a standard that every study measured links them all
        if (clusters := find_clusters(sample.glasses)) is not None:
            yield _joined(glasses if sample.is_grouped else sets, clusters), "cluster"
    yield sets, "group" if sets.max() < glasses.max() else "glass"
    yield _joined(np.arange(len(glasses)), glasses), "glass"


def leaves_enough(blocks: Integers) -> bool:
    """Whether a model can be fitted without the largest of these blocks."""
    rows = len(blocks)
    left = rows - np.unique(blocks, return_counts=True)[1].max(initial=0)
    return bool(left >= max(min(_LEAST_ROWS_LEFT, rows / 2), _LEAST_SHARE_LEFT * rows, 1))


def _keeps_outcomes(sample: Sample, folds: int, seed: int) -> bool:
    fold = assign_folds(sample, feasible_folds(sample, folds), seed, stratified=True)
    counts = np.array([np.bincount(fold, own) for own in (sample.values > 0, sample.values <= 0)])
    return bool((counts.sum(axis=1, keepdims=True) - counts).min() >= _LEAST_OF_AN_OUTCOME_LEFT)


def inseparable_sets(sample: Sample) -> Integers:
    """A number for each row, from 0: its block or, with none chosen, its group and replicates."""
    if sample.blocks is None:
        return _joined(sample.groups, _replicates(sample))
    return np.unique(sample.blocks, return_inverse=True)[1]


def _replicates(sample: Sample) -> Integers:
    return np.unique(sample.glasses.round(9) + 0.0, axis=0, return_inverse=True)[1]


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
