"""Fitted scikit-learn estimators as surrogates of the inputs that they saw."""

from typing import TYPE_CHECKING

import numpy as np

from vitrify.errors import InvalidInputError
from vitrify.surrogates.base import Fit
from vitrify.surrogates.basis import own_block
from vitrify.surrogates.gaussian_variance import GaussianVariance
from vitrify.surrogates.inner_kernels import Dot
from vitrify.surrogates.kernel_sum import kernel_sum
from vitrify.surrogates.kernels import Constant, Kernel, Product
from vitrify.surrogates.network import dense_network
from vitrify.surrogates.posterior import invert_lower
from vitrify.surrogates.radial_kernels import Matern, Periodic, RationalQuadratic, Rbf
from vitrify.surrogates.support_vectors import support_kernel
from vitrify.surrogates.tree_estimators import tree_model

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import Kernel as ForeignKernel


def nonlinear_fit(estimator: "BaseEstimator") -> Fit | None:
    """A Gaussian process, support vector machine, network or trees; None for anything else."""
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.neural_network import MLPClassifier, MLPRegressor
    from sklearn.svm import SVR, NuSVR

    if isinstance(estimator, GaussianProcessRegressor):
        return _gaussian_process(estimator)
    if isinstance(estimator, SVR | NuSVR):
        size = estimator.n_features_in_
        kernel = support_kernel(estimator, estimator._gamma, np.zeros(size), np.ones(size))
        points, weights = estimator.support_vectors_, estimator.dual_coef_[0]
        return Fit(kernel_sum(kernel, points, weights, estimator.intercept_[0]))
    if isinstance(estimator, MLPRegressor | MLPClassifier) and estimator.activation != "identity":
        return Fit(dense_network(estimator.coefs_, estimator.intercepts_, estimator.activation))
    trees = tree_model(estimator)
    return None if trees is None else Fit(trees)


def _gaussian_process(process: "GaussianProcessRegressor") -> Fit:
    points = np.asarray(process.X_train_, float)
    mean, spread = np.ravel(process._y_train_mean)[0], np.ravel(process._y_train_std)[0]
    kernel = _kernel(process.kernel_, points.shape[1])
    prediction = kernel_sum(kernel, points, spread * process.alpha_.ravel(), mean)
    prior = own_block(kernel, points).value[:, 0]
    noise = np.mean(process.kernel_.diag(points) - prior + process.alpha)
    if noise < 1e-9 * prior.mean():  # it interpolates, and so claims to know its own rows exactly
        return Fit(prediction)
    whitener = invert_lower(process.L_) / spread
    return Fit(
        prediction, GaussianVariance.of(kernel * spread**2, points, whitener, noise * spread**2)
    )


def _kernel(foreign: "ForeignKernel", size: int) -> Kernel:
    """The same covariance between distinct measurements: white noise counts as zero."""
    from sklearn.gaussian_process import kernels

    weights = np.ones(size) / np.asarray(getattr(foreign, "length_scale", 1.0), float) ** 2
    match foreign:
        case kernels.Sum():
            return _kernel(foreign.k1, size) + _kernel(foreign.k2, size)
        case kernels.Product():
            return _kernel(foreign.k1, size) * _kernel(foreign.k2, size)
        case kernels.Exponentiation() if foreign.exponent in range(1, 7):
            return Product((_kernel(foreign.kernel, size),) * int(foreign.exponent))
        case kernels.ConstantKernel():
            return Constant(float(foreign.constant_value))
        case kernels.WhiteKernel():
            return Constant(0.0)
        case kernels.Matern() if foreign.nu != np.inf:  # a Matern is also an RBF, by class
            return Matern(weights, float(foreign.nu))
        case kernels.RBF():
            return Rbf(weights)
        case kernels.RationalQuadratic():
            return RationalQuadratic(weights, float(foreign.alpha))
        case kernels.ExpSineSquared():
            period = 2 * np.pi / float(foreign.length_scale)
            return Periodic(np.full(size, (period / foreign.periodicity) ** 2), period)
        case kernels.DotProduct():
            return Dot(weights, np.zeros(size), float(foreign.sigma_0) ** 2)
    raise InvalidInputError(f"the kernel {foreign} is not supported", "estimator")
