"""What goes into the vessel for each of many feeds, apart from the doses still to be chosen.

The sources of a glass are, in order: the waste, each chemical, and the heel. Their amounts are kg
of waste oxides, kg of chemical as weighed, and kg of heel oxides.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from vitrify.arrays import Flags, Floats, Integers

WASTE, CHEMICALS, HEEL = 0, slice(1, -1), -1
WASTE_AND_HEEL = [WASTE, HEEL]


class ByFeed:
    """A dataclass in which every array has a row for each feed, as has every part of this kind."""

    def take(self, rows: Integers | Flags, axis: int = 0) -> Self:
        if rows.dtype == bool:
            rows = np.flatnonzero(rows)
        taken = object.__new__(type(self))
        vars(taken).update(
            (name, value.take(rows, axis=axis) if isinstance(value, _BY_FEED) else value)
            for name, value in vars(self).items()
        )
        return taken


_BY_FEED = (np.ndarray, ByFeed)


@dataclass(frozen=True, eq=False)
class HeelErrors(ByFeed):
    """What a standard deviation of each error adds to a unit of heel."""

    analysis_sd: Floats
    """(feeds, columns): each moves with the error of that column in the waste."""
    shifts: Floats
    """(feeds, errors, columns): the first move with the error of each source's amount, in order.
    The rest are independent."""


@dataclass(frozen=True, eq=False)
class Room(ByFeed):
    """What is left of the vessel's capacity."""

    spare_l: Floats
    """Before any dose."""
    litres_per_kg: Floats
    """(feeds, chemicals): of a dose at the top of its interval, less the feed that it displaces."""

    def left_l(self, doses_kg: Floats) -> Floats:
        left: Floats = self.spare_l - np.vecdot(self.litres_per_kg, doses_kg)
        return left


@dataclass(frozen=True, eq=False)
class Charge(ByFeed):
    sources: Floats
    """(feeds, sources, columns): what a unit of each source leaves in the glass."""
    inventory_kg: Floats
    """(feeds, sources): what is in the vessel already, and cannot come out."""
    size_per_kg: Floats
    """(feeds, sources): the size is met when size_per_kg · amounts = size."""
    size: Floats
    waste_share: Floats
    """(feeds, sources): the share of each source that counts as waste."""
    analysis_sd: Floats
    """(feeds, columns): the error of the waste's row of `sources`."""
    source_rsd: Floats
    """(feeds, sources): the error in the amount transferred, or in an assay."""
    heel_errors: HeelErrors | None = None
    bounded_errors: Floats | None = None
    """(feeds, 2, errors, columns): errors that lie anywhere from nothing to their full size, such
    as an analyte below detection. What each then adds to a unit of waste, and to a unit of heel."""
    room: Room | None = None
    """None if the vessel has no known capacity."""

    def amounts_kg(self, doses_kg: Floats) -> Floats:
        """Every source's amount: the inventory, these doses, and waste to make up the size."""
        amounts = self.inventory_kg.copy()
        amounts[:, CHEMICALS] += doses_kg
        room = self.size - np.vecdot(self.size_per_kg, amounts)
        amounts[:, WASTE] = room / self.size_per_kg[:, WASTE]
        return amounts

    def error_shifts_kg(self, amounts_kg: Floats) -> tuple[Floats, Floats]:
        """What a standard deviation of each normal error adds to these amounts' columns.

        Of the analysis (feeds, columns), then of the others (feeds, errors, columns).
        """
        analysis = self.analysis_sd * amounts_kg[:, WASTE, None]
        shifts = self.sources * (amounts_kg * self.source_rsd)[:, :, None]
        if (heel := self.heel_errors) is None:
            return analysis, shifts
        with_heel = heel.shifts * amounts_kg[:, HEEL, None, None]
        with_heel[:, : shifts.shape[1]] += shifts
        return analysis + heel.analysis_sd * amounts_kg[:, HEEL, None], with_heel

    def bounded_shifts_kg(self, amounts_kg: Floats) -> Floats:
        """(feeds, errors, columns): what each bounded error adds to these amounts, at full size."""
        if self.bounded_errors is None:
            return np.zeros((len(amounts_kg), 0, self.sources.shape[2]))
        shifts: Floats = (amounts_kg[:, WASTE_AND_HEEL, None, None] * self.bounded_errors).sum(
            axis=1
        )
        return shifts
