"""How far a feed may drift: the flexibility index of Swaney and Grossmann (1985).

The index is the largest δ such that all is well for every feed whose analytes each lie within
δ · deviation of their analysis, in any combination.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from vitrify.analysis.case import Case, loading_margins
from vitrify.analysis.drift_bound import holds_throughout
from vitrify.arrays import Floats
from vitrify.chemistry.species import analyte_name
from vitrify.engines.whole_steps import without_rounding
from vitrify.errors import InvalidInputError
from vitrify.formulation.check import assess
from vitrify.formulation.outcome import Batch
from vitrify.formulation.recipe import Sourced, describe_source
from vitrify.spec import Fraction, Number, Spec

MOST_DRIFT = 0.95  # an analyte cannot fall by more than the whole of it
PRECISION = 2e-3
PROOF_GAP = 0.03
_SOLVES_AT_ONCE = 32  # between two looks at the clock

Margins = Callable[[Floats], Floats]
"""From rows of factors on the analytes to rows of margins, none of which may be negative."""


class FlexibilityRequest(Spec):
    """What may drift, and what must still be reached."""

    deviations: (
        dict[Annotated[str, Field(max_length=64)], Annotated[Number, Field(ge=0, le=10)]] | None
    ) = Field(None, max_length=300)
    """The expected relative deviation of each analyte that may drift; an index of 2 is then twice
    that. Left out, every analyte has 1, so that an index of 0.04 is a drift of 4%."""
    waste_loading: Fraction | None = None
    """The loading that some recipe must still reach. Left out, the least that was demanded."""


class Index(Spec):
    """A flexibility index."""

    index: float
    """Some feed this far away fails, unless `at_least` is true."""
    at_least: bool
    """True if nothing failed up to a drift of 95%, where the search ends."""
    worst_direction: dict[str, float]
    """The relative change of each analyte in the feed that fails first."""
    limit: str | None
    """The limit that then breaks."""
    proven: bool
    """True if a bound shows that no feed fails within 97% of the index. Otherwise it was searched
    for among the corners, and the true index may be lower."""


class Flexibility(Sourced):
    """How far the feed may drift."""

    recipe: Index | None
    """Before these very masses break a limit; null with no recipe. The drift stands in for the
    error of the analysis; model intervals and dosing still count."""
    loading: Index | None
    """Before no recipe, solved anew, reaches `waste_loading`. Null with models that are not
    smooth, and wherever else the hundreds of solves would pass the time limit."""
    waste_loading: float


def flexibility(
    case: Case, batch: Batch | None, request: FlexibilityRequest, deadline: float = np.inf
) -> Flexibility:
    deviations = _deviations(case, request.deviations)
    wanted = (
        case.demands.min_waste_loading if request.waste_loading is None else request.waste_loading
    )

    own = {
        "recipe": _of_recipe(case, batch, deviations) if batch else None,
        "loading": _of_loading(case, wanted, deviations, deadline) if case.site.smooth else None,
        "waste_loading": wanted,
    }
    return Flexibility.model_validate(describe_source(case.site) | own)


def _of_loading(case: Case, wanted: float, deviations: Floats, deadline: float) -> Index | None:
    def margins(factors: Floats) -> Floats:
        found = []
        for some in np.split(factors, range(_SOLVES_AT_ONCE, len(factors), _SOLVES_AT_ONCE)):
            problem = without_rounding(case.site, case.drifted(some), case.demands)
            found.append(loading_margins(problem, np.full(len(some), wanted), deadline))
            if time.monotonic() >= deadline:
                raise TimeoutError
        return np.concatenate(found)[:, None]

    try:
        return _search(case, margins, ("waste_loading",), deviations)
    except TimeoutError:
        return None


def _of_recipe(case: Case, batch: Batch, deviations: Floats) -> Index:
    case, site, doses_kg = (
        case.as_transferred(batch.feed_oxide_kg),
        case.site,
        np.array(batch.additions_kg),
    )

    def margins(factors: Floats) -> Floats:
        charge = case.drifted(factors)
        known = replace(charge, analysis_sd=np.zeros_like(charge.analysis_sd))
        return assess(site, known, np.tile(doses_kg, (len(factors), 1)), case.demands.level).margins

    found = _search(case, margins, site.limit_names, deviations)
    proven = found.index == 0 or holds_throughout(
        case, doses_kg, (1 - PROOF_GAP) * found.index * deviations
    )
    return found.model_copy(update={"proven": proven})


def _deviations(case: Case, stated: dict[str, float] | None) -> Floats:
    present: Floats = np.sign(case.contributions.sum(axis=1))
    if stated is None:
        return present
    deviations = np.zeros(len(present))
    for text, deviation in stated.items():
        field = f"deviations.{text}"
        name = text if text in case.analytes else analyte_name(text, field)
        if name not in case.analytes:
            raise InvalidInputError(
                f"only these reach the glass: {', '.join(case.analytes)}", field
            )
        deviations[case.analytes.index(name)] = deviation
    if (deviations * present).max() < 1e-6:
        raise InvalidInputError("no analyte of the feed may drift", "deviations")
    drifting: Floats = deviations * present
    return drifting


def _search(case: Case, margins: Margins, limits: tuple[str, ...], deviations: Floats) -> Index:
    """Bisect towards the nearest failing corner, then see if changing one sign brings it nearer."""
    flips = (1 - 2 * np.eye(len(deviations)))[deviations > 0]
    nudged = margins(
        1 + 0.01 / deviations.max() * deviations * np.vstack([0 * deviations, (1 - flips) / 2])
    )
    downhill = np.ones((len(limits), len(deviations)))
    downhill[:, deviations > 0] = np.where(nudged[1:] > nudged[0], -1, 1).T
    # Also each analyte alone against the rest, which is how a limit that is far off is reached.
    corners = np.unique(np.vstack([downhill, flips, -flips]), axis=0)

    index, worst = MOST_DRIFT / deviations.max(), None
    if nudged[0].min() < 0:
        index, worst = 0.0, corners[0]
    safe = index
    while safe > 0 and (nearer := _bisect(margins, deviations * corners, safe)):
        safe, index, corner = nearer
        worst = corners[corner]
        corners = worst * flips
    if worst is None:
        return Index(index=index, at_least=True, worst_direction={}, limit=None, proven=False)
    change = index * deviations * worst
    return Index(
        index=index,
        at_least=False,
        worst_direction={
            name: step for name, step in zip(case.analytes, change.tolist(), strict=True) if step
        },
        limit=limits[int(margins(1 + change[None]).argmin())],
        proven=False,
    )


def _bisect(margins: Margins, directions: Floats, high: float) -> tuple[float, float, int] | None:
    """A bracket of the nearest failure along `directions`, and its row; None if none fails."""
    low, trial, rows, failed = 0.0, high, np.arange(len(directions)), False
    while high - low > PRECISION * high + 1e-9:
        least = margins(1 + trial * directions[rows]).min(axis=1)
        if least.min() < 0:
            high, rows, failed = trial, rows[least < 0], True
        else:
            low = trial
        trial = (low + high) / 2
    return (low, high, int(rows[0])) if failed else None
