"""The vessel as a request describes it, and the charge that it makes with each feed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from vitrify.arrays import Floats
from vitrify.chemistry.analysis import Analysis
from vitrify.chemistry.components import glass_fractions
from vitrify.chemistry.feed import Feed
from vitrify.errors import InvalidInputError
from vitrify.formulation.charge import CHEMICALS, HEEL, WASTE, Charge, HeelErrors
from vitrify.formulation.heel import CarriedErrors
from vitrify.formulation.heel_errors import Carried, Waste, bounded_errors, hand_on, heel_rsd
from vitrify.formulation.request import Conditions, Options
from vitrify.formulation.site import Site
from vitrify.formulation.volumes import Volumes

LEAST_FEED_SHARE = 2e-4  # of the glass. Every problem demands half of this, so it must be there


class Vessel:
    """The heel and what has been added so far, ready to take any feed."""

    def __init__(self, site: Site, conditions: Conditions, added_kg: Floats) -> None:
        self.site, self.heel = site, conditions.heel
        columns = site.columns
        self._batched = np.zeros((len(added_kg) + 2, columns.size))
        self._batched[CHEMICALS] = site.chemical_oxides
        self._inventory_kg = np.zeros(len(self._batched))
        self._inventory_kg[CHEMICALS] = added_kg
        if heel := self.heel:
            if heel.composition is None:  # a use case has filled in a heel that names its batch
                cause = "give the last batch's formulation_id, or a composition"
                raise InvalidInputError(cause, "heel")
            oxides = glass_fractions(heel.composition, site.plant.components, "heel.composition")
            self._batched[HEEL] = [*oxides, *self._traces(heel.traces, "heel.traces")]
            self._inventory_kg[HEEL] = heel.oxide_mass_kg
            self._require_plausible(self._batched[HEEL, len(oxides) :].tolist(), 1, "heel.traces")
            heel_rsd(site, heel.rsd or 0.0)  # a wrong name is a fault of the request, not of a feed
        self._sources = self._batched * columns.retention
        self.volumes = Volumes(site, conditions, added_kg)
        self._glass_kg = float(self._inventory_kg @ self._sources @ columns.mass)
        self._finest_step_kg = float(site.resolution_kg.min())

    @classmethod
    def of(cls, site: Site, options: Options) -> Self:
        return cls(site, options, site.chemical_vector(options.added_kg, "added_kg"))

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
        self.volumes.require_known(feed, analysis)
        self._require_batch(feed, analysis)
        return analysis

    def charge(self, feeds: Sequence[Feed], analyses: Sequence[Analysis]) -> Charge:
        plant, columns, count = self.site.plant, self.site.columns, len(feeds)
        waste, analysis_sd = self._wastes(feeds, analyses)
        sources = np.repeat(self._sources[None], count, axis=0)
        sources[:, WASTE] = waste * columns.retention

        size_per_kg, source_rsd, waste_share = np.zeros((3, count, len(self._sources)))
        size, glass_per_kg = np.empty(count), sources @ columns.mass
        for row, (feed, analysis) in enumerate(zip(feeds, analyses, strict=True)):
            if feed.glass_mass_kg is not None:
                size[row], size_per_kg[row] = feed.glass_mass_kg, glass_per_kg[row]
            elif feed.vessel_volume_l is not None:
                size[row], size_per_kg[row] = self.volumes.filling(feed, analysis)
            else:
                size[row], size_per_kg[row, WASTE] = _oxide_kg(feed, analysis), 1
        source_rsd[:, WASTE] = [
            plant.volume_rsd if f.volume_rsd is None else f.volume_rsd for f in feeds
        ]
        source_rsd[:, CHEMICALS] = self.site.assay_rsd
        waste_share[:, WASTE] = 1
        waste_share[:, HEEL] = self.heel.waste_loading if self.heel else 0
        inventory_kg = np.repeat(self._inventory_kg[None], count, axis=0)
        retained_sd = analysis_sd * columns.retention
        charge = Charge(
            sources, inventory_kg, size_per_kg, size, waste_share, retained_sd, source_rsd
        )
        if self._inventory_kg[HEEL] or any(own.undetected is not None for own in analyses):
            rows = zip(feeds, analyses, waste, analysis_sd, source_rsd[:, WASTE], strict=True)
            charge = self._with_further_errors(charge, [Waste(*row) for row in rows])
        if self.volumes.capacity_l:
            charge = replace(charge, room=self.volumes.room(charge, feeds, analyses))
        return charge

    def contents_l(self, feed: Feed) -> float:
        """With a feed whose size is its own amount."""
        analysis = self.read(feed)
        self.volumes.require_volume(analysis)
        return self.volumes.contents_l(analysis, _oxide_kg(feed, analysis))

    def transfer(self, feed: Feed) -> dict[str, float]:
        """The feed in the vessel, if nothing more is dosed: its volume, if known, and oxides."""
        analysis, nothing_more = self.read(feed), np.zeros(len(self.site.stock_kg))
        oxide_kg = float(self.charge([feed], [analysis]).amounts_kg(nothing_more)[0, WASTE])
        per_l = analysis.oxide_kg_per_l
        return ({"volume_l": oxide_kg / per_l} if per_l else {}) | {"oxide_mass_kg": oxide_kg}

    def errors_handed_on(self, feed: Feed, feed_oxide_kg: float, doses_kg: Floats) -> CarriedErrors:
        """What a heel of this batch will carry, once `doses_kg` have been added."""
        analysis = self.read(feed)
        (content,), (sd,) = self._wastes([feed], [analysis])
        waste = Waste(
            feed, analysis, content, sd, self.charge([feed], [analysis]).source_rsd[0, WASTE]
        )
        amounts_kg = self._inventory_kg + np.pad(doses_kg, 1)
        batched_kg = feed_oxide_kg + amounts_kg @ self._batched @ self.site.columns.mass
        amounts_kg[WASTE] = feed_oxide_kg
        return hand_on(
            self.site, waste, self._carried(waste), amounts_kg / batched_kg, doses_kg / batched_kg
        )

    def _wastes(self, feeds: Sequence[Feed], analyses: Sequence[Analysis]) -> tuple[Floats, Floats]:
        """What a kg of each feed's oxides holds, before melter losses, and its analysis error."""
        plant, oxides = self.site.plant, len(self.site.plant.components)
        waste, analysis_sd = np.zeros((2, len(feeds), self.site.columns.size))
        waste[:, :oxides] = [analysis.oxides for analysis in analyses]
        analysis_sd[:, :oxides] = [analysis.oxide_sd for analysis in analyses]
        if plant.traces:
            waste[:, oxides:] = [self._traces(feed.traces, "feed.traces") for feed in feeds]
            waste[:, oxides:] /= [[analysis.oxide_kg_per_l or 1] for analysis in analyses]
            analysis_sd[:, oxides:] = waste[:, oxides:] * [
                [feed.trace_rsd(name, trace.rsd) for name, trace in plant.traces.items()]
                for feed in feeds
            ]
        return waste, analysis_sd

    def _carried(self, waste: Waste) -> Carried | None:
        if not (self.heel and self.heel.oxide_mass_kg):
            return None
        return Carried.of(self.site, self.heel, self._batched[HEEL], waste)

    def _with_further_errors(self, charge: Charge, wastes: list[Waste]) -> Charge:
        """Those of the heel, and of analytes below detection."""
        site, retention = self.site, self.site.columns.retention
        heels = [self._carried(waste) for waste in wastes]
        bounded = _stacked(
            [bounded_errors(site, waste, heel) for waste, heel in zip(wastes, heels, strict=True)]
        )
        charge = replace(charge, bounded_errors=bounded * retention if bounded.size else None)
        if not (carried := [heel for heel in heels if heel]):
            return charge
        assays = np.array([heel.assay_shifts(site) for heel in carried])
        independent = _stacked([heel.independent_shifts() for heel in carried])
        shifts = np.hstack([np.pad(assays, [(0, 0), (1, 1), (0, 0)]), independent])
        shared_sd = np.array([heel.shared_sd for heel in carried])
        if not (shared_sd.any() or shifts.any()):
            return charge
        return replace(charge, heel_errors=HeelErrors(shared_sd * retention, shifts * retention))

    def _require_batch(self, feed: Feed, analysis: Analysis) -> None:
        """There must be a batch to speak of, and the feed must be a part of it."""
        if feed.glass_mass_kg is not None:
            feed_kg = feed.glass_mass_kg - self._glass_kg
        else:
            feed_kg = _oxide_kg(feed, analysis)
            if feed.vessel_volume_l is not None:
                free_l, litres_per_kg = self.volumes.filling(feed, analysis)
                room_l = free_l - float(self._inventory_kg @ litres_per_kg)
                if room_l <= 0:
                    taken_l = feed.vessel_volume_l - room_l
                    cause = f"the heel and the chemicals already take {taken_l:.6g} L"
                    raise InvalidInputError(cause, "feed.vessel_volume_l")
                feed_kg = room_l / litres_per_kg[WASTE]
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


def _stacked(rows: list[Floats]) -> Floats:
    """(feeds, errors, columns), without the errors that no feed has."""
    stacked = np.array(rows)
    kept: Floats = stacked[..., stacked.any(axis=(*range(stacked.ndim - 2), -1)), :]
    return kept


def _oxide_kg(feed: Feed, analysis: Analysis) -> float:
    """Of a feed whose size is its own amount."""
    return feed.oxide_mass_kg or (feed.volume_l or 0) * (analysis.oxide_kg_per_l or 0)
