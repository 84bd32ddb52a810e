"""One step for each of many searches: the problem to second order, solved by DAQP.

The unknowns are the step in x, then the shortfall. The constraints are their bounds, then the
tangents of the margins.
"""

from dataclasses import dataclass

import daqp
import numpy as np

from vitrify.arrays import Flags, Floats
from vitrify.formulation.charge import ByFeed
from vitrify.formulation.margins import linear_margins, property_curvature, property_margins
from vitrify.formulation.problem import PENALTY, TIE_BREAK_WEIGHT, Problem

STIFFNESS = 100.0
BRAKE = 0.1  # the share of a downward curvature that is turned upwards, to bound the step
AT_LOWER_BOUND = np.intc(3)  # DAQP's warm start for a constraint


@dataclass(frozen=True, eq=False)
class Stepper(ByFeed):
    """The arrays of each search's quadratic programme, of which a step renews only a part."""

    rows: Floats
    upper: Floats
    linear_need: Floats
    """What rows · x must reach, for the linear limits."""
    hessian: Floats
    slope: Floats
    """Of the objective and the tie-break, at x = 0."""
    prices: Floats
    """Of the last step: positive where a constraint held from below."""

    @classmethod
    def at(cls, problem: Problem, x: Floats) -> "Stepper":
        (count, size), limits = x.shape, problem.slack.shape[1]
        rows, hessian = np.empty((count, limits, size + 1)), np.zeros((count, size + 1, size + 1))
        rows[:, :, size], hessian[:, size, size] = problem.give, 1
        hessian[:, :size, :size] = problem.tie_break_hessian
        slope = np.full((count, size + 1), PENALTY)
        slope[:, :size] = problem.tie_break_slope - problem.objective
        need = np.empty((count, limits - problem.site.first_linear))
        prices = np.zeros((count, size + 1 + limits))
        stepper = cls(rows, np.full(prices.shape, np.inf), need, hessian, slope, prices)
        stepper.renew_linear(problem, x)
        return stepper

    def expect(self, problem: Problem, x: Floats, prices: Floats) -> None:
        """Take these for the prices of the first limits, and unused chemicals to stay unused."""
        size, limits = x.shape[1], prices.shape[1]
        self.prices[:, :size], self.prices[:, size] = x < 1e-9, 1
        self.prices[:, size + 1 : size + 1 + limits] = prices * np.isfinite(
            problem.slack[:, :limits]
        )

    def renew_linear(self, problem: Problem, x: Floats) -> None:
        modelled, (value, jacobian) = problem.site.first_linear, linear_margins(problem, x)
        self.rows[:, modelled:, :-1] = jacobian
        self.linear_need[:] = np.matvec(jacobian, x) - value - problem.slack[:, modelled:]

    def step(self, problem: Problem, x: Floats, radius: Floats) -> tuple[Floats, Flags]:
        """Each search's step and shortfall, which is infinite where there is no step.

        Also where the problem curved downwards, as it does near a saddle.
        """
        size, modelled, rows, prices = x.shape[1], problem.site.first_linear, self.rows, self.prices
        properties, first = property_margins(problem, x), size + 1
        rows[:, :modelled, :size] = properties.jacobian
        lower = np.zeros(prices.shape)
        lower[:, :size] = -np.minimum(x, radius)
        lower[:, first : first + modelled] = -properties.value - problem.slack[:, :modelled]
        lower[:, first + modelled :] = self.linear_need - np.matvec(rows[:, modelled:, :size], x)
        np.minimum(problem.most - x, radius, out=self.upper[:, :size])
        curvature = property_curvature(problem, properties, prices[:, first : first + modelled])

        # The Lagrangian curves upwards only along the constraints that hold. Springs that resist a
        # move off them make the programme convex, and change nothing while they go on holding.
        held = prices > 0
        springs = held * (STIFFNESS * np.abs(curvature).max(axis=(1, 2)))[:, None]
        sprung = rows * (springs[:, first:] / (np.vecdot(rows, rows) + 1e-30))[:, :, None]
        hessian = sprung.mT @ rows
        hessian += self.hessian
        hessian[:, :size, :size] += curvature
        hessian.reshape(len(x), -1)[:, : -1 : size + 2] += springs[:, :size] * (x < 1e-9)
        slope = self.slope + np.vecmat(x, self.hessian[:, :size])
        slope -= np.vecmat(np.maximum(lower[:, first:], -1e3), sprung)  # a dropped limit is -inf

        steps, upper, senses = np.zeros(slope.shape), self.upper, held * AT_LOWER_BOUND
        concave = np.zeros(len(x), bool)
        for i, own in enumerate(hessian):
            programme = slope[i], rows[i], upper[i], lower[i]
            step, _, flag, info = daqp.solve(
                own, *programme, senses[i], primal_tol=1e-9, eps_prox=0
            )
            if flag < 0 and np.isfinite(own.sum()):  # not convex even along what holds
                concave[i] = True
                step, _, flag, info = daqp.solve(
                    _convex(own), *programme, senses[i], primal_tol=1e-9, eps_prox=0
                )
            if flag < 0:  # far past a limit: a plain step, in which the shortfall comes cheaply
                plain = np.diag([*[1.0] * size, 1e-7]), self.slope[i], *programme[1:]
                step, _, flag, info = daqp.solve(*plain, primal_tol=1e-7)
            if flag > 0:
                steps[i], prices[i] = step, info["lam"]
            else:
                steps[i, size], prices[i] = np.inf, 0
        np.negative(prices, out=prices)
        return steps, concave


def _convex(hessian: Floats) -> Floats:
    values, vectors = np.linalg.eigh(hessian)
    convex: Floats = (
        vectors * np.maximum(np.maximum(values, -BRAKE * values), TIE_BREAK_WEIGHT)
    ) @ vectors.T
    return convex
