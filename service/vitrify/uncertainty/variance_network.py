"""A network that predicts the error: the loss of equation 15 of Gunnell et al. (2022)."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from vitrify.arrays import Floats
from vitrify.spec import Positive
from vitrify.surrogates.network import Network
from vitrify.surrogates.scaling import input_scaling, mean_square
from vitrify.uncertainty.fits import Fits
from vitrify.uncertainty.method import IntervalMethod
from vitrify.uncertainty.multipliers import NormalMultiplier
from vitrify.uncertainty.predictor import Predictor


class VarianceNetwork(IntervalMethod):
    """mean ± z · σ(g), where a network for σ minimises Σ 2 ln σ + ((y − μ) / σ)².

    μ is the cross-validated prediction. Trained together with μ, σ would learn the errors that a
    model makes on its own rows, which are too small.
    """

    method: Literal["variance_network"] = "variance_network"
    """The interval method."""
    units: int = Field(8, ge=1, le=64, strict=True)
    """In the one hidden layer, of tanh units."""
    weight_decay: Annotated[Positive, Field(ge=0.01, le=1e4)] = 15.0
    """The weight of the squared coefficients in the loss."""

    def build(self, fits: Fits) -> Predictor:
        from scipy.optimize import minimize

        centre, factor = input_scaling(fits.sample.glasses)
        inputs = (fits.sample.glasses - centre) * factor
        typical = mean_square(fits.held_out.error)
        count = (len(centre) + 2) * self.units + 1
        parameters = minimize(
            self.loss,
            np.random.default_rng(fits.seed).normal(0, 0.1, count),
            args=(inputs, np.maximum(fits.held_out.error**2 / typical, 1e-6)),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": 300},
        ).x
        variance = self._network(parameters).unscaled(centre, factor, float(np.log(typical)), 1)
        return Predictor(fits.whole.mean, variance, NormalMultiplier())

    def _network(self, parameters: Floats) -> Network:
        rows = parameters[:-1].reshape(-1, self.units)
        return Network((rows[:-2], rows[-1][:, None]), (rows[-2], parameters[-1:]), "tanh", True)

    def loss(self, parameters: Floats, inputs: Floats, squares: Floats) -> tuple[float, Floats]:
        """The loss and its gradient, for squared errors `squares`. The output is 2 ln σ."""
        network = self._network(parameters)
        outer = network.weights[1][:, 0]
        hidden = np.tanh(inputs @ network.weights[0] + network.biases[0])
        log_variance = hidden @ outer + network.biases[1]
        ratios = squares * np.exp(np.minimum(-log_variance, 50))
        by_output = 1 - ratios
        by_unit = np.outer(by_output, outer) * (1 - hidden**2)
        parts = [inputs.T @ by_unit, by_unit.sum(0), by_output @ hidden, by_output.sum()]
        decayed = np.append(parameters[:-1], 0)
        value = (log_variance + ratios).sum() + self.weight_decay * (decayed @ decayed)
        return float(value), np.concatenate(parts, axis=None) + 2 * self.weight_decay * decayed
