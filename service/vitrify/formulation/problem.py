"""The optimisation problem that every engine solves, for many feeds at once.

The unknowns x are the shares of the glass that come from each chemical still to be dosed. The
shares of all sources, the glass, the loading and 1 / (glass mass) are all affine in x:

    maximise    objective · x - tie_break(x) - PENALTY · shortfall
    subject to  margin(x) + slack + give · shortfall >= 0 for every limit
                0 <= x <= most,  0 <= shortfall

A shortfall remains only where no recipe exists, and the limits that then bind are those in the way.
A problem may also hold discrete choices, and may ask for the least cost at a given loading.
"""

from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from vitrify.arrays import Floats
from vitrify.errors import InvalidInputError
from vitrify.formulation.charge import CHEMICALS, WASTE, ByFeed, Charge
from vitrify.formulation.discrete import Discrete, per_chemical
from vitrify.formulation.limits import LEAST_LOADING, STOCK
from vitrify.formulation.request import Options
from vitrify.formulation.site import Level, Site

# Small enough to cost under 0.001 wt% of loading, large enough for a solver to resolve.
TIE_BREAK_WEIGHT = 1e-4
PENALTY = 2.0  # far above any loading that a unit of shortfall could buy
LINEAR_GIVE = 0.01
LOADING_CUSHION = 1e-6


class Demands(NamedTuple):
    """What a request asks of every feed, joined with what the plant asks."""

    level: Level
    min_waste_loading: float
    stock_kg: Floats
    """For each chemical: 0 if it is unavailable, infinite if there is no limit."""
    discrete: Discrete | None
    price_per_kg: Floats
    """For each chemical: NaN if it is not known."""
    least_cost: bool
    """Whether the aim is the least cost at `min_waste_loading`, and not the highest loading."""
    margin_sd: float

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
        prices, least_cost = (
            per_chemical(site, options, "price_per_kg"),
            options.objective == "cost",
        )
        if least_cost:
            unpriced = np.isnan(prices) & (stock_kg > 0) & site.usable_chemicals
            if names := ", ".join(compress(site.plant.chemicals, unpriced)):
                cause = f"costs cannot be compared without a price for {names}"
                raise InvalidInputError(cause, "price_per_kg")
        level, discrete = site.level(options.confidence), Discrete.of(site, options, added_kg)
        return cls(level, least, stock_kg, discrete, prices, least_cost, options.margin_sd)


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
    discrete: Discrete | None = None
    """In kg. A dose is x / (glass_per_kg · per_kg(x)), so any bound on a dose is linear in x."""
    unit_cost: Floats | None = None
    """(feeds, chemicals), if the aim is the least cost: the relative price of each one's glass."""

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
        return self.starts_towards(self.site.scattered_glasses(count, seed))

    def starts_towards(self, glasses: Floats) -> Floats:
        """The doses that come nearest to each glass, of (count, columns) or of each feed's own."""
        away = (glasses - self.site.centre) * self.site.tie_break_scale**2
        pull = TIE_BREAK_WEIGHT * self.glass_slope @ away.mT
        x = np.linalg.solve(self.tie_break_hessian, pull - self.tie_break_slope[:, :, None])
        return np.clip(x.mT, 0, self.most[:, None])

    def worth(self, x: Floats) -> Floats:
        """What is maximised."""
        pull = self.tie_break_slope + np.matvec(self.tie_break_hessian, x) / 2
        worth: Floats = np.vecdot(self.objective - pull, x)
        return worth

    def per_kg(self, x: Floats) -> Floats:
        """1 / (glass mass)"""
        per_kg: Floats = np.maximum(self.per_kg_origin + np.vecdot(self.per_kg_slope, x), 1e-15)
        return per_kg

    def exact_doses_kg(self, x: Floats) -> Floats:
        doses: Floats = np.maximum(x, 0) / self.glass_per_kg / self.per_kg(x)[:, None]
        return doses

    def doses_kg(self, x: Floats) -> Floats:
        """The masses to weigh out, rounded to each chemical's scale, or to its bags."""
        doses, step = self.exact_doses_kg(x), np.maximum(self.site.resolution_kg, 1e-9)
        rounded: Floats = np.round(np.round(doses / step) * step, 9)
        if self.discrete is None:
            return rounded
        return self.discrete.nearest_kg(np.where(self.discrete.bag_kg > 0, doses, rounded))

    def merit(self, x: Floats) -> Floats:
        """The aim itself, with no tie-break: the loading, or minus the batch's relative cost."""
        if self.unit_cost is None:
            return self.loading(x)
        merit: Floats = -np.vecdot(self.unit_cost, x) * self.per_kg_origin / self.per_kg(x)
        return merit

    def priced_at(self, x: Floats) -> "Problem":
        """With the objective along the slope of the batch's cost at x. That cost is a ratio."""
        if self.unit_cost is None:
            return self
        cost = np.vecdot(self.unit_cost, x) / self.per_kg(x)
        return replace(self, objective=cost[:, None] * self.per_kg_slope - self.unit_cost)


def pose(site: Site, charge: Charge, demands: Demands) -> Problem:
    """The problem of the highest waste loading, or of the least cost."""
    problem = _highest_loading(site, charge, demands)
    return _least_cost(problem, demands) if demands.least_cost else problem


def _least_cost(problem: Problem, demands: Demands) -> Problem:
    # The last limit now holds the loading itself, however the doses are rounded.
    rounding_kg = problem.rounding_kg.sum(axis=1)
    spare = problem.loading(np.zeros_like(problem.most)) - demands.min_waste_loading
    problem.amount_origin[:, -1] = spare - rounding_kg * problem.per_kg_origin - LOADING_CUSHION
    problem.amount_slope[:, -1] = problem.objective - rounding_kg[:, None] * problem.per_kg_slope
    # Relative to the mean price, costs are of the size of loadings, which the solvers expect.
    prices = np.nan_to_num(demands.price_per_kg) * problem.most
    unit_cost = prices / np.maximum(prices.mean(axis=1), 1e-300)[:, None] / problem.glass_per_kg
    return replace(problem, objective=-unit_cost, unit_cost=unit_cost, is_plain=False)


def _highest_loading(site: Site, charge: Charge, demands: Demands) -> Problem:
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
    if demands.margin_sd:
        slack[:, : len(site.typical_sd)] -= demands.margin_sd * site.typical_sd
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
        is_plain=not (charge.inventory_kg.any() or demands.margin_sd)
        and np.array_equal(demands.stock_kg, site.stock_kg),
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
        discrete=demands.discrete,
    )
