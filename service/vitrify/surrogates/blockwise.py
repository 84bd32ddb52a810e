"""Surrogates whose working arrays would grow too large if all glasses were taken at once."""

from abc import abstractmethod

import numpy as np

from vitrify.arrays import Floats
from vitrify.surrogates.base import Expansion, Surrogate

# About what a processor's cache holds, in numbers.
_BLOCK_NUMBERS = 1 << 17
# Fewer glasses than this make a matrix product wait on memory.
_LEAST_BLOCK = 16


class Blockwise(Surrogate):
    """Evaluates a block of glasses at a time, and only the derivatives that were asked for."""

    @abstractmethod
    def derivatives(self, glasses: Floats, order: int) -> list[Floats]:
        """The value and the first `order` derivatives, for a block of glasses."""

    @abstractmethod
    def numbers_per_glass(self, order: int) -> int:
        """The size of the largest working array, for each glass."""

    def _evaluate(self, glasses: Floats, order: int) -> list[Floats]:
        step = max(_BLOCK_NUMBERS // max(self.numbers_per_glass(order), 1), _LEAST_BLOCK)
        count, size = glasses.shape
        if count <= step:
            return self.derivatives(glasses, order)
        whole = [np.empty((count, *[size] * rank)) for rank in range(order + 1)]
        for start in range(0, count, step):
            parts = self.derivatives(glasses[start : start + step], order)
            for target, part in zip(whole, parts, strict=True):
                target[start : start + step] = part
        return whole

    def predict(self, glasses: Floats) -> Floats:
        return self._evaluate(glasses, 0)[0]

    def slope(self, glasses: Floats) -> tuple[Floats, Floats]:
        value, gradient = self._evaluate(glasses, 1)
        return value, gradient

    def expand(self, glasses: Floats) -> Expansion:
        return Expansion(*self._evaluate(glasses, 2))
