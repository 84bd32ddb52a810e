"""Writing a model out as algebra, in the syntax of Gekko's solver."""

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

# A line of a Gekko model holds 15,000 characters, and short lines parse sooner.
TERMS_PER_LINE = 24

Space = Literal["reduced", "full"]
"""Whether a network's units are substituted, or are variables with an equation each."""


class TooLargeToWriteError(Exception):
    """The solver would take minutes to read and differentiate the model."""


class Algebra:
    """A list of named intermediate values. Names are generated, so no user text reaches a model."""

    def __init__(self, space: Space = "reduced", variables: int = 0) -> None:
        """In full space, the units follow the `variables` that are named x0, x1 and so on."""
        self.lines: list[str] = []
        self.equations: list[str] = []
        self._space, self._variables = space, variables
        self._linear_forms: dict[tuple[object, ...], str] = {}

    def unit(self, expression: str) -> str:
        """Name what enters or leaves a unit of a network."""
        if self._space == "reduced":
            return expression if expression.isalnum() else self.define(expression)
        name = f"x{self._variables + len(self.equations)}"
        self.equations.append(f"{name}={expression}")
        return name

    def define(self, expression: str) -> str:
        """Name an expression in `+ - * / ^`, `exp`, `log`, `sqrt`, `sin`, `cos` and `tanh`."""
        name = f"i{len(self.lines)}"
        self.lines.append(f"{name}={expression}")
        return name

    def total(self, terms: Iterable[str]) -> str:
        """Name the sum of any number of terms."""
        pending = list(terms) or ["0"]
        while len(pending) > TERMS_PER_LINE:
            starts = range(0, len(pending), TERMS_PER_LINE)
            pending = [self.total(pending[start : start + TERMS_PER_LINE]) for start in starts]
        return self.define("+".join(pending).replace("+-", "-"))

    def linear(self, weights: Iterable[float], names: Sequence[str], constant: float = 0.0) -> str:
        """Name `constant + weights · names`. Models that need the same form share it."""
        weights = np.fromiter(weights, float)
        key = (weights.tobytes(), constant, *names)
        if key not in self._linear_forms:
            pairs = zip(weights.tolist(), names, strict=True)
            terms = [f"{weight!r}*{name}" for weight, name in pairs if weight]
            self._linear_forms[key] = self.total(
                [*terms, f"{constant:.17g}"] if constant else terms
            )
        return self._linear_forms[key]


def number(value: float) -> str:
    """A constant that is safe next to any operator."""
    return f"({value:.17g})"
