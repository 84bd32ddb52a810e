"""Gaussian process regression."""

import math
from dataclasses import replace
from functools import partial
from typing import Literal

from pydantic import Field, field_validator

from vitrify.surrogates.alkali_features import fit_to_features
from vitrify.surrogates.base import Fit, Learner, Sample
from vitrify.surrogates.combinations import blend
from vitrify.surrogates.kernel_expression import parse_kernel
from vitrify.surrogates.nearest_quadratic import as_quadratics
from vitrify.surrogates.posterior import posterior
from vitrify.surrogates.regression_search import likeliest_process

# The posterior takes the likeliest hyperparameters for the true ones, and an optimiser finds where
# they are wrong. This factor on its variance was set on simulated worlds: see bench/honesty.py.
DOUBT = 1.5
# Expected, as shares of what a plane leaves unexplained. A cluster need not be a study at all.
_BIAS_OF_A_STUDY, _BIAS_OF_A_CLUSTER = 0.2, 0.02


class KernelLearner(Learner):
    """The settings that regression and classification by a Gaussian process share."""

    kernel: str = Field("auto", max_length=200)
    """`auto`, or a sum of products of `rbf`, `matern` (also `matern32`, `matern52`, `matern72`),
    `rational_quadratic`, `periodic` and `dot`, such as `rbf * dot + matern`."""
    length_scale_per_oxide: bool = True
    """Whether each oxide has its own length scale, or all share one."""
    inducing_points: int | None = Field(None, ge=5, le=2000, strict=True)
    """The size of a sparse process. Left out, it is exact up to 1,500 rows and 800 above."""

    @field_validator("kernel")
    @classmethod
    def _known_kernel(cls, kernel: str) -> str:
        if kernel != "auto":
            parse_kernel(kernel)
        return kernel


class GaussianProcess(KernelLearner):
    """Gaussian process regression, with hyperparameters that maximise the marginal likelihood."""

    family: Literal["gpr"] = "gpr"
    """The family of surrogates."""
    alkali_features: bool = False
    """Whether the kernel sees log-like fractions, the sums of alkalis and of alkaline earths, and
    the alkalis' shares. It helps with silicate glasses of very different compositions."""

    @property
    def takes_bounds(self) -> bool:
        return True

    def fit(self, sample: Sample, seed: int) -> Fit:
        fit = partial(self._fit, seed=seed)
        return fit_to_features(fit, sample) if self.alkali_features else fit(sample)

    def _fit(self, sample: Sample, seed: int) -> Fit:
        names = None if self.kernel == "auto" else parse_kernel(self.kernel)
        clusters = sample.clusters
        rows = sample if clusters is None else replace(sample, groups=clusters)
        bias = _BIAS_OF_A_STUDY if clusters is None else _BIAS_OF_A_CLUSTER
        kernel, noise = likeliest_process(names, rows, seed, self.length_scale_per_oxide, bias)
        fit = posterior(
            kernel, noise, rows, inducing_points=self.inducing_points, robust=True, doubt=DOUBT
        )
        if kernel.polynomial_degree() < math.inf:  # what it cannot follow has passed for noise
            return replace(fit, noise=None)
        if clusters is not None and fit.noise:  # what a cluster shares may be real, and no bias
            fit = replace(fit, noise=blend([fit.noise], 1, -noise.shared))
        return fit if names else as_quadratics(fit, sample.glasses, seed)
