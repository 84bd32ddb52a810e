"""Genes as recipes, judged a whole generation at a time by the independent check."""

from typing import NamedTuple

import numpy as np

from vitrify.arrays import Floats
from vitrify.engines.checked import spare
from vitrify.engines.task import Task
from vitrify.formulation.charge import CHEMICALS, WASTE
from vitrify.formulation.check import assess
from vitrify.formulation.site import LINEAR_GIVE

LOWEST_GENE = -0.2  # a gene under 0 is no dose, so that a search can land on exactly none
LEAST_WASTE = 0.01
PENALTIES = 0.005 * 2.0 ** np.arange(8)  # for a unit of shortfall
USUAL_PENALTY = 0.02
CLEARANCE = 1e-9  # the final check repeats these sums in another order


class Judged(NamedTuple):
    x: Floats
    merit: Floats
    shortfalls: Floats
    """(recipes, limits of the problem): how far each is missed, in units of its give."""

    def loss(self, penalty: float) -> Floats:
        """What the algorithms minimise."""
        loss: Floats = penalty * self.shortfalls.sum(axis=1) - self.merit
        return loss

    def least_penalty(self) -> float:
        """Just enough that a recipe inside every limit leads. More would stall a search at them."""
        passes = self.shortfalls.sum(axis=1) == 0
        enough = (own for own in PENALTIES.tolist() if passes[self.loss(own).argmin()])
        return float(next(enough, PENALTIES[-1] if passes.any() else USUAL_PENALTY))

    def ranking(self) -> list[int]:
        """Best first: recipes that meet every limit, then the others by how near they come."""
        order: list[int] = np.lexsort((-self.merit, self.shortfalls.sum(axis=1))).tolist()
        return order


class Fitness:
    """A gene is a chemical's share of the glass, over the most that the models' range allows."""

    def __init__(self, task: Task) -> None:
        self._task, problem = task, task.problem
        site = problem.site
        # Each linear limit caps a chemical, even if all the rest is the source that helps most.
        weights = site.linear_limits.weights
        by_source = weights @ problem.oxides[0].T
        harm, relief = -by_source[:, CHEMICALS], np.maximum(by_source.max(axis=1), 0)[:, None]
        caps = np.where(harm > 0, relief / np.maximum(relief + harm, 1e-300), 1)
        self._span = np.minimum(caps.min(axis=0, initial=1), problem.most[0])
        self._stocked = np.flatnonzero(np.isfinite(task.demands.stock_kg) & (problem.most[0] > 0))
        self._give = np.where(np.array(problem.give) > 0, problem.give, LINEAR_GIVE)

    def judge(self, genes: Floats) -> Judged:
        problem, demands = self._task.problem, self._task.demands
        doses_kg = self._doses_kg(genes)
        charge = self._task.charge.take(np.zeros(len(genes), np.intp))
        with np.errstate(all="ignore"):
            found = assess(problem.site, charge, doses_kg, demands.level)
        share_per_kg = problem.glass_per_kg / found.glass_mass_kg[:, None]
        left_kg = demands.stock_kg - doses_kg * (1 + problem.site.dosing_tolerance)
        least = demands.min_waste_loading if demands.least_cost else 0
        margins = np.column_stack(
            [
                spare(problem, demands, found) - CLEARANCE * (problem.site.cushions > 0),
                (left_kg * share_per_kg)[:, self._stocked],
                *([found.room_l / found.glass_mass_kg - CLEARANCE] if charge.room else []),
                np.minimum(found.waste_loading - least - CLEARANCE, found.amounts_kg[:, WASTE]),
            ]
        )
        shortfalls = np.nan_to_num(np.maximum(-margins, 0) / self._give, nan=1e6, posinf=1e6)
        x = doses_kg * share_per_kg
        return Judged(x, np.nan_to_num(problem.merit(x)), shortfalls)

    def _doses_kg(self, genes: Floats) -> Floats:
        """Masses that can be weighed out, and that make the discrete choices."""
        problem, discrete = self._task.problem, self._task.problem.discrete
        genes = np.maximum(genes, 0) * (self._span > 0)
        if discrete and discrete.max_chemicals is not None:
            rank = np.argsort(np.argsort(-genes * discrete.counted, kind="stable"))
            genes[(rank >= discrete.max_chemicals) & discrete.counted] = 0
        x = genes * self._span
        room = (1 - LEAST_WASTE) * problem.shares_origin[0, WASTE]
        x *= room / np.maximum(-x @ problem.shares_slope[0, :, WASTE], room)[:, None]
        return problem.doses_kg(x)
