"""Neural networks: those with smooth activations, and the fitting of all."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, model_validator

from vitrify.arrays import Floats
from vitrify.spec import NonNegative
from vitrify.surrogates.algebra import Algebra
from vitrify.surrogates.base import Fit, Learner, Sample, Surrogate
from vitrify.surrogates.blockwise import Blockwise
from vitrify.surrogates.piecewise import Piecewise
from vitrify.surrogates.rectifiers import Rectifiers
from vitrify.surrogates.scaling import input_scaling, value_scaling

Activation = Literal["tanh", "logistic"]
AnyActivation = Literal["tanh", "logistic", "relu"]


@dataclass(frozen=True, eq=False)
class Network(Blockwise, kind="network"):
    """Hidden layers h ← activation(h weights + biases), then one linear output."""

    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]
    activation: Activation
    exponential: bool = False
    """Whether the value is the exponential of that output, as a variance is."""

    def unscaled(self, centre: Floats, factor: Floats, mean: float, spread: float) -> "Network":
        """As a function of g, for a network from (g − centre) · factor to (y − mean) / spread."""
        weights, biases = list(self.weights), list(self.biases)
        weights[0] = weights[0] * factor[:, None]
        biases[0] = biases[0] - centre @ weights[0]
        weights[-1], biases[-1] = weights[-1] * spread, biases[-1] * spread + mean
        return Network(tuple(weights), tuple(biases), self.activation, self.exponential)

    def numbers_per_glass(self, order: int) -> int:
        return max(map(len, self.biases)) * (len(self.weights[0]) if order > 1 else 1)

    def _activate(self, inputs: Floats) -> Floats:
        return np.tanh(inputs) if self.activation == "tanh" else (1 + np.tanh(inputs / 2)) / 2

    def _slope_and_bend(self, value: Floats) -> tuple[Floats, Floats]:
        """The activation's first and second derivatives, from its value."""
        if self.activation == "tanh":
            slope = 1 - value**2
            return slope, -2 * value * slope
        slope = value * (1 - value)
        return slope, slope * (1 - 2 * value)

    def derivatives(self, glasses: Floats, order: int) -> list[Floats]:
        output, layers = glasses @ self.weights[0] + self.biases[0], []
        for weights, biases in zip(self.weights[1:], self.biases[1:], strict=True):
            hidden = self._activate(output)
            if order > 0:
                layers.append((weights, *self._slope_and_bend(hidden)))
            output = hidden @ weights + biases
        value = np.exp(output[:, 0]) if self.exponential else output[:, 0]
        if order == 0:
            return [value]
        influence, curvatures = np.ones(output.shape), []
        for weights, slope, bend in reversed(layers):
            influence = influence @ weights.T
            curvatures.append(influence * bend)
            influence = influence * slope
        gradient = influence @ self.weights[0].T
        parts = [value, gradient * value[:, None] if self.exponential else gradient]
        if order == 1:
            return parts
        # All curvature comes from the activations: Σ over units of curvature · ∇input ∇input'.
        jacobian, hessian = self.weights[0], np.zeros((*glasses.shape, glasses.shape[1]))
        for (weights, slope, _), curvature in zip(layers, reversed(curvatures), strict=True):
            hessian += (jacobian * curvature[:, None]) @ jacobian.mT
            jacobian = (jacobian * slope[:, None]) @ weights
        if self.exponential:
            hessian = (hessian + gradient[:, :, None] * gradient[:, None]) * value[:, None, None]
        return [*parts, hessian]

    def write(self, algebra: Algebra, glass: Sequence[str]) -> str:
        activation = "tanh({})" if self.activation == "tanh" else "0.5+0.5*tanh(0.5*{})"
        names = list(glass)
        for depth, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True)):
            if depth:
                names = [algebra.unit(activation.format(algebra.unit(name))) for name in names]
            names = [algebra.linear(w, names, b) for w, b in zip(weights.T, biases, strict=True)]
        return algebra.define(f"exp({names[0]})") if self.exponential else names[0]


def dense_network(
    weights: Sequence[Floats], biases: Sequence[Floats], activation: AnyActivation
) -> Surrogate:
    """A network of any activation. One of ReLU units has no trend yet."""
    layers = tuple(w.astype(float) for w in weights), tuple(b.astype(float) for b in biases)
    if activation == "relu":
        return Piecewise.of(Rectifiers(*layers), len(weights[0]))
    return Network(*layers, activation)


class NeuralNetwork(Learner):
    """A multilayer perceptron, fitted by L-BFGS to scaled fractions and standardised values."""

    family: Literal["mlp"] = "mlp"
    """The family of surrogates."""
    layers: list[Annotated[int, Field(ge=1, le=256, strict=True)]] = Field(
        [24], min_length=1, max_length=4
    )
    """The number of units in each hidden layer. For `relu` the default is [12]."""
    activation: AnyActivation = "tanh"
    """`relu` is not smooth, and so needs engine `mip` or `evolutionary`."""
    weight_decay: Annotated[NonNegative, Field(le=1e3)] = 1.0
    """The weight of the squared coefficients, against the sum of squared errors. For `relu`
    the default is 10."""
    iterations: int = Field(300, ge=10, le=10_000, strict=True)
    """The most steps of the optimiser."""

    @model_validator(mode="before")
    @classmethod
    def _defaults_for_relu(cls, given: object) -> object:
        """Every unit is a binary variable to engine `mip`, and every needless bend a branch."""
        if isinstance(given, dict) and given.get("activation") == "relu":
            return {"layers": [12], "weight_decay": 10.0} | given
        return given

    @property
    def smooth(self) -> bool:
        return self.activation != "relu"

    def fit(self, sample: Sample, seed: int) -> Fit:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPRegressor

        centre, factor = input_scaling(sample.glasses)
        mean, spread = value_scaling(sample.values)
        fitted = MLPRegressor(
            hidden_layer_sizes=self.layers,
            activation=self.activation,
            solver="lbfgs",
            alpha=self.weight_decay,
            max_iter=self.iterations,
            random_state=seed,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fitted.fit((sample.glasses - centre) * factor, (sample.values - mean) / spread)
        network = dense_network(fitted.coefs_, fitted.intercepts_, self.activation)
        if isinstance(network, Piecewise):
            whole = network.behind(np.diag(factor), -centre * factor).rescaled(spread, mean)
            return Fit(whole.with_trend(sample.glasses))
        assert isinstance(network, Network)
        return Fit(network.unscaled(centre, factor, mean, spread))
