"""A batch's tally, as its user reads it."""

import math
from bisect import bisect_left
from itertools import accumulate
from typing import get_args

from vitrify.formulation.outcome import Status
from vitrify.spec import Spec
from vitrify.usecases.batch_tally import BINS, Tally


class Spread(Spec):
    """Waste loading among the feeds that have a recipe. Percentiles are within 0.0005."""

    overall: float | None
    """The mission's loading: all the waste in the glass, over all the glass. Null for a batch that
    release 0.1.0 solved."""
    mean: float
    """Each feed counts the same, whatever its size, here and in the figures below."""
    sd: float
    minimum: float
    p05: float
    median: float
    p95: float
    maximum: float
    histogram: list[tuple[float, int]]
    """The lower edge and the count of each bin that is not empty. Bins are 0.001 wide."""


class Agreement(Spec):
    """Gekko against `sqp`, on a sample of the recipes."""

    sampled: int
    """Feeds that Gekko was given."""
    compared: int
    """Those for which it found a recipe that passed the check."""
    agreeing: int
    """Those whose loadings are within 0.01 wt%."""
    largest_gap: float | None
    """The largest difference in loading, as a mass fraction."""


class BatchSummary(Spec):
    """Totals over the feeds that are done."""

    statuses: dict[Status, int]
    """How many feeds ended in each way."""
    glass_mass_kg: float
    feed_oxide_kg: float
    water_l: float
    sucrose_kg: float
    additions_kg: dict[str, float]
    """The total of each chemical."""
    waste_loading: Spread | None
    binding: dict[str, int]
    """How many recipes reach each limit, most first."""
    conflicts: dict[str, int]
    """How many infeasible feeds each limit stands in the way of."""
    agreement: Agreement


def summarise(tally: Tally) -> BatchSummary:
    totals = ("glass_mass_kg", "feed_oxide_kg", "water_l", "sucrose_kg")
    return BatchSummary(
        statuses={status: tally.statuses.get(status, 0) for status in get_args(Status)},
        **{name: round(tally.sums.get(name, 0.0), 6) for name in totals},
        additions_kg={name: round(mass_kg, 6) for name, mass_kg in tally.additions_kg.items()},
        waste_loading=_spread(tally) if tally.loading_bins else None,
        binding=_most_first(tally.binding),
        conflicts=_most_first(tally.conflicts),
        agreement=Agreement(
            sampled=tally.sampled,
            compared=tally.compared,
            agreeing=tally.agreeing,
            largest_gap=tally.largest_gap if tally.compared else None,
        ),
    )


def _most_first(counts: dict[str, int]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def _spread(tally: Tally) -> Spread:
    bins = sorted(tally.loading_bins.items())
    running = list(accumulate(count for _, count in bins))
    mean = tally.sums["loading"] / running[-1]

    def percentile(share: float) -> float:
        middle = (bins[bisect_left(running, share * running[-1])][0] + 0.5) / BINS
        return min(max(middle, tally.lowest_loading), tally.highest_loading)

    return Spread(
        overall=None if tally.waste_kg is None else tally.waste_kg / tally.sums["glass_mass_kg"],
        mean=mean,
        sd=math.sqrt(max(tally.sums["loading_squared"] / running[-1] - mean**2, 0)),
        minimum=tally.lowest_loading,
        p05=percentile(0.05),
        median=percentile(0.5),
        p95=percentile(0.95),
        maximum=tally.highest_loading,
        histogram=[(number / BINS, count) for number, count in bins],
    )
