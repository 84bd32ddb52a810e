"""The errors of a heel: which of them move with the new batch's own, and what a batch hands on.

Without them, a chain of batches would hide a share of one analysis's error in each heel.
Arrays are for a kg of heel oxides, over the site's columns, and before melter losses.
"""

import hashlib
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from vitrify.arrays import Floats
from vitrify.chemistry.analysis import Analysis
from vitrify.chemistry.components import OTHERS, component_name
from vitrify.chemistry.feed import Feed
from vitrify.chemistry.layout import rsd_of
from vitrify.formulation.heel import CarriedAnalysis, CarriedErrors, Heel
from vitrify.formulation.site import Site

MOST_ANALYSES = 8  # those that left less error in a heel then count as independent


class Waste(NamedTuple):
    """A kg of one feed's oxides, with its errors."""

    feed: Feed
    analysis: Analysis
    content: Floats
    analysis_sd: Floats
    volume_rsd: float

    @property
    def undetected(self) -> Floats:
        undetected = np.zeros(len(self.content))
        if self.analysis.undetected is not None:
            undetected[: len(self.analysis.oxides)] = self.analysis.undetected
        return undetected

    @property
    def digest(self) -> str:
        """The same for one analysis in any unit or spelling."""
        shares = " ".join(f"{share:.4g}" for share in self.analysis.oxides.tolist() if share)
        return hashlib.sha256(shares.encode()).hexdigest()[:16]


class Carried(NamedTuple):
    """A heel's errors, as they bear on one new feed."""

    shared_sd: Floats
    """Of each column: the error that comes from this feed's own analysis."""
    other_analyses: list[tuple[CarriedAnalysis, Floats]]
    undetected: Floats
    chemicals_kg: Floats
    dosing_kg: Floats
    others: Floats
    """(errors, columns)"""

    @classmethod
    def of(cls, site: Site, heel: Heel, content: Floats, waste: Waste) -> "Carried":
        if heel.errors is not None:
            return _handed_on(site, heel.errors, waste)
        if heel.rsd is None:
            return _as_if_from(site, heel, content, waste)
        none, unused = np.zeros(len(content)), np.zeros(len(site.stock_kg))
        return cls(none, [], none, unused, unused, np.diag(content * heel_rsd(site, heel.rsd)))

    def assay_shifts(self, site: Site) -> Floats:
        """(chemicals, columns). One lot of a chemical lasts many batches, and so does its error."""
        shifts: Floats = (self.chemicals_kg * site.assay_rsd)[:, None] * site.chemical_oxides
        return shifts

    def independent_shifts(self) -> Floats:
        """(errors, columns)"""
        apart = np.sqrt(sum((sd**2 for _, sd in self.other_analyses), 0 * self.shared_sd))
        return np.vstack([self.others, np.diag(apart)])


def bounded_errors(site: Site, waste: Waste, heel: Carried | None) -> Floats:
    """(2, errors, columns), of waste and heel: undetected columns, then the heel's doses."""
    size, undetected = site.columns.size, waste.undetected
    errors = np.zeros((2, size + 2 * len(site.stock_kg), size))
    errors[0, :size] = -np.diag(undetected)
    if waste.analysis.oxide_kg_per_l is None:  # weighed as oxides, so that others take their place
        errors[0, :size] += np.outer(undetected, waste.content * site.columns.mass)
        errors[0] /= max(1 - undetected.sum(), 1e-9)
    if heel:
        doses = heel.dosing_kg[:, None] * site.chemical_oxides
        errors[1] = np.vstack([-np.diag(heel.undetected), doses, -doses])
    return errors


def heel_rsd(site: Site, rsd: float | Mapping[str, float]) -> Floats:
    """For each column. Those that a heel does not name take the plant's error."""
    if not isinstance(rsd, Mapping):
        return np.full(site.columns.size, rsd)
    plant = site.plant
    stated = {
        text if text in plant.traces else component_name(text, f"heel.rsd.{text}"): own
        for text, own in rsd.items()
    }
    oxides = {name: own for name, own in stated.items() if name not in plant.traces}
    return np.array(
        [rsd_of(name, oxides, rsd_of(name, plant.feed.rsd)) for name in plant.components]
        + [stated.get(name, trace.rsd) for name, trace in plant.traces.items()]
    )


def hand_on(
    site: Site, waste: Waste, heel: Carried | None, per_kg: Floats, dosed_per_kg: Floats
) -> CarriedErrors:
    """The errors of a batch that holds `per_kg` of each source in a kg of its oxides.

    `dosed_per_kg` is the part of each chemical that was ordered, and not reported as weighed.
    """
    own, chemicals_kg, old = per_kg[0], per_kg[1:-1], per_kg[-1]
    analysis_sd, undetected = own * waste.analysis_sd, own * waste.undetected
    dosing_kg, others = (
        dosed_per_kg * site.dosing_tolerance,
        [own * waste.volume_rsd * waste.content],
    )
    earlier = []
    if heel:
        analysis_sd, undetected = (
            analysis_sd + old * heel.shared_sd,
            undetected + old * heel.undetected,
        )
        chemicals_kg, dosing_kg = (
            chemicals_kg + old * heel.chemicals_kg,
            dosing_kg + old * heel.dosing_kg,
        )
        others += list(old * heel.others)
        earlier = [(kept.feed_id, kept.digest, old * sd) for kept, sd in heel.other_analyses]
    earlier.sort(key=lambda kept: -float(kept[2] @ site.columns.mass))
    analyses = [(waste.feed.id, waste.digest, analysis_sd), *earlier]
    others += [row for *_, sd in analyses[MOST_ANALYSES:] for row in np.diag(sd)]
    rows = np.reshape([row for row in others if row.any()], (-1, site.columns.size))
    if len(rows) > site.columns.size:  # the same covariance, in fewer rows
        rows = np.linalg.qr(rows).R

    def named(amounts: Floats, names: tuple[str, ...] = site.columns.names) -> dict[str, float]:
        return {name: x for name, x in zip(names, amounts.tolist(), strict=True) if x}

    return CarriedErrors(
        analyses=tuple(
            CarriedAnalysis(feed_id=feed_id, digest=digest, sd=named(sd))
            for feed_id, digest, sd in analyses[:MOST_ANALYSES]
        ),
        undetected=named(undetected),
        chemicals_kg=named(chemicals_kg, tuple(site.plant.chemicals)),
        dosing_kg=named(dosing_kg, tuple(site.plant.chemicals)),
        others=tuple(map(named, rows)),
    )


def _handed_on(site: Site, errors: CarriedErrors, waste: Waste) -> Carried:
    """The plant may have changed since: an oxide that it no longer names counts as Others."""
    columns, digest = site.columns, waste.digest

    def vector(amounts: Mapping[str, float]) -> Floats:
        unnamed = sum(x for name, x in amounts.items() if name not in columns.names)
        return columns.vector(amounts) + columns.vector({OTHERS: unnamed})

    shared_sd, other_analyses = np.zeros(columns.size), []
    for kept in errors.analyses:
        if kept.digest == digest or (kept.feed_id and kept.feed_id == waste.feed.id):
            shared_sd += vector(kept.sd)
        else:
            other_analyses.append((kept, vector(kept.sd)))
    chemicals_kg, dosing_kg = (
        np.array([own.get(name, 0.0) for name in site.plant.chemicals])
        for own in (errors.chemicals_kg, errors.dosing_kg)
    )
    others = np.reshape([vector(row) for row in errors.others], (-1, columns.size))
    return Carried(
        shared_sd, other_analyses, vector(errors.undetected), chemicals_kg, dosing_kg, others
    )


def _as_if_from(site: Site, heel: Heel, content: Floats, waste: Waste) -> Carried:
    """A heel of unknown origin is taken as made from this feed, which is the safe case.

    It holds as much of the feed as its main oxide allows, and the rest is chemicals, as dosed.
    """
    main = (waste.content * site.columns.mass).argmax()
    share = max(min(content[main] / waste.content[main], 1), heel.waste_loading)
    from_waste = np.where(
        site.chemical_oxides.any(axis=0), np.minimum(content, share * waste.content), content
    )
    has_some = waste.content > 0
    ratio = from_waste / np.where(has_some, waste.content, np.inf)
    shared_sd = np.where(has_some, ratio * waste.analysis_sd, from_waste * heel_rsd(site, {}))
    chemicals_kg = np.maximum((content - from_waste) @ site.chemicals_in_oxides, 0)
    dosing_kg, transfer = chemicals_kg * site.dosing_tolerance, waste.volume_rsd * from_waste
    return Carried(shared_sd, [], ratio * waste.undetected, chemicals_kg, dosing_kg, transfer[None])
