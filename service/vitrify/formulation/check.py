"""The independent check: a batch judged from its masses alone, on the exact surrogates.

It shares nothing with the engines but the plant's data and the surrogates. It works in kg, and
judges each limit at the corner of the dosing intervals, and of the other bounded errors, that is
worst for that limit. For trees and ReLU networks, `rough` then bounds what happens between corners.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vitrify.arrays import Flags, Floats
from vitrify.formulation.chance import LOG_ODDS_PER_SD
from vitrify.formulation.charge import CHEMICALS, HEEL, WASTE, ByFeed, Charge
from vitrify.formulation.far_corners import far_corners
from vitrify.formulation.rough import roughness
from vitrify.formulation.site import Level, Site

# A limit binds when its margin is within this many cushions, and rounding, of zero.
BINDING_CUSHIONS = 10


@dataclass(frozen=True, eq=False)
class Assessment(ByFeed):
    """Properties are on the modelling scale. Limits are those of `Site.limit_names`."""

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
    chance: Floats
    """Of meeting every property limit. Only a lower bound, unless the site `tells_chance`."""
    margins: Floats
    """(feeds, limits), each at its worst corner."""
    binding: Flags
    room_l: Floats
    """What is left of the vessel's capacity, with every dose at the top of its interval."""

    @property
    def passes(self) -> Flags:
        passes: Flags = (self.margins >= 0).all(axis=1) & (self.amounts_kg[:, WASTE] > 0)
        return passes & (self.room_l >= 0)


def assess(site: Site, charge: Charge, doses_kg: Floats, level: Level) -> Assessment:
    """Judge `doses_kg`, each anywhere in its interval. The inventory was weighed, and is exact."""
    found = _assess(site, charge, doses_kg, level)
    if corners := far_corners(site, charge, found.amounts_kg, found.glass_mass_kg):
        rows, there = corners
        far = _assess(site, there, doses_kg[rows], level)
        np.minimum.at(found.margins, rows, far.margins)
        np.logical_or.at(found.binding, rows, far.binding)
    return found


def _assess(site: Site, charge: Charge, doses_kg: Floats, level: Level) -> Assessment:
    properties, own = len(site.models), slice(len(site.typical_sd))
    amounts_kg = charge.amounts_kg(doses_kg)
    leeway_kg, rounding_kg = np.zeros((2, *amounts_kg.shape))
    leeway_kg[:, CHEMICALS] = doses_kg * site.dosing_tolerance
    rounding_kg[:, CHEMICALS] = site.resolution_kg

    nominal = _Melt(site, charge, amounts_kg[:, None])
    values, gradients = site.stack.slope(nominal.glass[:, 0])
    sides = site.behind_limits
    here = nominal.judge_properties(
        values.take(sides, axis=1), gradients.take(sides, axis=1), level
    )

    shift_kg = np.sign(here.effect) * leeway_kg[:, None]
    bounded_kg = charge.bounded_shifts_kg(amounts_kg)
    is_taken = here.by_column @ bounded_kg.mT < 0
    corner = _Melt(site, charge, amounts_kg[:, None] - shift_kg, is_taken, bounded_kg)
    worst = corner.judge_properties(
        *site.limit_stack.slope(np.tile(corner.glass, (1, 3, 1))), level
    )
    # If a dose's effect has turned round on the way to the corner, the opposite corner is worse.
    margins = (
        worst.distance - worst.half_width + 2 * np.minimum(worst.effect * shift_kg, 0).sum(axis=2)
    )
    distance = worst.distance + 2 * np.minimum(worst.room_effect * shift_kg, 0).sum(axis=2)
    if bounded_kg.size:  # and likewise the other end of a bounded error
        way = np.where(is_taken, -1, 1)
        margins += np.minimum(way * (worst.by_column @ bounded_kg.mT), 0).sum(axis=2)
        distance += np.minimum(way * (worst.room_by_column @ bounded_kg.mT), 0).sum(axis=2)

    mean_gradient = nominal.along_glasses(gradients[:, :properties])
    process_sd = nominal.process_sd(mean_gradient, mean_gradient)
    half_width = here.half_width[:, own]
    if not site.smooth:
        swings = (here.effect * leeway_kg[:, None])[:, own]
        bounded_swings = (here.by_column @ bounded_kg.mT)[:, own]
        rough = roughness(site, charge, amounts_kg, swings, bounded_swings, leeway_kg, level)
        unseen = rough.process_variance[:, site.property_limits.property]
        wider = np.sqrt(half_width**2 + level.process**2 * unseen)
        margins[:, own] += rough.margins - (wider - half_width)
        distance[:, own] += rough.margins
        for judged in (here, worst):
            judged.sd[:, own] = np.sqrt(judged.sd[:, own] ** 2 + unseen)
        half_width, process_sd = wider, np.sqrt(process_sd**2 + rough.process_variance)
    chance, least = site.chance(here.distance, here.sd), site.chance(distance, worst.sd)
    chance_effect = np.vecmat(LOG_ODDS_PER_SD * chance.weights / here.sd, here.room_effect)

    linear = site.linear_limits
    linear_effect = linear.weights @ charge.sources.mT
    shift_kg, is_taken = (
        np.sign(linear_effect) * leeway_kg[:, None],
        linear.weights @ bounded_kg.mT < 0,
    )
    corner = _Melt(site, charge, amounts_kg[:, None] - shift_kg, is_taken, bounded_kg)
    linear_sd = corner.process_sd(linear.weights, linear.weights * linear.retained[:, None])
    linear_margins = np.vecdot(corner.glass, linear.weights) - level.process * linear_sd

    margins = np.column_stack([margins, least.log_odds - level.least_log_odds, linear_margins])
    effects = np.hstack([here.effect, chance_effect[:, None], linear_effect / nominal.mass_kg])
    near = BINDING_CUSHIONS * site.cushions + np.matvec(np.abs(effects), rounding_kg)
    loading, loading_sd = nominal.loading()
    return Assessment(
        amounts_kg=amounts_kg,
        glass_mass_kg=nominal.mass_kg[:, 0, 0],
        glass=nominal.glass[:, 0],
        waste_loading=loading,
        waste_loading_sd=loading_sd,
        mean=values[:, :properties],
        model_half_width=level.model * np.sqrt(values[:, properties : 2 * properties]),
        process_sd=process_sd,
        limit=here.limit[:, own],
        limit_half_width=half_width,
        chance=chance.chance,
        margins=margins,
        binding=margins < near,
        room_l=charge.room.left_l(doses_kg) if charge.room else np.full(len(margins), np.inf),
    )


class _Judged(NamedTuple):
    """Each modelled limit at one glass. An effect is the change with a kg of each source."""

    limit: Floats
    distance: Floats
    """From the prediction to the limit; negative past it."""
    half_width: Floats
    sd: Floats
    """Of the true value about the prediction."""
    effect: Floats
    """On distance - half_width."""
    room_effect: Floats
    """On distance / sd, times sd."""
    by_column: Floats
    room_by_column: Floats
    """The same two, for a kg of each column."""


class _Melt:
    """The glasses made by amounts of shape (feeds, 1 or limits, sources), and by those of the
    bounded errors that are taken."""

    def __init__(
        self,
        site: Site,
        charge: Charge,
        amounts_kg: Floats,
        is_taken: Flags | None = None,
        bounded_kg: Floats | None = None,
    ) -> None:
        self.site, self.charge, self.amounts_kg = site, charge, amounts_kg
        held_kg = amounts_kg @ charge.sources
        if is_taken is not None and bounded_kg is not None and bounded_kg.size:
            held_kg += is_taken @ bounded_kg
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
        charge, waste_kg = self.charge, self.amounts_kg[:, :, WASTE]
        if heel := charge.heel_errors:
            heel_kg = self.amounts_kg[:, :, HEEL, None]
            sd_kg = (
                waste_kg[:, :, None] * charge.analysis_sd[:, None]
                + heel_kg * heel.analysis_sd[:, None]
            )
            variance = ((gradient * sd_kg) ** 2).sum(axis=2)
        else:
            variance = np.matvec(gradient**2, charge.analysis_sd**2) * waste_kg**2
        if heel or charge.source_rsd.any():
            effects = gradient @ charge.sources.mT * self.amounts_kg * charge.source_rsd[:, None]
            if heel:
                carried = gradient @ heel.shifts.mT * heel_kg
                carried[:, :, : effects.shape[2]] += effects
                effects = carried
            variance += (effects**2).sum(axis=2)
        variance /= self.mass_kg[:, :, 0] ** 2
        if self.site.retention_varies:
            variance += (
                gradient_by_retention * self.glass
            ) ** 2 @ self.site.columns.retention_rsd**2
        sd: Floats = np.sqrt(variance)
        return sd

    def judge_properties(self, values: Floats, gradients: Floats, level: Level) -> _Judged:
        """The `values` are of the mean behind each limit, then of the variance, then the noise."""
        limits, scale, multiplier = self.site.modelled_limits, self.site.error_scale, level.reach**2
        mean, variance, noise = np.split(values, 3, axis=1)
        by_mean, by_variance, by_noise = np.split(gradients, 3, axis=1)
        limit, limit_gradient = limits.at(self.glass)
        gap = self.along_glasses(by_mean - limit_gradient)
        # A limit on the batched composition does not move with retention.
        by_retention = gap + limits.batched[:, None] * self.along_glasses(limit_gradient)
        process = self.process_sd(gap, by_retention) ** 2
        distance = limits.sign * (mean - limit)
        half_width = np.sqrt(multiplier * variance + level.process**2 * process)
        sd = np.sqrt(np.maximum(scale * variance - noise + process, 1e-24))

        def by_column(widening: Floats, stretch: Floats) -> Floats:
            net = limits.sign[:, None] * gap - self.along_glasses(widening) * stretch[:, :, None]
            per_kg: Floats = net / self.mass_kg
            return per_kg

        own = by_column(by_variance, multiplier / np.maximum(2 * half_width, 1e-12))
        room = by_column(scale[:, None] * by_variance - by_noise, distance / (2 * sd**2))
        sources = self.charge.sources.mT
        return _Judged(limit, distance, half_width, sd, own @ sources, room @ sources, own, room)

    def loading(self) -> tuple[Floats, Floats]:
        """The waste loading of the one glass of each feed, and its standard deviation."""
        charge, columns = self.charge, self.site.columns
        parts = self.amounts_kg.mT * charge.sources * columns.mass / self.mass_kg
        loading = np.vecdot(parts.sum(axis=2), charge.waste_share)
        lever = charge.waste_share - loading[:, None]
        analysis_kg, shifts_kg = charge.error_shifts_kg(self.amounts_kg[:, 0])
        # An error in a heel's waste counts as waste only where the heel itself does.
        uncounted = self.amounts_kg[:, 0, HEEL, None] * (charge.waste_share[:, HEEL, None] == 0)
        by_analysis = lever[:, WASTE, None] * analysis_kg
        levers = np.repeat(1 - loading[:, None], shifts_kg.shape[1], axis=1)
        levers[:, : lever.shape[1]] = lever
        if heel := charge.heel_errors:
            by_analysis -= uncounted * heel.analysis_sd
            levers[:, lever.shape[1] :] -= uncounted > 0
        variance = by_analysis**2 @ columns.mass + ((levers * (shifts_kg @ columns.mass)) ** 2).sum(
            axis=1
        )
        variance /= self.mass_kg[:, 0, 0] ** 2
        variance += np.vecmat(lever, parts) ** 2 @ columns.retention_rsd**2
        return loading, np.sqrt(variance)
