"""One feed's candidates, judged by the independent check."""

from typing import NamedTuple

import numpy as np

from vitrify.arrays import Flags, Floats
from vitrify.formulation.charge import CHEMICALS, WASTE, Charge
from vitrify.formulation.check import assess
from vitrify.formulation.problem import PENALTY, Problem

_SOLVER_TOLERANCE = 1e-7


class Candidate(NamedTuple):
    x: Floats
    margins: Floats
    """Of the site's limits, with the problem's slack but no cushion."""
    broken: Flags
    """Of all the problem's limits."""
    shortfall: float
    """Infinite if a discrete choice, a stock or the least loading is not met."""
    score: float

    def beats(self, other: "Candidate") -> bool:
        return (not self.shortfall, self.score) > (not other.shortfall, other.score)


class Judge:
    def __init__(self, problem: Problem) -> None:
        self.problem, self._charge = problem, _charge_of(problem)

    def __call__(self, x: Floats) -> Candidate:
        problem, site = self.problem, self.problem.site
        doses_kg, count = problem.doses_kg(x[None]), len(site.cushions)
        with np.errstate(all="ignore"):
            margins = assess(site, self._charge, doses_kg, problem.level).margins[0]
        margins = (
            np.nan_to_num(margins, nan=-1e6, posinf=1e6) + problem.slack[0, :count] + site.cushions
        )
        amounts = problem.amount_origin[0] + problem.amount_slope[0] @ x + problem.slack[0, count:]
        misses = -np.append(margins, amounts + _SOLVER_TOLERANCE)
        broken = misses > 0
        with np.errstate(divide="ignore"):
            shortfall = float(np.max(misses[broken] / np.array(problem.give)[broken], initial=0))
        if problem.discrete and problem.discrete.broken(doses_kg).any():
            shortfall = np.inf
        score = problem.merit(x[None])[0] - PENALTY * shortfall
        return Candidate(x, margins, broken, shortfall, score)


def _charge_of(problem: Problem) -> Charge:
    """A charge that poses this problem, with the waste and the heel counted in kg of glass."""
    glass_per_kg = np.pad(problem.glass_per_kg, [(0, 0), (1, 1)], constant_values=1)
    inventory_kg = problem.shares_origin / problem.per_kg_origin[:, None] / glass_per_kg
    inventory_kg[:, WASTE] = 0
    size_per_kg = np.zeros_like(inventory_kg)
    size_per_kg[:, WASTE] = 1
    size_per_kg[:, CHEMICALS] = problem.waste_displaced * problem.glass_per_kg
    waste_kg = problem.shares_origin[:, WASTE] / problem.per_kg_origin
    return Charge(
        sources=problem.oxides * glass_per_kg[:, :, None],
        inventory_kg=inventory_kg,
        size_per_kg=size_per_kg,
        size=waste_kg + np.vecdot(size_per_kg, inventory_kg),
        waste_share=problem.waste_share,
        analysis_sd=np.sqrt(problem.analysis_variance),
        source_rsd=np.sqrt(problem.source_variance),
        heel_errors=problem.heel_errors,
        bounded_errors=problem.bounded_errors,
    )
