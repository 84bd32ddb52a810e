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

import numpy as np

from vitrify.arrays import Floats
from vitrify.formulation.charge import ByFeed, HeelErrors
from vitrify.formulation.discrete import Discrete
from vitrify.formulation.site import Level, Site

# Small enough to cost under 0.001 wt% of loading, large enough for a solver to resolve.
TIE_BREAK_WEIGHT = 1e-4
PENALTY = 2.0  # far above any loading that a unit of shortfall could buy


@dataclass(frozen=True, eq=False)
class Problem(ByFeed):
    site: Site
    level: Level
    limit_names: tuple[str, ...]
    """The site's limits, stocks, the vessel's capacity, and last the least loading."""
    give: tuple[float, ...]
    """What a unit of shortfall lends each limit: a standard deviation, or 1% of the limit."""
    is_plain: bool
    """The vessel starts empty, and the plant's own stocks and objective apply."""
    slack: Floats
    """(feeds, limits): added to each margin. Infinite drops the limit."""
    easing: Floats
    """(feeds, modelled limits): the part of `slack` that moves a limit, and so the chance too."""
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
    """(feeds, limits, chemicals): the margins of the stocks, the capacity and the least loading."""
    rounding_kg: Floats
    """(feeds, chemicals): the most glass that rounding a dose can add or take."""
    has_process_error: bool
    analysis_variance: Floats
    source_variance: Floats
    heel_errors: HeelErrors | None
    bounded_errors: Floats | None
    """As a charge's, for a kg of the glass that the waste or the heel makes."""
    discrete: Discrete | None = None
    """In kg. A dose is x / (glass_per_kg · per_kg(x)), so any bound on a dose is linear in x."""
    unit_cost: Floats | None = None
    """(feeds, chemicals), if the aim is the least cost: the relative price of each one's glass."""

    def __len__(self) -> int:
        return len(self.most)

    @property
    def has_curved_limits(self) -> bool:
        """Whether errors bend the margins of the linear limits."""
        site = self.site
        return site.retention_varies or self.heel_errors is not None or bool(site.assay_rsd.any())

    def eased(self, by: Floats) -> "Problem":
        """With each limit moved outwards `by` (feeds, limits). Infinite drops the limit."""
        easing = self.easing + by[:, : self.easing.shape[1]]
        return replace(self, slack=self.slack + by, easing=easing, is_plain=False)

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
