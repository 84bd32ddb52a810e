"""What goes into the vessel for each of many feeds, apart from the doses still to be chosen.

The sources of a glass are, in order: the waste, each chemical, and the heel. Their amounts are kg
of waste oxides, kg of chemical as weighed, and kg of heel oxides.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from vitrify.arrays import Flags, Floats, Integers
from vitrify.chemistry.analysis import Analysis
from vitrify.chemistry.components import glass_fractions
from vitrify.chemistry.feed import Feed
from vitrify.errors import InvalidInputError
from vitrify.formulation.melter_feed import SUCROSE_KG_PER_L, supplements
from vitrify.formulation.request import Heel, Options
from vitrify.formulation.site import Site

WASTE, CHEMICALS, HEEL = 0, slice(1, -1), -1
LEAST_FEED_SHARE = 2e-4  # of the glass. Every problem demands half of this, so it must be there


class ByFeed:
    """A dataclass in which every array has a row for each feed."""

    def take(self, rows: Integers | Flags) -> Self:
        if rows.dtype == bool:
            rows = np.flatnonzero(rows)
        taken = object.__new__(type(self))
        vars(taken).update(
            (name, value.take(rows, axis=0) if isinstance(value, np.ndarray) else value)
            for name, value in vars(self).items()
        )
        return taken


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

    def amounts_kg(self, doses_kg: Floats) -> Floats:
        """Every source's amount: the inventory, these doses, and waste to make up the size."""
        amounts = self.inventory_kg.copy()
        amounts[:, CHEMICALS] += doses_kg
        room = self.size - np.vecdot(self.size_per_kg, amounts)
        amounts[:, WASTE] = room / self.size_per_kg[:, WASTE]
        return amounts


class Vessel:
    """The heel and what has been added so far, ready to take any feed."""

    def __init__(self, site: Site, heel: Heel | None, added_kg: Floats) -> None:
        self.site, self.heel = site, heel
        columns = site.columns
        self._sources = np.zeros((len(added_kg) + 2, columns.size))
        self._sources[CHEMICALS] = site.chemical_oxides
        self._inventory_kg = np.zeros(len(self._sources))
        self._inventory_kg[CHEMICALS] = added_kg
        if heel:
            oxides = glass_fractions(heel.composition, site.plant.components, "heel.composition")
            self._sources[HEEL] = [*oxides, *self._traces(heel.traces, "heel.traces")]
            self._inventory_kg[HEEL] = heel.oxide_mass_kg
            self._require_plausible(self._sources[HEEL, len(oxides) :].tolist(), 1, "heel.traces")
        self._sources *= columns.retention
        self._glass_kg = float(self._inventory_kg @ self._sources @ columns.mass)
        self._finest_step_kg = float(site.resolution_kg.min())

    @classmethod
    def of(cls, site: Site, options: Options) -> Self:
        return cls(site, options.heel, site.chemical_vector(options.added_kg, "added_kg"))

    def read(self, feed: Feed) -> Analysis:
        """The feed's oxides. Raises `InvalidInputError` if it is wrong, or cannot fit."""
        analysis = self.site.reader.read(feed)
        plant = self.site.plant
        if analysis.oxide_kg_per_l is None and (
            plant.carbon_to_nitrogen or plant.dilute_to_mol_per_l
        ):
            cause = "the plant adds water or sucrose, which cannot be worked out from oxides"
            raise InvalidInputError(f"{cause}: give concentrations", "feed.unit")
        if feed.traces or plant.traces:
            amounts = self._traces(feed.traces, "feed.traces")
            self._require_plausible(amounts, analysis.oxide_kg_per_l or 1, "feed.traces")
        self._require_room(feed, analysis)
        return analysis

    def charge(self, feeds: Sequence[Feed], analyses: Sequence[Analysis]) -> Charge:
        plant, columns = self.site.plant, self.site.columns
        count, oxides = len(feeds), len(plant.components)
        waste, analysis_sd = np.zeros((2, count, columns.size))
        waste[:, :oxides] = [analysis.oxides for analysis in analyses]
        analysis_sd[:, :oxides] = [analysis.oxide_sd for analysis in analyses]
        if plant.traces:
            waste[:, oxides:] = [self._traces(feed.traces, "feed.traces") for feed in feeds]
            waste[:, oxides:] /= [[analysis.oxide_kg_per_l or 1] for analysis in analyses]
            trace_rsd = [
                [
                    feed.rsd if isinstance(feed.rsd, float) else trace.rsd
                    for trace in plant.traces.values()
                ]
                for feed in feeds
            ]
            analysis_sd[:, oxides:] = waste[:, oxides:] * trace_rsd
        sources = np.repeat(self._sources[None], count, axis=0)
        sources[:, WASTE] = waste * columns.retention

        size_per_kg, source_rsd, waste_share = np.zeros((3, count, len(self._sources)))
        size, glass_per_kg = np.empty(count), sources @ columns.mass
        for row, (feed, analysis) in enumerate(zip(feeds, analyses, strict=True)):
            if feed.glass_mass_kg is not None:
                size[row], size_per_kg[row] = feed.glass_mass_kg, glass_per_kg[row]
            elif feed.vessel_volume_l is not None:
                size[row], size_per_kg[row] = self._free_l(feed), self._litres_per_kg()
                size_per_kg[row, WASTE] = self._litres_per_kg_of_waste(analysis)
            else:
                size[row], size_per_kg[row, WASTE] = _oxide_kg(feed, analysis), 1
        source_rsd[:, WASTE] = [
            plant.volume_rsd if f.volume_rsd is None else f.volume_rsd for f in feeds
        ]
        source_rsd[:, CHEMICALS] = self.site.assay_rsd
        waste_share[:, WASTE] = 1
        waste_share[:, HEEL] = self.heel.waste_loading if self.heel else 0
        inventory_kg = np.repeat(self._inventory_kg[None], count, axis=0)
        analysis_sd *= columns.retention
        return Charge(
            sources, inventory_kg, size_per_kg, size, waste_share, analysis_sd, source_rsd
        )

    def _require_room(self, feed: Feed, analysis: Analysis) -> None:
        """There must be a batch to speak of, and the feed must be a part of it."""
        if feed.glass_mass_kg is not None:
            feed_kg = feed.glass_mass_kg - self._glass_kg
        else:
            feed_kg = _oxide_kg(feed, analysis)
            if feed.vessel_volume_l is not None:
                room_l = self._free_l(feed) - float(self._inventory_kg @ self._litres_per_kg())
                if room_l <= 0:
                    taken_l = feed.vessel_volume_l - room_l
                    cause = f"the heel and the chemicals already take {taken_l:.6g} L"
                    raise InvalidInputError(cause, "feed.vessel_volume_l")
                feed_kg = room_l / self._litres_per_kg_of_waste(analysis)
            if self._glass_kg:
                retention = self.site.columns.retention[: len(analysis.oxides)]
                feed_kg *= float(analysis.oxides @ retention)
        batch_kg = feed_kg + self._glass_kg
        if feed_kg <= LEAST_FEED_SHARE * batch_kg:
            cause = (
                f"the heel and the chemicals already make {self._glass_kg:.6g} kg of glass, "
                f"which leaves the feed under {LEAST_FEED_SHARE:.2%} of the batch"
            )
            raise InvalidInputError(cause, f"feed.{feed.basis}")
        if batch_kg < self._finest_step_kg:
            cause = (
                f"{batch_kg:.3g} kg of oxides is less than one step of the plant's finest scale, "
                f"{self._finest_step_kg:g} kg"
            )
            raise InvalidInputError(cause, f"feed.{feed.basis}")

    def _require_plausible(self, amounts: list[float], oxide_kg: float, field: str) -> None:
        """Of traces in `oxide_kg`. So far past a limit, no solver can tell one mix from another."""
        traces = self.site.plant.traces
        retention = self.site.columns.retention[len(self.site.plant.components) :].tolist()
        for (name, trace), amount, kept in zip(traces.items(), amounts, retention, strict=True):
            per_kg = amount / oxide_kg * (kept if trace.basis == "retained" else 1)
            if trace.maximum_per_kg and per_kg * LEAST_FEED_SHARE > trace.maximum_per_kg:
                cause = (
                    f"{per_kg:.3g} {trace.unit} a kg is over {1 / LEAST_FEED_SHARE:,.0f} times "
                    f"the plant's limit for glass; is it given in {trace.unit}?"
                )
                raise InvalidInputError(cause, f"{field}.{name}")

    def _traces(self, amounts: dict[str, float], field: str) -> list[float]:
        traces = self.site.plant.traces
        given = {name.lower(): amount for name, amount in amounts.items()}
        if len(given) < len(amounts):
            raise InvalidInputError("a trace species is named twice", field)
        known = {name.lower() for name in traces}
        for name in amounts:
            if name.lower() not in known:
                followed = ", ".join(traces) or "no trace species"
                raise InvalidInputError(f"the plant follows {followed}", f"{field}.{name}")
        for name, trace in traces.items():
            if trace.maximum_per_kg and name.lower() not in given:
                raise InvalidInputError(f"{name} has a limit, so it is required (0 counts)", field)
        return [given.get(name.lower(), 0.0) for name in traces]

    def _litres_per_kg(self) -> Floats:
        litres = [0.0]
        for name, chemical in self.site.plant.chemicals.items():
            if chemical.density_kg_per_l is None:
                raise InvalidInputError(
                    f"the plant gives no density for {name}", "feed.vessel_volume_l"
                )
            litres.append(1 / chemical.density_kg_per_l)
        return np.array([*litres, 0])

    def _litres_per_kg_of_waste(self, analysis: Analysis) -> float:
        water_l, sucrose_kg = supplements(self.site.plant, analysis)
        return (1 + water_l + sucrose_kg / SUCROSE_KG_PER_L) / (analysis.oxide_kg_per_l or 1)

    def _free_l(self, feed: Feed) -> float:
        """The vessel, less the heel, which takes its room even if it is only rinse water."""
        heel = self.heel
        if heel and heel.oxide_mass_kg and heel.volume_l is None:
            raise InvalidInputError("is needed when the vessel sets the size", "heel.volume_l")
        return (feed.vessel_volume_l or 0) - ((heel.volume_l or 0) if heel else 0)


def _oxide_kg(feed: Feed, analysis: Analysis) -> float:
    """Of a feed whose size is its own amount."""
    return feed.oxide_mass_kg or (feed.volume_l or 0) * (analysis.oxide_kg_per_l or 0)
