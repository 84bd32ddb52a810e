"""From the check's arrays to the figures that are stored and shown."""

import math
from collections.abc import Sequence

import numpy as np

from vitrify.arrays import Floats
from vitrify.chemistry.analysis import Analysis
from vitrify.chemistry.feed import Feed
from vitrify.formulation.charge import WASTE
from vitrify.formulation.check import Assessment
from vitrify.formulation.melter_feed import supplements
from vitrify.formulation.outcome import Batch, PropertyFigures
from vitrify.formulation.site import Level, Site
from vitrify.uncertainty.property_model import from_modelled


def property_figures(
    site: Site,
    mean: Floats,
    model: Floats,
    process_sd: Floats,
    limit: Floats,
    level: Level,
    limit_half_width: Floats | None = None,
) -> list[list[PropertyFigures]]:
    """Each property of each glass in its own unit, from arrays on the modelling scale."""
    limits = site.property_limits
    reach = np.repeat(np.hypot(model, level.process * process_sd)[:, :, None], 2, axis=2)
    if limit_half_width is not None:
        reach[:, limits.property, limits.side] = limit_half_width
    table = np.zeros((*mean.shape, 8))
    table[:, :, [0, 1, 2, 5, 6]] = mean[:, :, None]
    table[:, :, 1:3] += reach * [-1, 1]
    table[:, limits.property, 3 + limits.side] = limit
    table[:, :, 5:7] += model[:, :, None] * [-1, 1]
    for scale in set(site.scales):
        chosen = [index for index, own in enumerate(site.scales) if own == scale]
        table[:, chosen] = from_modelled(table[:, chosen], scale)
    # Fixed limits are shown as the plant wrote them, not as they come back from a logarithm.
    table[:, :, 3:5] = np.where(np.isnan(limits.as_written), table[:, :, 3:5], limits.as_written)
    table[:, :, 7] = process_sd
    return [[PropertyFigures(*figures) for figures in glass] for glass in table.tolist()]


def batches(
    site: Site,
    feeds: Sequence[Feed],
    analyses: Sequence[Analysis],
    doses_kg: Floats,
    found: Assessment,
    level: Level,
    price_per_kg: Floats | None = None,
) -> list[Batch]:
    """The record of each assessed batch."""
    properties = property_figures(
        site,
        found.mean,
        found.model_half_width,
        found.process_sd,
        found.limit,
        level,
        found.limit_half_width,
    )
    loading, loading_half_width = (
        found.waste_loading.tolist(),
        (level.process * found.waste_loading_sd).tolist(),
    )
    glass_kg, waste_kg = found.glass_mass_kg.tolist(), found.amounts_kg[:, WASTE].tolist()
    doses, glasses = doses_kg.tolist(), found.glass.tolist()
    prices = np.where(doses_kg > 0, np.nan if price_per_kg is None else price_per_kg, 0)
    costs = np.vecdot(prices, doses_kg).tolist()
    unknown = [None] * len(feeds)
    chances = found.chance.tolist() if site.tells_chance else unknown
    unusualness = site.unusualness(found.glass).max(axis=1).tolist() if site.regions else unknown
    records = []
    for i, (feed, analysis) in enumerate(zip(feeds, analyses, strict=True)):
        batch = Batch(
            loading[i],
            loading_half_width[i],
            _tidy(glass_kg[i]),
            waste_kg[i],
            doses[i],
            glasses[i],
            properties[i],
            level.confidence,
            feed.basis,
            cost=None if math.isnan(costs[i]) else _tidy(costs[i]),
            chance_within_limits=chances[i],
            unusualness=unusualness[i],
        )
        if analysis.oxide_kg_per_l:
            batch.feed_volume_l = litres = feed.volume_l or waste_kg[i] / analysis.oxide_kg_per_l
            water_l, sucrose_kg = supplements(site.plant, analysis)
            batch.water_l, batch.sucrose_kg = water_l * litres, sucrose_kg * litres
        records.append(batch)
    return records


def _tidy(amount: float) -> float:
    """Without the last digits, in which a sum such as 1000 comes out as 999.9999999999999."""
    return float(f"{amount:.14g}")
