"""Noise that varies with composition.

    ln noise(g) = constant + Σ size · tanh(step)

A step runs along one oxide, or along the trend of the property itself, and is taken up only if the
errors clearly call for it. Steps level off, so that the noise stays finite far from the data.
"""

import numpy as np

from vitrify.arrays import Floats
from vitrify.surrogates.base import Sample
from vitrify.surrogates.network import Network
from vitrify.surrogates.scaling import input_scaling

_STEPS = (
    (0.0, 3.0),
    (-1.0, 1.0),
    (1.0, 1.0),
)  # each one's middle and width, in standard deviations
_MOST_STEPS = 6
_CONVINCING = 4.0  # of χ², beyond what the best of so many idle steps would show
_SIZE_SD = 3.0  # of the prior
_LARGEST_SQUARE = 9.0  # in variances, so that one mistyped value does not make a step


def noise_shape(sample: Sample, errors: Floats, known: Floats) -> Network | None:
    """The noise over its mean in `sample`, or None if it is the same everywhere.

    `errors` are held out. `known` is the part of each one's variance that is not noise.
    """
    weights, biases = _steps(sample)
    steps = np.tanh(sample.glasses @ weights + biases)
    squares = errors**2 + 1e-300
    chosen, sizes = list[int](), np.log([max(np.mean(squares - known), 0.1 * squares.mean())])
    while True:
        features = np.column_stack([np.ones(len(steps)), steps[:, chosen]])
        sizes, share, surprise = _fitted(features, sizes, squares, known)
        if len(chosen) == _MOST_STEPS or not steps.size:
            break
        basis = np.linalg.qr(share[:, None] * features).Q
        novel = share[:, None] * steps
        novel -= basis @ (basis.T @ novel)
        # The errors' own scatter is the yardstick, since real ones have heavy tails.
        scatter = np.maximum(surprise**2 @ novel**2, np.vecdot(novel.T, novel.T) * surprise.var())
        evidence = (surprise @ novel) ** 2 / (scatter + _SIZE_SD**-2)
        if evidence.max() < 2 * np.log(len(evidence)) + _CONVINCING:
            break
        chosen, sizes = [*chosen, int(evidence.argmax())], np.append(sizes, 0)
    if not chosen:
        return None
    level = -np.log(np.exp(steps[:, chosen] @ sizes[1:]).mean(keepdims=True))
    return Network((weights[:, chosen], sizes[1:, None]), (biases[chosen], level), "tanh", True)


def _steps(sample: Sample) -> tuple[Floats, Floats]:
    """The weights (components, steps) and biases of every step that may be chosen."""
    centre, factor = input_scaling(sample.glasses)
    centred = sample.glasses - centre
    trend = np.linalg.lstsq(centred * factor, sample.values - sample.values.mean(), 1e-3)[0]
    directions = np.column_stack([np.diag(factor), factor * trend])
    spread = (centred @ directions).std(0)
    directions = directions[:, spread > 0] / spread[spread > 0]
    return (
        np.hstack([directions / width for _, width in _STEPS]),
        np.concatenate([-(centre @ directions + middle) / width for middle, width in _STEPS]),
    )


def _fitted(
    features: Floats, sizes: Floats, squares: Floats, known: Floats
) -> tuple[Floats, Floats, Floats]:
    """The likeliest sizes (Fisher's scoring); each row's share of noise, and its excess square."""
    prior = np.append(1e-9, np.full(len(sizes) - 1, 2 / _SIZE_SD**2))
    for _ in range(40):
        noise = np.exp(features @ sizes)
        share = noise / (noise + known)
        surprise = np.minimum(squares / (noise + known), _LARGEST_SQUARE) - 1
        slopes = share[:, None] * features
        step = np.linalg.solve(
            slopes.T @ slopes + np.diag(prior), surprise @ slopes - prior * sizes
        )
        if (length := np.abs(step).max()) < 1e-3:
            break
        sizes = sizes + step / max(length, 1)
    return sizes, share, surprise
