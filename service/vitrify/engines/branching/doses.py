"""A problem's discrete choices, replaced by a range for each dose."""

from dataclasses import replace

import numpy as np

from vitrify.arrays import Floats
from vitrify.engines.solution import Solution
from vitrify.formulation.problem import Problem

WIDTH = 2e-8  # as a share of the glass: solvers dislike two limits that leave no room at all


def within(problem: Problem, low_kg: Floats, high_kg: Floats) -> Problem:
    """The continuous problem with doses in these ranges. Its further limits precede the last.

    Any chemical can be barred. Only those with a least dose or bags can be held to other ranges.
    """
    discrete, count = problem.discrete, len(problem)
    assert discrete is not None
    problem = replace(problem, most=problem.most * (high_kg > 0), discrete=None, is_plain=False)
    raised = np.flatnonzero(discrete.least_dose_kg + discrete.bag_kg)
    if not raised.size:
        return problem
    capped = np.flatnonzero(discrete.bag_kg)
    chemical = np.append(raised, capped)
    sign = np.append(np.ones(len(raised)), -np.ones(len(capped)))
    bound_kg = np.hstack([low_kg[:, raised], high_kg[:, capped]])
    applies = (bound_kg > 0) & np.isfinite(bound_kg)
    glass_kg = sign * np.where(applies, bound_kg, 0) * problem.glass_per_kg[:, chemical]
    # sign · (x - bound · glass_per_kg · per_kg(x)) >= 0
    origin = -glass_kg * problem.per_kg_origin[:, None]
    own_share = sign[:, None] * np.eye(low_kg.shape[1])[chemical]
    slope = own_share - glass_kg[:, :, None] * problem.per_kg_slope[:, None]
    slack = np.where(applies, np.where(sign > 0, 0, WIDTH), np.inf).reshape(count, -1)

    def joined(own: Floats, further: Floats) -> Floats:
        return np.concatenate([own[:, :-1], further, own[:, -1:]], axis=1)

    *names, last = problem.limit_names
    return replace(
        problem,
        limit_names=(*names, *["dose"] * len(chemical), last),
        give=(*problem.give[:-1], *[0.0] * len(chemical), problem.give[-1]),
        slack=joined(problem.slack, slack),
        amount_origin=joined(problem.amount_origin, origin),
        amount_slope=joined(problem.amount_slope, slope),
    )


def as_chosen(problem: Problem, doses_kg: Floats) -> Problem:
    """The continuous problem that is left once the choices behind these doses are made."""
    if (discrete := problem.discrete) is None:
        return problem
    bagged, unused = discrete.bag_kg > 0, doses_kg == 0
    needs_hopper = discrete.counted & (discrete.max_chemicals is not None)
    barred = unused & (needs_hopper | (discrete.least_dose_kg > 0))
    low_kg = np.where(bagged | unused, doses_kg, discrete.least_dose_kg)
    return within(problem, low_kg, np.where(bagged | barred, doses_kg, np.inf))


def in_terms_of(problem: Problem, found: Solution) -> Solution:
    """Without the prices of the limits that `within` added to `problem`."""
    own = len(problem.limit_names) - 1
    return replace(found, prices=np.hstack([found.prices[:, :own], found.prices[:, -1:]]))
