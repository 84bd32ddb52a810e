"""Networks of ReLU units."""

from dataclasses import dataclass

import numpy as np

from vitrify.arrays import Floats
from vitrify.surrogates.piecewise import Enclosure, Pieces


@dataclass(frozen=True, eq=False)
class Rectifiers(Pieces, kind="rectifiers"):
    """Hidden layers h ← max(0, h weights + biases), then one linear output."""

    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]

    def __post_init__(self) -> None:
        sizes = [(weights.shape[1],) for weights in self.weights]
        if len(sizes) < 2 or sizes[-1] != (1,) or sizes != [b.shape for b in self.biases]:
            raise ValueError("its layers do not form a network with one output")

    @property
    def width(self) -> int:
        return max(map(len, self.biases))

    def predict(self, inputs: Floats) -> Floats:
        output = inputs @ self.weights[0] + self.biases[0]
        for weights, biases in zip(self.weights[1:], self.biases[1:], strict=True):
            output = np.maximum(output, 0) @ weights + biases
        return output[:, 0]

    def enclose(self, centres: Floats, moves: Floats) -> Enclosure:
        """A unit that can switch is held between two parallel lines (Singh et al., 2018)."""
        centres, moves = centres @ self.weights[0] + self.biases[0], moves @ self.weights[0]
        doubt = np.zeros_like(centres)
        for weights, biases in zip(self.weights[1:], self.biases[1:], strict=True):
            reach = np.abs(moves).sum(axis=1) + doubt
            below, above = np.maximum(reach - centres, 0), np.maximum(reach + centres, 0)
            slope = above / np.maximum(above + below, 1e-300)
            half_gap = slope * below / 2
            centres = (slope * centres + half_gap) @ weights + biases
            moves = (moves * slope[:, None]) @ weights
            doubt = (slope * doubt + half_gap) @ np.abs(weights)
        return Enclosure((centres - doubt)[:, 0], (centres + doubt)[:, 0], moves[:, :, 0])

    def times(self, factor: float) -> "Rectifiers":
        return Rectifiers(
            (*self.weights[:-1], factor * self.weights[-1]),
            (*self.biases[:-1], factor * self.biases[-1]),
        )
