"""Whether the very model that will serve agrees with rows of glasses, whatever its record says."""

from dataclasses import replace

import numpy as np

from vitrify.errors import InvalidInputError
from vitrify.learning.mistakes import likely_mistake, squared_error
from vitrify.learning.record import record_of
from vitrify.learning.samples import regrouped
from vitrify.learning.shortfall import falls_short
from vitrify.surrogates.base import Sample, Surrogate
from vitrify.uncertainty.calibration import USUAL_LEVEL
from vitrify.uncertainty.property_model import PropertyModel, Scale, from_modelled

_UNEXPLAINED = 0.2  # of the values' variance: a model that leaves less made no gross mistake
_SOUND, _POOR = 0.5, 3  # of that variance, on rows that a model never saw
_MOST_EXCESS = 2  # of the mean squared error on a model's own rows, over the held-out one
_FAIR_COVER = 0.8

WHAT_TO_CHECK = (
    "Check the order and unit of its inputs, the scale and unit of what it predicts, and that it is"
    " a model of this column"
)


def describe_misfit(mean: Surrogate, sample: Sample, scale: Scale, mistake: str | None) -> str:
    error = squared_error(mean.predict(sample.glasses), sample, scale) ** 0.5
    cause = f"Most likely {mistake}" if mistake else WHAT_TO_CHECK
    return (
        f"its root mean squared error on {len(sample.values)} rows is {error:.3g}, where their"
        f" standard deviation is {sample.values.std():.3g}. {cause}"
    )


def misfit_on_unseen_rows(mean: Surrogate, sample: Sample, scale: Scale) -> str | None:
    """A sound model may miss rows that it never saw, so only a mistake with a name counts."""
    variance = sample.values.var()
    if squared_error(mean.predict(sample.glasses), sample, scale) <= _UNEXPLAINED * variance:
        return None
    mistake = likely_mistake(mean, sample, scale, _SOUND * variance, _POOR * variance)
    return describe_misfit(mean, sample, scale, mistake) if mistake else None


def misfit_on_own_rows(model: PropertyModel, sample: Sample) -> str | None:
    """No model does clearly worse on its own rows than its record says of held-out ones."""
    record, mean, scale = record_of(model), model.predictor.mean, model.scale
    if report := record.held_out:
        claimed = report.rmse**2
    elif record.classification:
        claimed = record.classification.brier
    else:
        return None
    predicted = mean.predict(sample.glasses)
    error = squared_error(predicted, sample, scale) - 1e-12 * sample.values.var()
    mistake = likely_mistake(mean, sample, scale, claimed) if error > 1.01 * claimed else None
    if mistake or error > _MOST_EXCESS * claimed:
        misfit = describe_misfit(mean, sample, scale, mistake)
        return f"its record claims an error of {claimed**0.5:.3g}, but {misfit}"
    return _lost_cover(model, sample, report.coverage) if report and report.coverage else None


def _lost_cover(model: PropertyModel, sample: Sample, claimed: float) -> str | None:
    if claimed < _FAIR_COVER:  # the record admits it, and the gate objects
        return None
    try:
        half_width = model.predictor.half_width(sample.glasses, USUAL_LEVEL)
    except InvalidInputError:  # it has no such interval, and so fits no plant that needs one
        return None
    predicted = model.predictor.mean.predict(sample.glasses)
    held = (np.abs(sample.values - predicted) <= half_width + 1e-9)[sample.tests(predicted)]
    if not falls_short(int(held.sum()), len(held), _FAIR_COVER):
        return None
    return (
        f"its record claims that its 90% intervals held {claimed:.0%} of the rows, but they hold"
        f" {held.mean():.0%}"
    )


def misfit_on_rows_of(model: PropertyModel, sample: Sample, scale: Scale) -> str | None:
    """On the rows of another model of the same property, whose values are on `scale`."""
    glasses = regrouped(sample.glasses, sample.components, model.components)
    values = sample.values
    if scale != model.scale:
        with np.errstate(all="ignore"):
            values = np.log(values) if model.scale == "log" else from_modelled(values, scale)
    rows = replace(sample, components=model.components, glasses=glasses, values=values)
    # Far outside its range a sound model may say anything.
    room = model.highest - model.lowest + 0.01
    is_near = ((glasses >= model.lowest - room) & (glasses <= model.highest + room)).all(axis=1)
    rows = rows.take(np.flatnonzero(is_near & np.isfinite(values)))
    if not len(rows.values) or (rows.bounds is not None and rows.bounds.all()):
        return None
    return misfit_on_unseen_rows(model.predictor.mean, rows, model.scale)
