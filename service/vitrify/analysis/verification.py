"""A batch judged as it was really made."""

from itertools import compress

import numpy as np

from vitrify.analysis.case import Case
from vitrify.analysis.monte_carlo import MonteCarlo, simulate
from vitrify.formulation.check import assess
from vitrify.formulation.figures import batches
from vitrify.formulation.limits import CAPACITY, LEAST_LOADING
from vitrify.formulation.outcome import Outcome
from vitrify.formulation.recipe import Glass, describe_glass
from vitrify.formulation.request import FeedRequest, VerifyRequest
from vitrify.formulation.site import Site


class Verdict(Glass):
    """The glass that a batch will make. A property is `binding` here if it breaks a limit."""

    acceptable: bool
    """Whether every interval lies inside its limits, the chance reaches `min_chance`, the glass
    lies inside the models' range, and the batch fits the vessel."""
    broken: tuple[str, ...]
    """The limits that it breaks."""
    monte_carlo: MonteCarlo | None
    """If asked for."""


def verify(site: Site, request: VerifyRequest) -> Verdict:
    """The masses are taken as weighed, with no dosing tolerance."""
    site.chemical_vector(request.additions_kg, "additions_kg")  # so that a fault names this field
    step = FeedRequest.model_validate(request.as_step(), from_attributes=True)
    feed, case = step.feed, Case.of(site, step)
    nothing_more, level = np.zeros((1, len(site.stock_kg))), case.demands.level
    found = assess(site, case.charge, nothing_more, level)
    (batch,) = batches(site, [feed], [case.analysis], nothing_more, found, level)
    names = (*site.limit_names, CAPACITY, LEAST_LOADING)
    margins = np.append(
        found.margins[0], [found.room_l[0], batch.waste_loading - site.plant.min_waste_loading]
    )
    broken = tuple(compress(names, ~(margins >= 0)))
    notes = case.analysis.counted_as_others, case.analysis.taken_as_zero, feed.below_detection
    samples = request.monte_carlo_samples
    own = {
        "acceptable": not broken,
        "broken": broken,
        "monte_carlo": simulate(case, batch, samples) if samples else None,
    }
    return Verdict.model_validate(
        describe_glass(site, Outcome("optimal", None, batch, broken, *notes), batch) | own
    )
