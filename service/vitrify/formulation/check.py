"""The independent check: a batch judged from its masses alone, on the exact surrogates.

It shares nothing with the engines but the plant's data and the surrogates. It works in kg, and
judges each limit at the corner of the dosing intervals that is worst for that limit. For trees
and ReLU networks, `rough` then bounds what happens between the corners.
"""

from dataclasses import dataclass

import numpy as np

from vitrify.arrays import Flags, Floats
from vitrify.formulation.charge import CHEMICALS, WASTE, ByFeed, Charge
from vitrify.formulation.rough import roughness
from vitrify.formulation.site import Level, Site

# A limit binds when its margin is within this many cushions, and rounding, of zero.
BINDING_CUSHIONS = 10


@dataclass(frozen=True, eq=False)
class Assessment(ByFeed):
    """Properties are on the modelling scale. Limits are the property limits, then the linear."""

    amounts_kg: Floats
    glass_mass_kg: Floats
    glass: Floats
    waste_loading: Floats
    waste_loading_sd: Floats
    mean: Floats
    model_half_width: Floats
    process_sd: Floats
    limit: Floats
    """(feeds, property limits)"""
    limit_half_width: Floats
    """The interval's reach towards each limit, the limit's own process error included."""
    margins: Floats
    """(feeds, limits), each at its worst corner."""
    binding: Flags

    @property
    def passes(self) -> Flags:
        passes: Flags = (self.margins >= 0).all(axis=1) & (self.amounts_kg[:, WASTE] > 0)
        return passes


def assess(site: Site, charge: Charge, doses_kg: Floats, level: Level) -> Assessment:
    """Judge `doses_kg`, each anywhere in its interval. The inventory was weighed, and is exact."""
    limits, properties = site.property_limits, len(site.models)
    amounts_kg = charge.amounts_kg(doses_kg)
    leeway_kg, rounding_kg = np.zeros((2, *amounts_kg.shape))
    leeway_kg[:, CHEMICALS] = doses_kg * site.dosing_tolerance
    rounding_kg[:, CHEMICALS] = site.resolution_kg

    nominal = _Melt(site, charge, amounts_kg[:, None])
    values, gradients = site.stack.slope(nominal.glass[:, 0])
    sides = np.concatenate([limits.property, limits.variance])
    _, effect, limit, half_width = nominal.judge_properties(
        values.take(sides, axis=1), gradients.take(sides, axis=1), level
    )

    shift_kg = np.sign(effect) * leeway_kg[:, None]
    corner = _Melt(site, charge, amounts_kg[:, None] - shift_kg)
    by_limit = site.limit_stack.slope(np.concatenate([corner.glass, corner.glass], axis=1))
    margins, corner_effect, _, _ = corner.judge_properties(*by_limit, level)
    # If a dose's effect has turned round on the way to the corner, the opposite corner is worse.
    margins += 2 * np.minimum(corner_effect * shift_kg, 0).sum(axis=2)

    mean_gradient = nominal.along_glasses(gradients[:, :properties])
    process_sd = nominal.process_sd(mean_gradient, mean_gradient)
    if not site.smooth:
        rough = roughness(site, charge, amounts_kg, effect * leeway_kg[:, None], leeway_kg, level)
        unseen = level.process**2 * rough.process_variance[:, limits.property]
        wider = np.sqrt(half_width**2 + unseen)
        margins += rough.margins - (wider - half_width)
        half_width, process_sd = wider, np.sqrt(process_sd**2 + rough.process_variance)

    linear = site.linear_limits
    linear_effect = linear.weights @ charge.sources.mT
    corner = _Melt(site, charge, amounts_kg[:, None] - np.sign(linear_effect) * leeway_kg[:, None])
    linear_sd = corner.process_sd(linear.weights, linear.weights * linear.retained[:, None])
    linear_margins = np.vecdot(corner.glass, linear.weights) - level.process * linear_sd

    margins = np.concatenate([margins, linear_margins], axis=1)
    effects = np.concatenate([effect, linear_effect / nominal.mass_kg], axis=1)
    near = BINDING_CUSHIONS * site.cushions + np.matvec(np.abs(effects), rounding_kg)
    loading, loading_sd = nominal.loading()
    return Assessment(
        amounts_kg=amounts_kg,
        glass_mass_kg=nominal.mass_kg[:, 0, 0],
        glass=nominal.glass[:, 0],
        waste_loading=loading,
        waste_loading_sd=loading_sd,
        mean=values[:, :properties],
        model_half_width=level.model * np.sqrt(values[:, properties:]),
        process_sd=process_sd,
        limit=limit,
        limit_half_width=half_width,
        margins=margins,
        binding=margins < near,
    )


class _Melt:
    """The glasses made by amounts of shape (feeds, 1 or limits, sources)."""

    def __init__(self, site: Site, charge: Charge, amounts_kg: Floats) -> None:
        self.site, self.charge, self.amounts_kg = site, charge, amounts_kg
        held_kg = amounts_kg @ charge.sources
        self.mass_kg = (held_kg @ site.columns.mass)[:, :, None]
        self.glass = held_kg / self.mass_kg

    def along_glasses(self, gradient: Floats) -> Floats:
        """The effect of adding a column, given that it dilutes all the others."""
        along: Floats = (
            gradient - np.vecdot(gradient, self.glass)[:, :, None] * self.site.columns.mass
        )
        return along

    def process_sd(self, gradient: Floats, gradient_by_retention: Floats) -> Floats:
        """To first order, with the errors of analysis, amounts and retention independent."""
        charge = self.charge
        variance = np.matvec(gradient**2, charge.analysis_sd**2) * self.amounts_kg[:, :, WASTE] ** 2
        if charge.source_rsd.any():
            by_source = gradient @ charge.sources.mT * self.amounts_kg
            variance += np.matvec(by_source**2, charge.source_rsd**2)
        variance /= self.mass_kg[:, :, 0] ** 2
        if self.site.retention_varies:
            variance += (
                gradient_by_retention * self.glass
            ) ** 2 @ self.site.columns.retention_rsd**2
        sd: Floats = np.sqrt(variance)
        return sd

    def judge_properties(
        self, values: Floats, gradients: Floats, level: Level
    ) -> tuple[Floats, Floats, Floats, Floats]:
        """Each property limit's margin, its change with a kg of each source, limit and half width.

        The `values` are of the mean behind each limit, then of the variance.
        """
        limits = self.site.property_limits
        count, multiplier = len(limits.names), level.model[limits.property] ** 2
        limit, limit_gradient = limits.at(self.glass)
        gap = self.along_glasses(gradients[:, :count] - limit_gradient)
        # A limit on the batched composition does not move with retention.
        by_retention = gap + limits.batched[:, None] * self.along_glasses(limit_gradient)
        process = level.process * self.process_sd(gap, by_retention)
        half_width = np.sqrt(multiplier * values[:, count:] + process**2)
        margin = limits.sign * (values[:, :count] - limit) - half_width
        stretch = multiplier / np.maximum(2 * half_width, 1e-12)
        widening = self.along_glasses(gradients[:, count:]) * stretch[:, :, None]
        effect = (limits.sign[:, None] * gap - widening) @ self.charge.sources.mT / self.mass_kg
        return margin, effect, limit, half_width

    def loading(self) -> tuple[Floats, Floats]:
        """The waste loading of the one glass of each feed, and its standard deviation."""
        charge, columns = self.charge, self.site.columns
        parts = self.amounts_kg.mT * charge.sources * columns.mass / self.mass_kg
        loading = np.vecdot(parts.sum(axis=2), charge.waste_share)
        lever = charge.waste_share - loading[:, None]
        waste = self.amounts_kg[:, 0, WASTE] / self.mass_kg[:, 0, 0] * lever[:, WASTE]
        variance = waste**2 * (charge.analysis_sd**2 @ columns.mass)
        variance += ((lever * parts.sum(axis=2) * charge.source_rsd) ** 2).sum(axis=1)
        variance += np.vecmat(lever, parts) ** 2 @ columns.retention_rsd**2
        return loading, np.sqrt(variance)
