"""One step for each of many searches: the problem to second order, solved by DAQP.

The unknowns are the step in x, then the shortfall. The constraints are their bounds, then the
tangents of the margins.
"""

import daqp
import numpy as np

from vitrify.arrays import Flags, Floats
from vitrify.formulation.margins import PropertyMargins, Tangent, property_curvature
from vitrify.formulation.problem import PENALTY, TIE_BREAK_WEIGHT, Problem

STIFFNESS = 100.0
AT_LOWER_BOUND = 3  # DAQP's warm start for a constraint


def take_steps(
    problem: Problem,
    x: Floats,
    properties: PropertyMargins,
    linear: Tangent,
    prices: Floats,
    radius: Floats,
) -> tuple[Floats, Floats, Flags]:
    """The steps, the new prices of all constraints, and which programmes were solved.

    `prices` are the last step's: positive where a constraint held from below.
    """
    count, size = x.shape
    modelled = len(problem.site.typical_sd)
    rows = np.zeros((count, problem.slack.shape[1], size + 1))
    rows[:, :modelled, :size], rows[:, modelled:, :size] = properties.jacobian, linear.jacobian
    rows[:, :, size] = problem.give
    lower, upper = np.zeros(prices.shape), np.full(prices.shape, np.inf)
    lower[:, :size] = np.maximum(-x, -radius[:, None])
    upper[:, :size] = np.minimum(problem.most - x, radius[:, None])
    needed = lower[:, size + 1 :]
    needed[:] = -problem.slack - np.concatenate([properties.value, linear.value], axis=1)

    hessian, slope = np.zeros((count, size + 1, size + 1)), np.full((count, size + 1), PENALTY)
    hessian[:, size, size] = 1
    curved = hessian[:, :size, :size]
    curved[:] = property_curvature(problem, properties, prices[:, size + 1 : size + 1 + modelled])
    slope[:, :size] = problem.tie_break_slope - problem.objective
    slope[:, :size] += np.matvec(problem.tie_break_hessian, x)

    # The Lagrangian curves upwards only along the constraints that hold. Penalising a move off
    # them makes the programme convex, and changes nothing while they go on holding.
    held = prices > 0
    stiffness = STIFFNESS * np.abs(curved).max(axis=(1, 2))[:, None]
    springs = held[:, size + 1 :] * stiffness / (np.vecdot(rows, rows) + 1e-30)
    sprung = rows * springs[:, :, None]
    curved += problem.tie_break_hessian
    hessian += sprung.mT @ rows
    diagonal = hessian.reshape(count, -1)[:, :: size + 2]
    diagonal[:, :size] += (held[:, :size] & (x < 1e-9)) * stiffness
    slope -= np.vecmat(np.where(springs > 0, needed, 0), sprung)

    senses = held * np.intc(AT_LOWER_BOUND)
    steps, prices, solved = np.zeros_like(slope), np.zeros_like(prices), np.zeros(count, bool)
    for i, (curvature, *rest) in enumerate(
        zip(hessian, slope, rows, upper, lower, senses, strict=True)
    ):
        step, _, flag, info = daqp.solve(curvature, *rest, primal_tol=1e-9, eps_prox=0)
        if flag < 0 and np.isfinite(curvature.sum()):  # not convex even along what holds
            step, _, flag, info = daqp.solve(_convex(curvature), *rest[:-1], primal_tol=1e-9)
        if flag > 0:
            steps[i], prices[i], solved[i] = step, info["lam"], True
    return steps, -prices, solved


def _convex(hessian: Floats) -> Floats:
    values, vectors = np.linalg.eigh(hessian)
    convex: Floats = (vectors * np.maximum(np.abs(values), TIE_BREAK_WEIGHT)) @ vectors.T
    return convex
