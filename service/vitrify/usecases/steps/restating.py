"""A step may restate a figure only as a new measurement would. Nothing comes out of a vessel."""

from collections.abc import Iterator
from itertools import chain
from math import inf, sqrt

import numpy as np

from vitrify.chemistry.analysis import Analysis
from vitrify.chemistry.feed import Feed
from vitrify.chemistry.species import retained_element
from vitrify.errors import InvalidInputError
from vitrify.formulation.limits import CAPACITY
from vitrify.formulation.request import StepRequest
from vitrify.formulation.site import Site
from vitrify.formulation.vessel import Vessel
from vitrify.usecases.steps.record import LEVELS, MelterBatch, Step, in_lower_case

# How much lower a second measurement may be, as a share of the first.
LIQUID_LEEWAY = 0.02
HEEL_LEEWAY = 0.25  # a level near the bottom is hard to read
_SD_OF_A_DIFFERENCE = 3 * sqrt(2)
_UNITS = {"volume_l": "L", "oxide_mass_kg": "kg"}

_Faults = Iterator[tuple[str, str]]
"""Each field, and the cause."""


def require_consistent(site: Site, batch: MelterBatch, request: StepRequest) -> None:
    """With every step since the last amendment, so that small falls cannot add up."""
    latest = batch.latest.id
    if request.amends is not None:
        if request.amends != latest:
            raise InvalidInputError(f"the batch's latest step is {latest}", "amends")
        return
    amended = max((i for i, step in enumerate(batch.steps) if step.request.amends), default=0)
    earlier, transfer = batch.steps[amended:], Vessel.of(site, request).transfer(request.feed)
    changes = chain(
        _falls(site, earlier, request, transfer),
        _looser_settings(batch, earlier, request),
        _analysis_faults(site, batch, earlier, request.feed),
    )
    if change := next(changes, None):
        field, cause = change
        way_out = f'If the earlier figure was a mistake, add "amends": "{latest}"'
        raise InvalidInputError(f"{cause}. {way_out}", field)


def reweighing_kg(site: Site, chemical: str, kg: float) -> float:
    """How far two weighings of the same total may differ."""
    own = (it for name, it in site.plant.chemicals.items() if name.lower() == chemical.lower())
    return next((2 * it.dosing_tolerance * kg + it.resolution_kg for it in own), 0.0)


def _falls(
    site: Site, earlier: list[Step], now: StepRequest, transfer: dict[str, float]
) -> _Faults:
    def fall(field: str, before: float, amount: float | None, leeway: float, unit: str) -> _Faults:
        if amount is not None and amount < before - leeway:
            yield field, f"{before:g} {unit} had gone in already: give the total so far"

    now_kg, feed = in_lower_case(now.added_kg), now.feed
    volume_rsd = site.plant.volume_rsd if feed.volume_rsd is None else feed.volume_rsd
    feed_leeway = max(LIQUID_LEEWAY, _SD_OF_A_DIFFERENCE * volume_rsd)
    for step in reversed(earlier):
        for name, kg in step.request.added_kg.items():
            leeway = reweighing_kg(site, name, kg)
            yield from fall(f"added_kg.{name}", kg, now_kg.get(name.lower(), 0), leeway, "kg")
        for field, unit in (("added_water_l", "L"), ("added_sucrose_kg", "kg")):
            before = step.stated(field) or 0
            yield from fall(field, before, getattr(now, field), before * LIQUID_LEEWAY, unit)
        if step.has_measured_transfer:
            then = step.transfer
            size = next(size for size in transfer if size in then)  # litres, if both have them
            leeway, unit = then[size] * feed_leeway, f"{_UNITS[size]} of feed"
            yield from fall(f"feed.{feed.basis}", then[size], transfer[size], leeway, unit)
        if step.request.heel and now.heel:
            for size, unit in _UNITS.items():
                before, amount = getattr(step.request.heel, size) or 0, getattr(now.heel, size)
                yield from fall(f"heel.{size}", before, amount, before * HEEL_LEEWAY, unit)


def _looser_settings(batch: MelterBatch, earlier: list[Step], request: StepRequest) -> _Faults:
    known = batch.conditions
    for field in LEVELS:
        before, now = getattr(known, field), getattr(request, field)
        if now is not None and now < before:
            yield field, f"this batch is held to {before}; it may only be raised"
    for step in earlier:  # a capacity that gave no recipe may be tried again, with less to spare
        if step.glass and (request.vessel_capacity_l or 0) > (step.stated(CAPACITY) or inf):
            yield CAPACITY, f"this batch's vessel holds {step.stated(CAPACITY):g} L"
    named = [heel and heel.formulation_id for heel in (known.heel, request.heel)]
    if named[0] and named[1] and named[0] != named[1]:
        service = batch.latest.service
        if MelterBatch.read(service, named[0]).id != MelterBatch.read(service, named[1]).id:
            yield "heel.formulation_id", f"this batch's heel is of {named[0]}"


def _analysis_faults(site: Site, batch: MelterBatch, earlier: list[Step], feed: Feed) -> _Faults:
    known, now = batch.feed, site.reader.read(feed)
    if (before := _read(site, known)) is None:
        return
    if _is_same(before, now):
        was = {retained_element(name): rsd for name, rsd in _rsd_by_analyte(before)}
        for name, rsd in _rsd_by_analyte(now):
            if rsd < (least := was.get(retained_element(name), 0)):
                yield "feed.rsd", f"this analysis has an rsd of {least:g} for {name}, not {rsd:g}"
        return
    if any(_is_same(_read(site, step.request.feed), now) for step in earlier):
        cause = "a later analysis has replaced this one: give that, or leave the feed out"
        yield "feed.composition", cause
    elements = {retained_element(name) for name in now.analytes}
    shares = zip(before.analytes, before.analyte_shares.tolist(), strict=True)
    if lost := [name for name, x in shares if x and retained_element(name) not in elements]:
        cause = f"the batch's analysis has {', '.join(lost)} too: give each, as 0 if there is none"
        yield "feed.composition", cause


def _read(site: Site, feed: Feed) -> Analysis | None:
    """None if the plant no longer takes it, so that it has to be replaced."""
    try:
        return site.reader.read(feed)
    except InvalidInputError:
        return None


def _is_same(one: Analysis | None, other: Analysis) -> bool:
    """In any unit or spelling."""
    if one is None:
        return False
    first, second = (own.oxides * (own.oxide_kg_per_l or 1) for own in (one, other))
    return np.allclose(first, second, rtol=1e-4, atol=0)


def _rsd_by_analyte(analysis: Analysis) -> Iterator[tuple[str, float]]:
    return zip(analysis.analytes, analysis.analyte_rsd.tolist(), strict=True)
