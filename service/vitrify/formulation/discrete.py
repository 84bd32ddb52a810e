"""Choices that are not a matter of degree: how many chemicals, least doses, and whole bags."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vitrify.arrays import Flags, Floats
from vitrify.errors import InvalidInputError
from vitrify.formulation.request import Options
from vitrify.formulation.site import Site

MAX_CHEMICALS, LEAST_DOSE, BAGS = "max_chemicals", "least_dose", "bags"
_LAST_DIGITS = 1e-9


class Discrete(NamedTuple):
    """The same for every feed. Arrays have an entry for each chemical."""

    max_chemicals: int | None
    """How many of the `counted` chemicals may be dosed."""
    counted: Flags
    """False for a chemical that is in the vessel already, and so has its hopper."""
    least_dose_kg: Floats
    """A dose is nothing, or at least this. It is a whole number of bags, or of scale steps."""
    bag_kg: Floats
    """A dose is a whole multiple of this; 0 for a chemical that is weighed out."""

    @classmethod
    def of(cls, site: Site, options: Options, added_kg: Floats) -> "Discrete | None":
        """None if neither the plant nor the request makes any such demand."""
        plant, chemicals = site.plant, site.plant.chemicals.values()
        most = plant.max_chemicals if options.max_chemicals is None else options.max_chemicals
        if most and plant.max_chemicals and most > plant.max_chemicals:
            cause = f"{most} is above the plant's {plant.max_chemicals}; it may only be lowered"
            raise InvalidInputError(cause, MAX_CHEMICALS)
        if not (most or options.least_dose_kg or options.bag_kg) and not any(
            chemical.least_dose_kg or chemical.bag_kg for chemical in chemicals
        ):
            return None
        least_kg, bag_kg = (
            np.nan_to_num(per_chemical(site, options, field))
            for field in ("least_dose_kg", "bag_kg")
        )
        step_kg = np.where(bag_kg > 0, bag_kg, np.maximum(site.resolution_kg, 1e-9))
        least_kg = np.round(np.maximum(np.ceil(least_kg / step_kg - _LAST_DIGITS), 0) * step_kg, 9)
        free = None if most is None else max(most - int(np.count_nonzero(added_kg)), 0)
        return cls(free, added_kg == 0, least_kg, bag_kg).if_any()

    @classmethod
    def in_steps(cls, own: "Discrete | None", site: Site) -> "Discrete":
        """Those choices, with a step of its scale as the bag of each chemical that has none."""
        step_kg = site.resolution_kg
        if own is None:
            return cls(None, np.ones(len(step_kg), bool), np.zeros_like(step_kg), step_kg)
        return own._replace(bag_kg=np.where(own.bag_kg > 0, own.bag_kg, step_kg))

    def if_any(self) -> "Discrete | None":
        applies = self.max_chemicals is not None or self.least_dose_kg.any() or self.bag_kg.any()
        return self if applies else None

    def names(self, site: Site) -> list[str]:
        """The columns of `broken` and `binding`, whether or not they apply."""
        each = [f"{kind}.{name}" for kind in (LEAST_DOSE, BAGS) for name in site.plant.chemicals]
        return [MAX_CHEMICALS, *each]

    def applied(self, site: Site) -> tuple[str, ...]:
        """The names of the limits that apply."""
        sizes = [self.max_chemicals is not None, *self.least_dose_kg, *self.bag_kg]
        return tuple(name for name, size in zip(self.names(site), sizes, strict=True) if size)

    def keeping(self, site: Site, kept: Sequence[str]) -> "Discrete | None":
        """Without the limits that are not named."""
        stays = np.isin(self.names(site), kept)
        least, bags = np.split(stays[1:], 2)
        most = self.max_chemicals if stays[0] else None
        return Discrete(most, self.counted, self.least_dose_kg * least, self.bag_kg * bags).if_any()

    def nearest_kg(self, doses_kg: Floats) -> Floats:
        """Each dose moved to the nearest that its bags and its least dose allow."""
        bag_kg = np.where(self.bag_kg > 0, self.bag_kg, 1)
        whole_kg = np.where(self.bag_kg > 0, np.round(doses_kg / bag_kg) * bag_kg, doses_kg)
        least_kg = self.least_dose_kg
        return np.where(doses_kg > least_kg / 2, np.round(np.maximum(whole_kg, least_kg), 9), 0)

    def broken(self, doses_kg: Floats) -> Flags:
        """(feeds, names): judged from the masses alone."""
        too_small = (doses_kg > 0) & (doses_kg < self.least_dose_kg * (1 - _LAST_DIGITS))
        bags = doses_kg / np.where(self.bag_kg > 0, self.bag_kg, np.inf)
        opened = np.abs(bags - np.round(bags)) > 1e-6
        return np.column_stack([self._spare_hoppers(doses_kg) < 0, too_small, opened])

    def binding(self, doses_kg: Floats) -> Flags:
        """(feeds, names): the limits that these doses reach. Bags are met, and never reached."""
        least = (doses_kg > 0) & (doses_kg <= self.least_dose_kg * (1 + _LAST_DIGITS))
        return np.column_stack([self._spare_hoppers(doses_kg) == 0, least, np.zeros_like(least)])

    def _spare_hoppers(self, doses_kg: Floats) -> Floats:
        most = np.inf if self.max_chemicals is None else float(self.max_chemicals)
        spare: Floats = most - np.count_nonzero(doses_kg * self.counted, axis=1)
        return spare


def per_chemical(site: Site, options: Options, field: str) -> Floats:
    """A figure of each chemical: the request's, or else the plant's, or else NaN."""
    own = np.array([getattr(chemical, field) for chemical in site.plant.chemicals.values()], float)
    if not (given := getattr(options, field)):
        return own
    asked = site.chemical_vector(given, field, default=np.nan)
    return np.where(np.isnan(asked), own, asked)
