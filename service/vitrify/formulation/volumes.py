"""The room that a batch takes in the vessel. Volumes add."""

from collections.abc import Sequence

import numpy as np

from vitrify.arrays import Floats
from vitrify.chemistry.analysis import Analysis
from vitrify.chemistry.feed import Feed
from vitrify.errors import InvalidInputError
from vitrify.formulation.charge import CHEMICALS, WASTE, Charge, Room
from vitrify.formulation.limits import CAPACITY
from vitrify.formulation.melter_feed import SUCROSE_KG_PER_L, supplements
from vitrify.formulation.request import Conditions
from vitrify.formulation.site import Site

_LEVEL = "feed.vessel_volume_l"
_LAST_DIGITS = 1e-12  # a vessel that is exactly full has not overflowed


class Volumes:
    def __init__(self, site: Site, conditions: Conditions, added_kg: Floats) -> None:
        self._site, self._conditions, self._added_kg = site, conditions, added_kg
        capacities = (site.plant.vessel_capacity_l, conditions.vessel_capacity_l)
        self.capacity_l = min(filter(None, capacities), default=None)
        if self.capacity_l:  # these are faults of the request, not of one of its feeds
            self._heel_l(), self._chemicals_l_per_kg(CAPACITY)

    def require_known(self, feed: Feed, analysis: Analysis) -> None:
        """Refuses a feed whose room cannot be reckoned, or that aims past the capacity."""
        for field in ("added_water_l", "added_sucrose_kg"):
            if getattr(self._conditions, field) and not feed.is_transferred:
                cause = "needs the measured transfer: give the feed's volume_l or oxide_mass_kg"
                raise InvalidInputError(cause, field)
        if not self.capacity_l:
            return
        self.require_volume(analysis)
        if (feed.vessel_volume_l or 0) > self.capacity_l:
            raise InvalidInputError(f"the vessel's capacity is {self.capacity_l:g} L", _LEVEL)

    @staticmethod
    def require_volume(analysis: Analysis) -> None:
        if analysis.oxide_kg_per_l is None:
            raise InvalidInputError("the volume of a feed given as oxides is not known", CAPACITY)

    def filling(self, feed: Feed, analysis: Analysis) -> tuple[float, Floats]:
        """For a batch sized by its level: the litres above the heel, and in a kg of each source.

        Near the brim, a batch is filled so that it fits with every dose at the top of its interval.
        """
        level_l, tolerance = feed.vessel_volume_l or 0, self._site.dosing_tolerance
        chemicals = self._chemicals_l_per_kg(_LEVEL)
        if self.capacity_l and level_l * (1 + tolerance.max()) > self.capacity_l:
            level_l += float(self._added_kg * tolerance @ chemicals)  # those were weighed
            chemicals = chemicals * (1 + tolerance)
        return level_l - self._heel_l(), np.array([self._waste_l_per_kg(analysis), *chemicals, 0])

    def contents_l(self, analysis: Analysis, feed_oxide_kg: float) -> float:
        """Of the batch before any further dose, with all the water and sucrose that it needs."""
        conditions, feed_l = self._conditions, feed_oxide_kg / (analysis.oxide_kg_per_l or 1)
        water_l, sucrose_kg = (feed_l * own for own in supplements(self._site.plant, analysis))
        water_l = max(water_l, conditions.added_water_l or 0)
        sucrose_l = max(sucrose_kg, conditions.added_sucrose_kg or 0) / SUCROSE_KG_PER_L
        chemicals_l = float(self._added_kg @ self._chemicals_l_per_kg(CAPACITY))
        return self._heel_l() + feed_l + water_l + sucrose_l + chemicals_l

    def highest_level_l(self, level_l: float, doses_kg: Floats) -> float:
        """What a recipe that fills to `level_l` comes to, with every dose at its greatest."""
        excess_kg = doses_kg * self._site.dosing_tolerance + self._site.resolution_kg
        return level_l + float(excess_kg @ self._chemicals_l_per_kg(_LEVEL))

    def room(self, charge: Charge, feeds: Sequence[Feed], analyses: Sequence[Analysis]) -> Room:
        capacity_l, tolerance = (
            (self.capacity_l or 0) * (1 + _LAST_DIGITS),
            self._site.dosing_tolerance,
        )
        waste_kg = charge.amounts_kg(np.zeros(len(tolerance)))[:, WASTE].tolist()
        spare_l = capacity_l - np.array(list(map(self.contents_l, analyses, waste_kg)))
        displaced = charge.size_per_kg[:, CHEMICALS] / charge.size_per_kg[:, WASTE, None]
        litres_per_kg = self._chemicals_l_per_kg(CAPACITY) * (1 + tolerance)
        litres_per_kg = litres_per_kg - displaced * [
            [self._waste_l_per_kg(own)] for own in analyses
        ]
        is_filled = np.array([feed.vessel_volume_l is not None for feed in feeds])
        spare_l[is_filled], litres_per_kg[is_filled] = capacity_l, 0  # `filling` keeps those inside
        return Room(spare_l, litres_per_kg)

    def _heel_l(self) -> float:
        """A heel takes its room even if it is only rinse water."""
        heel = self._conditions.heel
        if heel and heel.oxide_mass_kg and heel.volume_l is None:
            cause = "is needed when the vessel sets the size, or has a capacity"
            raise InvalidInputError(cause, "heel.volume_l")
        return (heel.volume_l or 0) if heel else 0

    def _chemicals_l_per_kg(self, field: str) -> Floats:
        litres = []
        for name, chemical in self._site.plant.chemicals.items():
            if chemical.density_kg_per_l is None:
                raise InvalidInputError(f"the plant gives no density for {name}", field)
            litres.append(1 / chemical.density_kg_per_l)
        return np.array(litres)

    def _waste_l_per_kg(self, analysis: Analysis) -> float:
        """Of its oxides, with the water and sucrose that go with them."""
        water_l, sucrose_kg = supplements(self._site.plant, analysis)
        return (1 + water_l + sucrose_kg / SUCROSE_KG_PER_L) / (analysis.oxide_kg_per_l or 1)
