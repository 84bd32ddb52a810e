"""A challenger from the champion's own rows and the measurements since, with its contest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from pydantic import JsonValue

from vitrify.arrays import Flags, Floats, Integers
from vitrify.learning.contest import LEAST_ROWS, Contest, contest, too_few_rows
from vitrify.learning.drift import USUAL_REACH
from vitrify.learning.recalibration import widening_of
from vitrify.learning.shifts import Levels, find_levels
from vitrify.learning.training import TrainingSettings, train, valid_range
from vitrify.spec import Spec
from vitrify.surrogates.base import Sample
from vitrify.uncertainty.calibration import USUAL_LEVEL
from vitrify.uncertainty.fits import Fits
from vitrify.uncertainty.folds import inseparable_sets
from vitrify.uncertainty.property_model import Origin, PropertyModel

MOST_RECENT = 200


class Shift(Spec):
    """A step in the level of the property."""

    first_measurement: str
    """The id of the first measurement after it."""
    step: float
    """On the modelling scale. It was added to the label of every earlier row."""


class RetrainingNote(Spec):
    """`data.retraining` in a challenger's record."""

    measurements: int
    """How many it was trained on, beside the champion's datasets."""
    shifts: list[Shift]
    """Oldest first. The stored datasets keep the labels as they were measured."""
    contest: Contest
    """Against the champion."""


@dataclass(frozen=True)
class Material:
    """All that a challenger is made from. Both samples have the champion's components."""

    champion: PropertyModel
    champion_version: int
    settings: TrainingSettings
    base: Sample
    """The rows of the champion's datasets. There may be none."""
    measured: Sample
    """Oldest first."""
    ids: Sequence[str]
    is_new: Flags
    """For each measurement, whether the champion was fitted without it."""
    origin: Origin
    data: Mapping[str, JsonValue]
    celsius: float | None = None
    """For a champion that records no temperature."""


def retrain(material: Material, workers: int = 1) -> tuple[PropertyModel, RetrainingNote]:
    """The challenger uses every row. A twin, which never sees the held-out ones, is judged."""
    measured, version = material.measured, material.champion_version
    errors, sd = _errors_from_base(material)
    everything = np.arange(len(measured.values))
    levels = find_levels(errors, sd)
    judged, withheld = _held_out(material, levels.starts[-1] if levels.starts else 0)
    if len(judged) < LEAST_ROWS:
        result = too_few_rows(version, len(judged))
    else:
        kept = everything[~withheld]
        twin = _trained(material, kept, find_levels(errors[kept], sd[kept]), {}, workers)
        result = contest(twin, material.champion, version, measured.take(judged))
    before = np.append(levels.base_offset, levels.offsets)
    shifts = [
        Shift(first_measurement=material.ids[row], step=float(before[row] - before[row + 1]))
        for row in levels.starts
        if row or len(material.base.values)
    ]
    note = RetrainingNote(measurements=len(everything), shifts=shifts, contest=result)
    data = {**material.data, "retraining": note.model_dump(mode="json")}
    return _trained(material, everything, levels, data, workers), note


def _errors_from_base(material: Material) -> tuple[Floats, Floats]:
    """A pass or a fail cannot be moved to another level, so it shows no error here."""
    champion, measured, settings = material.champion, material.measured, material.settings
    if champion.scale == "logit" or not len(measured.values):
        return np.zeros(len(measured.values)), np.ones(len(measured.values))
    mean = champion.predictor.mean
    if len(material.base.values):
        mean = Fits(settings.surrogate, material.base, settings.seed).whole.mean
    reach = champion.predictor.half_width(measured.glasses, USUAL_LEVEL) / widening_of(champion)
    return measured.values - mean.predict(measured.glasses), np.maximum(reach / USUAL_REACH, 1e-12)


def _held_out(material: Material, since: int) -> tuple[Integers, Flags]:
    """Every other new glass since the last step, from the newest; and those with any replicates.

    Holding out all the newest would hide a recent step from the twin.
    """
    measured = material.measured
    recent = (since + np.flatnonzero(material.is_new[since:]))[-MOST_RECENT:]
    if not len(recent):
        return recent, np.zeros(len(measured.values), bool)
    sets = inseparable_sets(measured)
    withheld = np.isin(sets, list(dict.fromkeys(sets[recent][::-1]))[::2])
    return recent[withheld[recent]], withheld


def _trained(
    material: Material, rows: Integers, levels: Levels, data: Mapping[str, JsonValue], workers: int
) -> PropertyModel:
    champion, base, new = material.champion, material.base, material.measured.take(rows)
    groups = np.concatenate([base.groups, base.groups.max(initial=0) + 1 + new.groups])
    sources = [""] * len(base.values) if base.sources is None else base.sources.tolist()
    sources += [f"measurement {material.ids[row]}" for row in rows.tolist()]
    as_measured = Sample(
        base.components,
        np.vstack([base.glasses, new.glasses]),
        np.concatenate([base.values, new.values]),
        groups,
        np.array(sources, object),
        held_out_by=base.held_out_by,
        bounds=None if base.bounds is None else np.pad(base.bounds, (0, len(rows))),
    )
    offsets = np.append(np.full(len(base.values), levels.base_offset), levels.offsets)
    model = train(
        replace(as_measured, values=as_measured.values + offsets),
        material.settings,
        workers,
        unit=champion.unit,
        scale=champion.scale,
        origin=material.origin,
        data=data,
        celsius=material.celsius if champion.celsius is None else champion.celsius,
    )
    model = replace(model, region=model.region and model.region.with_values_of(as_measured))
    if not len(base.values):
        return model
    # The champion's range may be narrower than its rows, on purpose. Only measurements extend it.
    lowest, highest = champion.lowest, champion.highest
    if len(rows):
        least, greatest = valid_range(new.glasses)
        lowest, highest = np.minimum(lowest, least), np.maximum(highest, greatest)
    lowest, highest = np.clip([lowest, highest], model.lowest, model.highest)
    return replace(model, lowest=lowest, highest=highest)
