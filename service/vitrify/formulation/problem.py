"""The optimisation problem that every engine solves, for many feeds at once.

The unknowns x are the shares of the glass that come from each chemical still to be dosed. The
shares of all sources, the glass, the loading and 1 / (glass mass) are all affine in x:

    maximise    objective · x - tie_break(x) - PENALTY · shortfall
    subject to  margin(x) + slack + give · shortfall >= 0 for every limit
                0 <= x <= most,  0 <= shortfall

A shortfall remains only where no recipe exists, and the limits that then bind are those in the way.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vitrify.arrays import Floats
from vitrify.formulation.charge import CHEMICALS, WASTE, ByFeed, Charge
from vitrify.formulation.limits import LEAST_LOADING, STOCK
from vitrify.formulation.request import Options
from vitrify.formulation.site import Level, Site

# Small enough to cost under 0.001 wt% of loading, large enough for a solver to resolve.
TIE_BREAK_WEIGHT = 1e-4
PENALTY = 2.0  # far above any loading that a unit of shortfall could buy
LINEAR_GIVE = 0.01


class Demands(NamedTuple):
    """What a request asks of every feed, joined with what the plant asks."""

    level: Level
    min_waste_loading: float
    stock_kg: Floats
    """For each chemical: 0 if it is unavailable, infinite if there is no limit."""

    @classmethod
    def of(cls, site: Site, options: Options) -> "Demands":
        """Where both the plant and the request set a limit, the stricter one holds."""
        added_kg = site.chemical_vector(options.added_kg, "added_kg")
        stock_kg = np.minimum(
            np.maximum(site.stock_kg - added_kg, 0),
            site.chemical_vector(options.stock_kg, "stock_kg", default=np.inf),
        )
        for name in options.unavailable:
            stock_kg[site.chemical_vector({name: 1}, "unavailable") > 0] = 0
        least = max(site.plant.min_waste_loading, options.min_waste_loading or 0)
        return cls(site.level(options.confidence), least, stock_kg)


@dataclass(frozen=True, eq=False)
class Problem(ByFeed):
    site: Site
    level: Level
    limit_names: tuple[str, ...]
    """Property limits, linear limits, stocks, and last the least loading."""
    give: tuple[float, ...]
    """What a unit of shortfall lends each limit: a standard deviation, or 1% of the limit."""
    is_plain: bool
    """The vessel starts empty, and the plant's own stocks and objective apply."""
    slack: Floats
    """(feeds, limits): added to each margin. Infinite drops the limit."""
    most: Floats
    """(feeds, chemicals)"""
    objective: Floats
    """(feeds, chemicals): by default, the slope of the loading."""
    tie_break_hessian: Floats
    tie_break_slope: Floats
    """The tie-break is the squared distance of the glass from the centre of the training data."""
    oxides: Floats
    """(feeds, sources, columns): the glass that each source would make alone."""
    shares_origin: Floats
    shares_slope: Floats
    """(feeds, chemicals, sources)"""
    glass_origin: Floats
    glass_slope: Floats
    """(feeds, chemicals, columns)"""
    waste_share: Floats
    per_kg_origin: Floats
    per_kg_slope: Floats
    """1 / (glass mass)"""
    glass_per_kg: Floats
    """(feeds, chemicals): the glass that a kg of each chemical makes."""
    waste_displaced: Floats
    """(feeds, chemicals): the waste that gives way to a chemical, where the size is the whole."""
    amount_origin: Floats
    amount_slope: Floats
    """(feeds, limits, chemicals): the margins of the stocks and of the least loading."""
    rounding_kg: Floats
    """(feeds, chemicals): the most glass that rounding a dose can add or take."""
    has_process_error: bool
    analysis_variance: Floats
    source_variance: Floats

    def __len__(self) -> int:
        return len(self.most)

    def shares(self, x: Floats) -> Floats:
        shares: Floats = self.shares_origin + np.vecmat(x, self.shares_slope)
        return shares

    def glass(self, x: Floats) -> Floats:
        glass: Floats = self.glass_origin + np.vecmat(x, self.glass_slope)
        return glass

    def loading(self, x: Floats) -> Floats:
        loading: Floats = np.vecdot(self.shares(x), self.waste_share)
        return loading

    def scattered_starts(self, count: int, seed: int = 0) -> Floats:
        """(feeds, count, chemicals): aimed at the centre of the data, then all over their range."""
        site = self.site
        scatter = np.random.default_rng(seed).beta(0.7, 0.7, (count, site.columns.size))
        glasses = site.lowest + scatter * (site.highest - site.lowest)
        glasses[0] = site.centre
        scale = self.site.tie_break_scale**2
        pull = TIE_BREAK_WEIGHT * self.glass_slope @ ((glasses - self.site.centre) * scale).T
        x = np.linalg.solve(self.tie_break_hessian, pull - self.tie_break_slope[:, :, None])
        return np.clip(x.mT, 0, self.most[:, None])

    def worth(self, x: Floats) -> Floats:
        """What is maximised."""
        pull = self.tie_break_slope + np.matvec(self.tie_break_hessian, x) / 2
        worth: Floats = np.vecdot(self.objective - pull, x)
        return worth

    def doses_kg(self, x: Floats) -> Floats:
        """The masses to weigh out, rounded to each chemical's scale."""
        per_kg = self.per_kg_origin + np.vecdot(self.per_kg_slope, x)
        doses = np.maximum(x, 0) / self.glass_per_kg / np.maximum(per_kg, 1e-15)[:, None]
        step = np.maximum(self.site.resolution_kg, 1e-9)
        rounded: Floats = np.round(np.round(doses / step) * step, 9)
        return rounded


def pose(site: Site, charge: Charge, demands: Demands) -> Problem:
    """The problem of the highest waste loading."""
    count, chemicals = len(charge.size), len(demands.stock_kg)
    glass_per_kg = charge.sources @ site.columns.mass
    divisor = np.where(glass_per_kg > 0, glass_per_kg, 1)  # there may be no heel
    oxides = charge.sources / divisor[:, :, None]

    # The size makes 1 / (glass mass) linear in the shares, and the shares sum to 1.
    room = charge.size - np.vecdot(charge.size_per_kg, charge.inventory_kg)
    per_kg = charge.size_per_kg / divisor / room[:, None]
    inventory_glass_kg = charge.inventory_kg * glass_per_kg
    weight = 1 + per_kg * inventory_glass_kg.sum(axis=1, keepdims=True)
    waste_origin = 1 / weight[:, WASTE]
    waste_slope = -weight[:, CHEMICALS] * waste_origin[:, None]
    per_kg_origin = per_kg[:, WASTE] * waste_origin
    per_kg_slope = per_kg[:, CHEMICALS] + per_kg[:, :1] * waste_slope
    shares_origin = inventory_glass_kg * per_kg_origin[:, None]
    shares_origin[:, WASTE] = waste_origin
    shares_slope = per_kg_slope[:, :, None] * inventory_glass_kg[:, None]
    shares_slope[:, :, WASTE] = waste_slope
    shares_slope[:, :, CHEMICALS] += np.eye(chemicals)
    glass_origin, glass_slope = np.vecmat(shares_origin, oxides), shares_slope @ oxides

    usable = (demands.stock_kg > 0) & site.usable_chemicals
    stocked = np.flatnonzero(usable & np.isfinite(demands.stock_kg))
    amount_origin = np.empty((count, len(stocked) + 1))
    amount_slope = np.empty((count, len(stocked) + 1, chemicals))
    for row, chemical in enumerate(stocked):
        # Even the top of the dosing interval, rounded up, must be in stock.
        most_kg = demands.stock_kg[chemical] / (1 + site.dosing_tolerance[chemical])
        most_kg = max(most_kg - site.resolution_kg[chemical] / 2, 0)
        most_glass_kg = most_kg * glass_per_kg[:, CHEMICALS][:, chemical]
        amount_origin[:, row] = most_glass_kg * per_kg_origin
        amount_slope[:, row] = most_glass_kg[:, None] * per_kg_slope
        amount_slope[:, row, chemical] -= 1
    # Only a little waste is demanded here, so that a feed that cannot reach the least loading
    # still learns what it can reach.
    amount_origin[:, -1], amount_slope[:, -1] = waste_origin - 1e-4, waste_slope

    names = list(site.plant.chemicals)
    limit_names = (
        *site.property_limits.names,
        *site.linear_limits.names,
        *(f"{STOCK}.{names[chemical]}" for chemical in stocked),
        LEAST_LOADING,
    )
    slack = np.zeros((count, len(limit_names)))
    slack[:, : len(site.cushions)] = -site.cushions
    scaled = glass_slope * site.tie_break_scale
    offset = (glass_origin - site.centre) * site.tie_break_scale
    return Problem(
        site=site,
        level=demands.level,
        limit_names=limit_names,
        give=(
            *site.typical_sd,
            *[LINEAR_GIVE] * len(site.linear_limits.names),
            *[0.0] * (len(stocked) + 1),
        ),
        is_plain=not charge.inventory_kg.any() and np.array_equal(demands.stock_kg, site.stock_kg),
        slack=slack,
        most=np.repeat(usable[None].astype(float), count, axis=0),
        objective=np.matvec(shares_slope, charge.waste_share),
        # The identity keeps it strictly convex when two chemicals make the same glass.
        tie_break_hessian=TIE_BREAK_WEIGHT * (scaled @ scaled.mT + np.eye(chemicals)),
        tie_break_slope=TIE_BREAK_WEIGHT * np.matvec(scaled, offset),
        oxides=oxides,
        shares_origin=shares_origin,
        shares_slope=shares_slope,
        glass_origin=glass_origin,
        glass_slope=glass_slope,
        waste_share=charge.waste_share,
        per_kg_origin=per_kg_origin,
        per_kg_slope=per_kg_slope,
        glass_per_kg=glass_per_kg[:, CHEMICALS],
        waste_displaced=per_kg[:, CHEMICALS] / per_kg[:, :1],
        amount_origin=amount_origin,
        amount_slope=amount_slope,
        rounding_kg=glass_per_kg[:, CHEMICALS] * (usable * site.resolution_kg / 2),
        has_process_error=bool(
            site.retention_varies or charge.analysis_sd.any() or charge.source_rsd.any()
        ),
        analysis_variance=(charge.analysis_sd / divisor[:, :1]) ** 2,
        source_variance=charge.source_rsd**2,
    )
