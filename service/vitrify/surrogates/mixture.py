"""Partial quadratic mixture models: Scheffé's linear terms, and some products of fractions."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from vitrify.arrays import Floats, Integers
from vitrify.errors import InvalidInputError
from vitrify.spec import Name, Number, Positive, Spec
from vitrify.surrogates.base import Fit, Learner, Sample
from vitrify.surrogates.leverage import design_whitener, leverage_variance, mixture_terms
from vitrify.surrogates.quadratic import Quadratic
from vitrify.surrogates.scaling import mean_square

MOST_PRODUCTS = 300
_OTHERS = "Others"
_LEAST_SUPPORT = 10  # rows in which a product is not zero
_MOST_SEARCH_NUMBERS = 5_000_000
_SHORTLIST = 100

Coefficient = Annotated[Number, Field(ge=-1e12, le=1e12)]


class Published(Spec):
    """A model as a report states it, for mass fractions and on the modelling scale."""

    linear: dict[Name, Coefficient] = Field(min_length=1, max_length=200)
    """By component. One that is not named takes the coefficient of `Others`."""
    products: list[tuple[Name, Name, Coefficient]] = Field([], max_length=MOST_PRODUCTS)
    """Two components, the same twice for a square, and the coefficient of their product."""
    intercept: Coefficient = 0.0
    """A constant term, which a mixture model usually lacks."""
    standard_error: Annotated[Positive, Field(ge=1e-12, le=1e12)]
    """Of a fresh measurement about the prediction."""

    def components(self) -> tuple[str, ...]:
        """Every component that the model names."""
        in_products = (name for *pair, _ in self.products for name in pair)
        return tuple(dict.fromkeys([*self.linear, *map(str, in_products)]))

    def quadratic(self, components: Sequence[str]) -> Quadratic:
        """The model as a function of `components`."""
        field = "surrogate.published"
        _indices(self.components(), components, field)
        unnamed = [name for name in components if name not in self.linear]
        if unnamed and _OTHERS not in self.linear:
            raise InvalidInputError(
                f"there is no coefficient for {', '.join(unnamed)}, and none for {_OTHERS}",
                f"{field}.linear",
            )
        linear = [self.linear[name if name in self.linear else _OTHERS] for name in components]
        pairs = _pairs([(a, b) for a, b, _ in self.products], components, field)
        coefficients = np.array([*linear, *(value for _, _, value in self.products)], float)
        return _quadratic(self.intercept, coefficients, pairs)


class PartialQuadraticMixture(Learner):
    """f(g) = Σ b_i g_i + Σ b_ij g_i g_j over some pairs, by least squares."""

    family: Literal["pqm"] = "pqm"
    """The family of surrogates."""
    products: Annotated[list[tuple[Name, Name]], Field(max_length=MOST_PRODUCTS)] | None = None
    """Pairs of components; empty for a linear model. Left out, they are chosen from the data."""
    most_products: int = Field(20, ge=0, le=100, strict=True)
    """How many may be chosen from the data."""
    published: Published | None = None
    """Coefficients to use as they are. Rows then only judge the model and size its interval."""

    @model_validator(mode="after")
    def _one_source_of_products(self) -> Self:
        if self.published and self.products is not None:
            raise ValueError("give `products` to fit or `published` coefficients, not both")
        return self

    @property
    def takes_bounds(self) -> bool:
        return self.published is not None

    def fit(self, sample: Sample, seed: int) -> Fit:
        if self.published:
            return Fit(self.published.quadratic(sample.components))
        if self.products is None:
            pairs = _select_products(sample, self.most_products, seed)
        else:
            pairs = _pairs(self.products, sample.components, "surrogate.products")
        design = mixture_terms(sample.glasses, pairs)
        whitener = design_whitener(design)
        rows, parameters = len(design), len(whitener)
        if rows <= parameters + 1:
            raise InvalidInputError(
                f"{rows} rows, once some are held out, are too few for a mixture model of "
                f"{design.shape[1]} terms; add rows, or use the `gpr` family",
                "data",
            )
        coefficients = sample.values @ (design @ whitener.T) @ whitener
        unseen = 0.0 if sample.doubts is None else float(sample.doubts.mean())
        scatter = mean_square(sample.values - design @ coefficients) + unseen
        noise = scatter * rows / (rows - parameters)
        variance = leverage_variance(noise, np.sqrt(noise) * whitener, pairs)
        return Fit(_quadratic(0.0, coefficients, pairs), variance, parameters)


def _indices(names: Sequence[str], components: Sequence[str], field: str) -> Integers:
    for name in names:
        if name not in components:
            raise InvalidInputError(f"{name} is not among {', '.join(components)}", field)
    return np.array([components.index(name) for name in names], np.intp)


def _pairs(names: Sequence[tuple[str, str]], components: Sequence[str], field: str) -> Integers:
    return _indices([name for pair in names for name in pair], components, field).reshape(-1, 2)


def _quadratic(constant: float, coefficients: Floats, pairs: Integers) -> Quadratic:
    size = len(coefficients) - len(pairs)
    half = np.zeros((size, size))
    np.add.at(half, (pairs[:, 0], pairs[:, 1]), coefficients[size:])
    return Quadratic(float(constant), coefficients[:size], half + half.T)


def _select_products(sample: Sample, most: int, seed: int) -> Integers:
    """Add the product that lowers the leave-one-out error most, while it gains more than ln n.

    Only the products that would lower the squared error most are tried.
    """
    present = (sample.glasses != 0).astype(float)
    pairs = np.argwhere(np.triu(present.T @ present >= _LEAST_SUPPORT))
    if not len(pairs):
        return pairs
    rows = np.random.default_rng(seed).permutation(len(present))
    rows = rows[: max(_MOST_SEARCH_NUMBERS // len(pairs), 500)]
    glasses, values = sample.glasses[rows], sample.values[rows]
    basis = glasses @ design_whitener(glasses).T
    residuals, leverage = values - basis @ (values @ basis), np.vecdot(basis, basis)
    left, right = pairs.T
    squares = (np.square(glasses).T @ np.square(glasses))[left, right]
    negligible = 1e-6 * np.sqrt(squares)

    def along(direction: Floats) -> Floats:
        """Each product's inner product with `direction`, without a table of the products."""
        inner: Floats = ((glasses.T * direction) @ glasses)[left, right]
        return inner

    def leave_one_out(residuals: Floats, leverage: Floats) -> Floats:
        errors: Floats = np.square(residuals / np.maximum(1 - leverage, 1e-3)).sum(0)
        return errors

    chosen: list[int] = []
    unexplained = squares - sum(along(column) ** 2 for column in basis.T)
    for _ in range(min(most, (len(rows) - basis.shape[1]) // 5)):
        gains = along(residuals) ** 2 / np.where(unexplained > negligible**2, unexplained, np.inf)
        tried = np.sort(np.argsort(-gains, kind="stable")[:_SHORTLIST])
        candidates = glasses[:, left[tried]] * glasses[:, right[tried]]
        candidates -= basis @ (basis.T @ candidates)
        norms = np.linalg.norm(candidates, axis=0)
        directions = candidates / np.where(norms > negligible[tried], norms, np.inf)
        after = residuals[:, None] - directions * (residuals @ directions)
        errors = leave_one_out(after, leverage[:, None] + directions**2)
        errors[np.square(directions).max(0) > 0.5] = np.inf  # it would rest on a single row
        best = int(errors.argmin())
        needed = leave_one_out(residuals, leverage) * len(rows) ** (-1 / len(rows))
        if errors[best] >= needed or needed < 1e-20 * (values @ values):
            break
        chosen.append(int(tried[best]))
        direction = directions[:, best]
        residuals, leverage = after[:, best], leverage + direction**2
        basis = np.column_stack([basis, direction])
        unexplained -= along(direction) ** 2
    return pairs[chosen]
