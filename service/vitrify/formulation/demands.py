"""What a request and its plant together ask of every feed."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from vitrify.arrays import Floats
from vitrify.errors import InvalidInputError
from vitrify.formulation.discrete import Discrete, per_chemical
from vitrify.formulation.request import Options
from vitrify.formulation.site import Level, Site


class Demands(NamedTuple):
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
        level = site.level(options.confidence, options.min_chance)
        discrete = Discrete.of(site, options, added_kg)
        return cls(level, least, stock_kg, discrete, prices, least_cost, options.margin_sd)
