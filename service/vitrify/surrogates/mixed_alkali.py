"""Inputs for the mixed-alkali effect: two alkalis together seldom act as the mean of each alone.

From amounts a they are each share, s = a / sqrt(1 + (Σ a)²), and the mixing, Σ s_i s_j over i ≠ j.
The 1 keeps them smooth where there is hardly any alkali.
"""

from collections.abc import Sequence

import numpy as np

from vitrify.arrays import Floats
from vitrify.surrogates.algebra import Algebra

# These give the inputs about the spread of the warped fractions that they stand beside.
_SHARE_SCALE, _MIXING_SCALE = 2.0, 3.0


class Shares:
    """Of k alkalis in n glasses. Derivatives are by the amounts."""

    def __init__(self, amounts: Floats) -> None:
        self._divisor = np.hypot(1, amounts.sum(1, keepdims=True))
        self._shares = amounts / self._divisor
        self._total = self._shares.sum(1, keepdims=True)
        self._rest = self._total - self._shares

    def inputs(self) -> Floats:
        """(n, k + 1)"""
        mixing = np.vecdot(self._shares, self._rest)
        return np.column_stack([_SHARE_SCALE * self._shares, _MIXING_SCALE * mixing])

    def _share_slopes(self) -> Floats:
        dilution = (self._shares * self._total)[:, None]
        slopes: Floats = (np.eye(self._shares.shape[1]) - dilution) / self._divisor[:, None]
        return slopes

    def jacobian(self) -> Floats:
        """(n, k, k + 1)"""
        slopes = self._share_slopes()
        mixing = 2 * slopes @ self._rest[:, :, None]
        return np.concatenate([_SHARE_SCALE * slopes, _MIXING_SCALE * mixing], axis=2)

    def hessian(self, weights: Floats) -> Floats:
        """(n, k, k): of weights · inputs."""
        by_mixing = 2 * _MIXING_SCALE * weights[:, -1:]
        by_share = (_SHARE_SCALE * weights[:, :-1] + by_mixing * self._rest) / self._divisor**2
        common = np.vecdot(by_share, self._shares)[:, None] * (3 * self._total**2 - 1)
        half = common / 2 - self._total * by_share
        slopes = self._share_slopes()
        pairs = slopes @ (1 - np.eye(slopes.shape[1])) @ slopes.mT
        hessian: Floats = half[:, None] + half[:, :, None] + by_mixing[:, None] * pairs
        return hessian


def write_shares(algebra: Algebra, amounts: Sequence[str]) -> list[str]:
    """`Shares.inputs`, by name."""
    total = algebra.total(amounts)
    square = algebra.define(f"1+{total}^2")
    pairs = algebra.total(f"{amount}*({total}-{amount})" for amount in amounts)
    shares = [algebra.define(f"{_SHARE_SCALE}*{amount}/sqrt({square})") for amount in amounts]
    return [*shares, algebra.define(f"{_MIXING_SCALE}*{pairs}/{square}")]
