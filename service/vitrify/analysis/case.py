"""One feed in its setting, and the same feed with its analytes drifted."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from vitrify.arrays import Floats
from vitrify.chemistry.analysis import Analysis
from vitrify.engines import smooth
from vitrify.engines.branching.doses import as_chosen
from vitrify.engines.branching.search import choose
from vitrify.engines.solution import Solution
from vitrify.engines.sqp import engine as sqp
from vitrify.engines.whole_steps import without_rounding
from vitrify.formulation.charge import WASTE, Charge
from vitrify.formulation.demands import Demands
from vitrify.formulation.problem import Problem
from vitrify.formulation.request import FeedRequest
from vitrify.formulation.site import Site
from vitrify.formulation.vessel import Vessel

BRANCHES_FOR_A_SIGN = 100


@dataclass(frozen=True, eq=False)
class Case:
    site: Site
    analysis: Analysis
    charge: Charge
    demands: Demands

    @classmethod
    def of(cls, site: Site, request: FeedRequest) -> "Case":
        vessel = Vessel.of(site, request)
        analysis = vessel.read(request.feed)
        # The questions are about the loading that can be reached, whatever the request's aim was.
        demands = Demands.of(site, request)._replace(least_cost=False)
        return cls(site, analysis, vessel.charge([request.feed], [analysis]), demands)

    @cached_property
    def problem(self) -> Problem:
        """A small batch is made in whole steps of the scales, which cost less than an allowance."""
        return without_rounding(self.site, self.charge, self.demands)

    @cached_property
    def solution(self) -> Solution:
        return smooth.solve(self.problem)

    @cached_property
    def relaxed(self) -> Solution:
        """With no discrete choices."""
        return self.solution if self.problem.discrete is None else sqp.solve(self.problem)

    @property
    def analytes(self) -> tuple[str, ...]:
        """Those that stay in the glass, then the traces."""
        return (*self.analysis.analytes, *self.site.plant.traces)

    @cached_property
    def contributions(self) -> Floats:
        """(analytes, columns): each analyte's part of what a kg of waste leaves in the glass."""
        columns, analysis = self.site.columns, self.analysis
        identity, traces = np.eye(columns.size), columns.mass == 0
        oxides = identity[analysis.analyte_components] * analysis.analyte_shares[:, None]
        return np.vstack(
            [oxides * columns.retention, identity[traces] * self.charge.sources[0, WASTE]]
        )

    @cached_property
    def analyte_rsd(self) -> Floats:
        traces = self.site.columns.mass == 0
        amounts, sd = self.charge.sources[0, WASTE, traces], self.charge.analysis_sd[0, traces]
        return np.append(self.analysis.analyte_rsd, sd / np.where(amounts > 0, amounts, 1))

    def drifted(self, factors: Floats) -> Charge:
        """A feed for each row of `factors`, which multiply the analytes' concentrations."""
        charge = self.charge.take(np.zeros(len(factors), np.intp))
        charge.sources[:, WASTE] = factors @ self.contributions
        sd = np.sqrt((factors * self.analyte_rsd) ** 2 @ self.contributions**2)
        return replace(charge, analysis_sd=sd)

    def as_transferred(self, feed_oxide_kg: float) -> "Case":
        """The same case, with the amount of waste fixed whatever then happens to its analytes."""
        size_per_kg = np.zeros_like(self.charge.size_per_kg)
        size_per_kg[:, WASTE] = 1
        charge = replace(self.charge, size_per_kg=size_per_kg, size=np.array([feed_oxide_kg]))
        return replace(self, charge=charge)


def best_loadings(problem: Problem) -> Floats:
    """The highest loading of each feed, or less than zero where no recipe exists."""
    return _loadings(problem, smooth.solve(problem))


def nearby_loadings(case: Case, problem: Problem) -> Floats:
    """The same for slight changes of the case's own problem, with its discrete choices held."""
    known = case.solution.take(np.zeros(len(problem), np.intp))
    held = as_chosen(problem, case.problem.doses_kg(case.solution.x).repeat(len(problem), axis=0))
    # The limits that hold the choices stand before the last, so it goes without its price.
    moved = sqp.follow(held, replace(known, prices=known.prices[:, :-1]))
    # So short a move ends a search after one step, on slopes that are only nearly exact.
    return _loadings(held, sqp.follow(held, moved))


def loading_margins(problem: Problem, wanted: Floats, deadline: float = np.inf) -> Floats:
    """Negative where no recipe reaches the `wanted` loading.

    Discrete choices decide only the sign, which takes far less search than their best would.
    """
    relaxed = sqp.solve(problem, enough=wanted)
    margins = _loadings(problem, relaxed) - wanted
    if problem.discrete is not None:
        found = choose(problem, relaxed, deadline, enough=wanted, most_branches=BRANCHES_FOR_A_SIGN)
        margins[(margins >= 0) & ~found.is_feasible] = -1e-6
    return margins


def _loadings(problem: Problem, found: Solution) -> Floats:
    return np.where(found.is_feasible, problem.loading(found.x), -np.minimum(found.shortfall, 1e6))
