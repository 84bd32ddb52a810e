"""Support vector regression."""

import warnings
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from vitrify.arrays import Floats
from vitrify.errors import InvalidInputError
from vitrify.spec import NonNegative, Number, Positive
from vitrify.surrogates.base import Fit, Learner, Sample
from vitrify.surrogates.inner_kernels import Dot, Sigmoid
from vitrify.surrogates.kernel_sum import kernel_sum
from vitrify.surrogates.kernels import Kernel
from vitrify.surrogates.radial_kernels import Rbf
from vitrify.surrogates.scaling import input_scaling, value_scaling, varying_count

if TYPE_CHECKING:
    from sklearn.svm import SVR, NuSVR

_MOST_ITERATIONS = 2_000_000
# Above this many rows, the solver spends half its time on errors far inside the tube.
_MANY_ROWS = 2000


class SupportVectors(Learner):
    """ε- or ν-support vector regression, on scaled fractions and standardised values."""

    family: Literal["svr"] = "svr"
    """The family of surrogates."""
    variant: Literal["epsilon", "nu"] = "epsilon"
    """Whether `epsilon` or `nu` sets the tube within which errors cost nothing."""
    kernel: Literal["rbf", "linear", "poly", "sigmoid"] = "rbf"
    """exp(−γ |x − z|²), x·z, (γ x·z + r)^degree or tanh(γ x·z + r)."""
    penalty: Annotated[Positive, Field(le=1e4)] = 10.0
    """C, the cost of an error outside the tube."""
    epsilon: Annotated[NonNegative, Field(le=10)] = 0.05
    """The tube's half width, in standard deviations of the values."""
    nu: Annotated[Positive, Field(le=1)] = 0.5
    """The least share of rows that become support vectors."""
    gamma: Annotated[Positive, Field(le=100)] | None = None
    """γ. Left out, 0.3 over the number of components that vary; 0.01 over it for `sigmoid`."""
    degree: int = Field(3, ge=1, le=6, strict=True)
    """Of the `poly` kernel."""
    offset: Annotated[Number, Field(ge=-100, le=100)] | None = None
    """r. Left out, 1 for `poly` and −0.5 for `sigmoid`."""

    def fit(self, sample: Sample, seed: int) -> Fit:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.svm import SVR, NuSVR

        centre, factor = input_scaling(sample.glasses)
        mean, spread = value_scaling(sample.values)
        sigmoid = self.kernel == "sigmoid"
        machine = SVR(epsilon=self.epsilon) if self.variant == "epsilon" else NuSVR(nu=self.nu)
        machine.set_params(
            kernel=self.kernel,
            C=self.penalty,
            gamma=self.gamma or (0.01 if sigmoid else 0.3) / varying_count(factor),
            degree=self.degree,
            coef0=(-0.5 if sigmoid else 1.0) if self.offset is None else self.offset,
            max_iter=_MOST_ITERATIONS,
        )
        if len(sample.values) > _MANY_ROWS and self.variant == "epsilon":
            machine.set_params(tol=min(max(self.epsilon / 5, 1e-3), 1e-2))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            try:
                machine.fit((sample.glasses - centre) * factor, (sample.values - mean) / spread)
            except ValueError as error:
                raise InvalidInputError(
                    "these settings overflow; lower `gamma`, `offset` or `degree`", "surrogate"
                ) from error
        kernel = support_kernel(machine, machine.gamma, centre, factor)
        weights, constant = spread * machine.dual_coef_[0], mean + spread * machine.intercept_[0]
        return Fit(kernel_sum(kernel, sample.glasses[machine.support_], weights, constant))


def support_kernel(machine: "SVR | NuSVR", gamma: float, centre: Floats, factor: Floats) -> Kernel:
    """The kernel of a machine that saw (g − centre) · factor, as a kernel of g."""
    weights = factor**2
    match machine.kernel:
        case "rbf":
            return Rbf(2 * gamma * weights)
        case "linear":
            return Dot(weights, centre)
        case "poly":
            return Dot(gamma * weights, centre, float(machine.coef0), int(machine.degree))
        case "sigmoid":
            return Sigmoid(gamma * weights, centre, float(machine.coef0))
    raise InvalidInputError("the kernel must be rbf, linear, poly or sigmoid", "estimator")
