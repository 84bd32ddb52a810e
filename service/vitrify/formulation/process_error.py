"""What the errors of the process take off the engines' margins, with its derivatives."""

import numpy as np

from vitrify.arrays import Floats
from vitrify.formulation.charge import HEEL, WASTE, WASTE_AND_HEEL
from vitrify.formulation.problem import Problem


def process_variance(
    problem: Problem, shares: Floats, glass: Floats, gradient: Floats, by_retention: Floats | None
) -> tuple[Floats, Floats]:
    """Half the derivatives of z² · process variance, for figures with these gradients.

    They are taken by each source's share, and by the gradient itself. The first, times the shares,
    is z² · variance.
    """
    squared, waste = problem.level.process**2, shares[:, :1]
    shift = gradient * (problem.analysis_variance * (squared * waste))[:, None]
    direct = np.zeros((*shift.shape[:2], shares.shape[1]))
    direct[:, :, WASTE] = np.vecdot(shift, gradient)
    shift *= waste[:, :, None]
    if problem.source_variance.any():
        by_source = gradient @ problem.oxides.mT
        weighted = by_source * (squared * problem.source_variance * shares)[:, None]
        direct += weighted * by_source
        shift += (weighted * shares[:, None]) @ problem.oxides
    if problem.heel_errors:
        _add_heel(problem, shares, gradient, direct, shift)
    if by_retention is not None:
        weighted = by_retention * (squared * problem.site.columns.retention_rsd**2 * glass)[:, None]
        direct += (weighted * by_retention) @ problem.oxides.mT
        shift += weighted * glass[:, None]
    return direct, shift


def _add_heel(
    problem: Problem, shares: Floats, gradient: Floats, direct: Floats, shift: Floats
) -> None:
    """An error e of the batch moves with h of the heel, so that e² gains (2e + h) h."""
    errors, squared, heel = problem.heel_errors, problem.level.process**2, shares[:, HEEL, None]
    assert errors is not None
    sd, sources = np.sqrt(problem.analysis_variance), shares.shape[1]
    own, carried = sd * shares[:, WASTE, None], errors.analysis_sd * heel
    direct[:, :, WASTE] += squared * np.matvec(gradient**2, sd * carried)
    direct[:, :, HEEL] += squared * np.matvec(gradient**2, errors.analysis_sd * (own + carried))
    shift += squared * gradient * ((2 * own + carried) * carried)[:, None]

    by_amount = problem.oxides * np.sqrt(problem.source_variance)[:, :, None]
    per_share, per_heel = gradient @ by_amount.mT, gradient @ errors.shifts.mT
    carried = per_heel * heel[:, None]
    both = carried.copy()
    both[:, :, :sources] += per_share * shares[:, None]
    direct += squared * per_share * carried[:, :, :sources]
    direct[:, :, HEEL] += squared * np.vecdot(per_heel, both)
    shift += squared * (carried[:, :, :sources] * shares[:, None]) @ by_amount
    shift += squared * (both * heel[:, None]) @ errors.shifts


def bounded_harm(bounded_errors: Floats, shares: Floats, gradient: Floats) -> Floats:
    """(feeds, limits, sources): what the harmful errors cost a margin, for each source's share."""
    effects = gradient[..., None, :, :] @ bounded_errors.mT
    is_harmful = (effects * shares[:, WASTE_AND_HEEL, None, None]).sum(axis=1, keepdims=True) < 0
    harm = np.zeros((len(shares), effects.shape[2], shares.shape[1]))
    harm[:, :, WASTE_AND_HEEL] = -(effects * is_harmful).sum(axis=3).mT
    return harm
