"""Gaussian process regression."""

from typing import Literal

from pydantic import Field, field_validator

from vitrify.surrogates.automatic.choice import fit_if_smooth_enough
from vitrify.surrogates.automatic.local import PLAIN_KERNEL, fit_locally
from vitrify.surrogates.base import Fit, Learner, Sample
from vitrify.surrogates.evidence import best_for_regression
from vitrify.surrogates.kernel_expression import Terms, parse_kernel
from vitrify.surrogates.posterior import posterior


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

    def terms(self) -> Terms:
        return parse_kernel(PLAIN_KERNEL if self.kernel == "auto" else self.kernel)


class GaussianProcess(KernelLearner):
    """Gaussian process regression, with hyperparameters that maximise the marginal likelihood."""

    family: Literal["gpr"] = "gpr"
    """The family of surrogates."""

    def fit(self, sample: Sample, seed: int) -> Fit:
        per_oxide, points = self.length_scale_per_oxide, self.inducing_points
        if self.kernel == "auto":
            smooth = None if points else fit_if_smooth_enough(sample, seed)
            return smooth or fit_locally(sample, seed, per_oxide, points)
        found = best_for_regression(self.terms(), sample, seed, per_oxide)
        return posterior(found.kernel, found.noise, sample, inducing_points=points)
