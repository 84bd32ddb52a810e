"""The first-order process uncertainty, checked by drawing batches."""

import numpy as np

from vitrify.analysis.case import Case
from vitrify.arrays import Floats
from vitrify.formulation.charge import HEEL, WASTE
from vitrify.formulation.outcome import Batch
from vitrify.formulation.request import Samples
from vitrify.spec import Spec

_AT_ONCE = 5000


class MonteCarloRequest(Spec):
    """How to draw."""

    samples: Samples = 10_000
    """The number of batches."""


class Spread(Spec):
    """A standard deviation from process errors, found in two ways."""

    first_order: float
    sampled: float


class MonteCarlo(Spec):
    """Batches drawn with normal errors of analysis, transfer, assay, retention and heel."""

    samples: int
    waste_loading_sd: Spread
    process_sd: dict[str, Spread]
    """For each property, on its modelling scale."""
    limits_held: dict[str, float]
    """The share of batches in which each limit held, with the models' own error drawn too."""


def simulate(case: Case, batch: Batch, samples: int) -> MonteCarlo:
    """Doses are as printed. The draws are seeded, so that the result can be repeated."""
    case, rng = case.as_transferred(batch.feed_oxide_kg), np.random.default_rng(0)
    amounts_kg = case.charge.amounts_kg(np.array([batch.additions_kg]))[0]
    sizes = np.diff([*range(0, samples, _AT_ONCE), samples])
    draws = [_draw(case, amounts_kg, size, rng) for size in sizes]
    loading, means, margins = map(np.concatenate, zip(*draws, strict=True))
    site, first_order = case.site, batch.waste_loading_half_width / case.demands.level.process
    names = (*site.modelled_limits.names, *site.linear_limits.names)
    return MonteCarlo(
        samples=samples,
        waste_loading_sd=Spread(first_order=first_order, sampled=float(loading.std())),
        process_sd={
            name: Spread(first_order=figures.process_sd, sampled=sd)
            for name, figures, sd in zip(
                site.models, batch.properties, means.std(axis=0).tolist(), strict=True
            )
        },
        limits_held=dict(zip(names, (margins >= 0).mean(axis=0).tolist(), strict=True)),
    )


def _draw(
    case: Case, amounts_kg: Floats, count: int, rng: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """For each batch: the loading, each property's mean, and each limit's margin."""
    site, charge, columns = case.site, case.charge, case.site.columns

    def factors(rsd: Floats) -> Floats:
        # Never quite zero, or a batch of one source could come out with no glass at all.
        return np.maximum(1 + rsd * rng.standard_normal((count, len(rsd))), 1e-9)

    drawn = factors(charge.source_rsd[0])
    amounts, analysed = amounts_kg * drawn, factors(case.analyte_rsd) @ case.contributions
    waste = amounts[:, :1] * analysed
    amounts[:, WASTE] = 0
    held = waste + amounts @ charge.sources[0]
    as_waste = waste + amounts * charge.waste_share @ charge.sources[0]
    if heel := charge.heel_errors:

        def in_sd(error: Floats, sd: Floats) -> Floats:
            """The batch's own draws, for the heel to share, or new ones where it has no error."""
            return np.divide(error, sd, out=rng.standard_normal(error.shape), where=sd > 0)

        shifts, sources = amounts_kg[HEEL] * heel.shifts[0], len(amounts_kg)
        by_analysis = in_sd(analysed - charge.sources[0, WASTE], charge.analysis_sd[0])
        in_waste = amounts_kg[HEEL] * heel.analysis_sd[0] * by_analysis
        in_waste += rng.standard_normal((count, len(shifts) - sources)) @ shifts[sources:]
        held += in_waste + in_sd(drawn - 1, charge.source_rsd[0]) @ shifts[:sources]
        as_waste += in_waste * (charge.waste_share[0, HEEL] > 0)
    kept = factors(columns.retention_rsd)
    # Limits on the batched composition are judged on the glass that nominal retention would give.
    glass, steady = (kg / (kg @ columns.mass)[:, None] for kg in (held * kept, held))
    loading = (as_waste * kept) @ columns.mass / ((held * kept) @ columns.mass)

    limits, linear, level = site.property_limits, site.linear_limits, case.demands.level
    mean, variance = site.predict(glass)
    measured = mean + level.model / level.process * np.sqrt(variance) * rng.standard_normal(
        mean.shape
    )
    limit = np.where(limits.batched, limits.at(steady[:, None])[0], limits.at(glass[:, None])[0])
    linear_margins = np.where(linear.retained, glass @ linear.weights.T, steady @ linear.weights.T)
    margins = limits.sign * (measured[:, limits.property] - limit)
    return loading, mean, np.hstack([margins, 1 - site.unusualness(glass), linear_margins])
