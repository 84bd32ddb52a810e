"""Fitting a network's weights, with the start and the loss of scikit-learn's `MLPRegressor`.

That one takes longer to import than a small table takes to fit, and keeps to double precision.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from vitrify.arrays import Floats

# Above this many rows the products take most of the time, and single precision halves it.
_MANY_ROWS = 2000
# Each activation, and its slope from its value.
_ACTIVATIONS: dict[str, tuple[Callable[[Floats], Floats], ...]] = {
    "tanh": (np.tanh, lambda value: 1 - value**2),
    "logistic": (lambda inputs: (1 + np.tanh(inputs / 2)) / 2, lambda value: value * (1 - value)),
    "relu": (lambda inputs: np.maximum(inputs, 0), np.sign),
}


class NetworkLoss:
    """Half the mean of the squared errors and the decayed squared weights."""

    def __init__(
        self, inputs: Floats, values: Floats, hidden: Sequence[int], activation: str, decay: float
    ) -> None:
        self._precision: type = np.float32 if len(values) > _MANY_ROWS else np.float64
        self._inputs: Floats = inputs.T.astype(self._precision, order="C")
        self._values: Floats = values.astype(self._precision)
        self._shapes = [(a + 1, b) for a, b in pairwise([inputs.shape[1], *hidden, 1])]
        self._activation, self._decay = activation, decay

    def layers(self, parameters: Floats) -> list[Floats]:
        """For each layer, its weights above one row of biases."""
        parts = np.split(parameters, np.cumsum([a * b for a, b in self._shapes[:-1]]))
        return [part.reshape(shape) for part, shape in zip(parts, self._shapes, strict=True)]

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        activate, slope = _ACTIVATIONS[self._activation]
        layers, seen = self.layers(parameters.astype(self._precision)), [self._inputs]
        for layer in layers:
            output = layer[:-1].T @ seen[-1]
            output += layer[-1, :, None]
            seen.append(output if layer is layers[-1] else activate(output))
        pull = seen.pop() - self._values
        loss, gradient = np.square(pull).sum(dtype=float), list[Floats]()
        for layer, inputs in zip(reversed(layers), reversed(seen), strict=True):
            weights = layer[:-1]
            loss += self._decay * np.square(weights).sum(dtype=float)
            gradient[:0] = [inputs @ pull.T + self._decay * weights, pull.sum(1)]
            if layer is not layers[0]:
                pull = weights * pull if layer is layers[-1] else weights @ pull
                pull *= slope(inputs)
        rows = len(self._values)
        return float(loss) / 2 / rows, np.concatenate(gradient, axis=None, dtype=float) / rows

    def minimised(self, iterations: int, seed: int) -> list[Floats]:
        """The layers that L-BFGS reaches from Glorot's random start."""
        from scipy.optimize import minimize

        rng, gain = np.random.RandomState(seed), 2 if self._activation == "logistic" else 6
        start = [rng.uniform(-1, 1, a * b) * np.sqrt(gain / (a - 1 + b)) for a, b in self._shapes]
        found = minimize(
            self,
            np.concatenate(start),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": iterations, "gtol": 1e-4},
        )
        return self.layers(found.x)
