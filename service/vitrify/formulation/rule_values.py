"""The value that each of a plant's rules takes for a glass."""

from typing import Literal

import numpy as np

from vitrify.arrays import Floats
from vitrify.formulation.site import Site
from vitrify.spec import Spec


class RuleResult(Spec):
    """A rule on the composition of a glass."""

    value: float
    """The rule's weighted sum of mass fractions, on its `basis`."""
    limits: tuple[float | None, float | None]
    """The minimum and the maximum; null where there is none."""
    basis: Literal["retained", "batched"]
    """`retained`: of the glass that is poured. `batched`: before melter losses."""


def describe_rules(site: Site, glasses: Floats | list[list[float]]) -> list[dict[str, object]]:
    """For each glass, as it is poured: a `RuleResult`'s fields for each rule."""
    columns, rules = site.columns, site.plant.rules
    values = np.empty((len(glasses), len(rules)))
    for own, rule in zip(values.T, rules.values(), strict=True):
        weights = columns.on_basis(columns.vector(rule.weights), rule.basis)
        own[:] = np.dot(glasses, weights)
        own /= np.dot(glasses, columns.on_basis(columns.mass, rule.basis))
    return [
        {
            name: {"value": value, "limits": (rule.minimum, rule.maximum), "basis": rule.basis}
            for (name, rule), value in zip(rules.items(), row, strict=True)
        }
        for row in values.tolist()
    ]
