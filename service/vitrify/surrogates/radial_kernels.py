"""Kernels of the squared distance s = Σ weights · (g − z)², with weights = 1 / length scale²."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from vitrify.arrays import Floats
from vitrify.surrogates.algebra import number
from vitrify.surrogates.kernels import Leaf

MATERN_SMOOTHNESSES = (1.5, 2.5, 3.5)
# Written out, a squared distance can round to just under zero, where a root has no derivative.
_ROOT_GUARD = "1e-10"


@dataclass(frozen=True, eq=False)
class Rbf(Leaf, kind="rbf_kernel"):
    """k = exp(−s / 2)"""

    def curve(self, argument: Floats) -> Iterator[Floats]:
        value = np.exp(argument * -0.5)
        yield value
        yield value * -0.5
        yield value * 0.25

    def curve_text(self, argument: str, define: Callable[[str], str]) -> str:
        return f"exp(-0.5*{argument})"


@dataclass(frozen=True, eq=False)
class Matern(Leaf, kind="matern_kernel"):
    """k = P(r) exp(−r) with r = sqrt(2 ν s).

    P is 1 + r for ν = 3/2, 1 + r + r²/3 for 5/2, and 1 + r + 2r²/5 + r³/15 for 7/2.
    """

    smoothness: float = 2.5

    def __post_init__(self) -> None:
        if self.smoothness not in MATERN_SMOOTHNESSES:
            raise ValueError(f"a Matern kernel's smoothness is one of {MATERN_SMOOTHNESSES}")

    def curve(self, argument: Floats) -> Iterator[Floats]:
        r = np.sqrt(argument * (2 * self.smoothness))
        decay = np.exp(-r)
        if self.smoothness == 1.5:
            yield (1 + r) * decay
            yield -1.5 * decay
            yield 2.25 * decay / np.maximum(r, 1e-7)  # it multiplies (g − z)², which vanishes too
        elif self.smoothness == 2.5:
            rough = (1 + r) * decay
            yield rough + argument * (5 / 3) * decay
            yield rough * (-5 / 6)
            yield decay * (25 / 12)
        else:
            yield (1 + r * (1 + r * (0.4 + r / 15))) * decay
            yield -0.7 * (1 + r * (1 + r / 3)) * decay
            yield (49 / 60) * (1 + r) * decay

    def curve_text(self, argument: str, define: Callable[[str], str]) -> str:
        r = define(f"sqrt({2 * self.smoothness}*{argument}+{_ROOT_GUARD})")
        rest = {1.5: "", 2.5: f"+{r}^2/3", 3.5: f"+0.4*{r}^2+{r}^3/15"}[self.smoothness]
        return f"(1+{r}{rest})*exp(-{r})"


@dataclass(frozen=True, eq=False)
class RationalQuadratic(Leaf, kind="rational_quadratic_kernel"):
    """k = (1 + s / (2 α))^−α"""

    alpha: float = 1.0

    def curve(self, argument: Floats) -> Iterator[Floats]:
        base = 1 + argument / (2 * self.alpha)
        value = base**-self.alpha
        yield value
        yield -0.5 * value / base
        yield (self.alpha + 1) / (4 * self.alpha) * value / base**2

    def curve_text(self, argument: str, define: Callable[[str], str]) -> str:
        return f"(1+{number(0.5 / self.alpha)}*{argument})^{number(-self.alpha)}"


@dataclass(frozen=True, eq=False)
class Periodic(Leaf, kind="periodic_kernel"):
    """The exponential sine squared: k = exp(−sin²(c √s) / (2 c²)) with c = π / period.

    The period counts length scales, so a long one gives the RBF.
    """

    period: float

    def curve(self, argument: Floats) -> Iterator[Floats]:
        c = math.pi / self.period
        angle = 2 * c * np.sqrt(argument)
        value = np.exp(np.sin(angle / 2) ** 2 / (-2 * c**2))
        yield value
        sinc = np.sinc(angle / math.pi)
        yield -0.5 * sinc * value
        series = angle**2 / 30 - 1 / 3
        bend = np.divide(np.cos(angle) - sinc, angle**2, out=series, where=angle > 1e-2)
        yield (sinc**2 / 4 - c**2 * bend) * value

    def curve_text(self, argument: str, define: Callable[[str], str]) -> str:
        c = math.pi / self.period
        return f"exp({number(-0.5 / c**2)}*(sin({number(c)}*sqrt({argument}+{_ROOT_GUARD})))^2)"
