"""The same predictions with wider intervals: what serves between an alarm and a retraining."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vitrify.arrays import Floats
from vitrify.learning.drift import USUAL_REACH
from vitrify.learning.expectation import Observation, normal_reach
from vitrify.learning.record import record_of
from vitrify.surrogates.combinations import blend
from vitrify.uncertainty.calibration import LEVELS, USUAL_LEVEL, Judged
from vitrify.uncertainty.multipliers import NormalMultiplier
from vitrify.uncertainty.predictor import ConformalMultiplier, Multiplier, Predictor
from vitrify.uncertainty.property_model import PropertyModel, from_modelled

LEAST_WIDENING = 1.25
MOST_WIDENING = 100.0
"""Over all the alarms since a model was trained."""

_SHARE_TRUSTED = 0.8
_ONE_SIDED_REACH = normal_reach(2 * USUAL_LEVEL - 1)
_LEAST_SD_OF_LOG_ODDS = 0.1
_GRID = 10_000


def widening_of(model: PropertyModel) -> float:
    """How many times wider its intervals are than when it was trained."""
    data = model.record.get("data", {})
    note = data.get("widening")
    factor = note.get("factor") if isinstance(note, dict) else None
    return max(factor, 1.0) if isinstance(factor, float) else 1.0


def widened(
    model: PropertyModel, version: int, since_change: Sequence[Observation]
) -> PropertyModel | None:
    """Wide enough for these measurements. None if it is as wide as a model may be made."""
    so_far = widening_of(model)
    if so_far >= MOST_WIDENING * (1 - 1e-9):
        return None
    widen = _for_verdicts if model.scale == "logit" else _for_values
    predictor, factor = widen(model.predictor, since_change, MOST_WIDENING / so_far)
    note = {"of_version": version, "factor": so_far * factor, "measurements": len(since_change)}
    record = model.record | {"data": model.record["data"] | {"widening": note}}
    return replace(model, predictor=predictor, record=record | _judged_again(model, factor))


def _judged_again(model: PropertyModel, factor: float) -> dict[str, object]:
    """The record's figures of the intervals, once those are `factor` times as wide.

    They come from the held-out points that the record keeps. The errors stay as they were.
    """
    record = record_of(model)
    report, points = record.held_out, record.parity
    if points is None:
        return {"held_out": None}
    if report is None or not report.mean_width or points.half_width is None:
        return {"held_out": None, "parity": points.model_dump() | {"half_width": None}}
    half_width = factor * np.array(points.half_width)
    relative = {it.confidence: it.mean_width / report.mean_width for it in report.levels}
    half_widths = np.outer(half_width, [relative.get(level, np.nan) for level in LEVELS])
    again = Judged(np.array(points.measured), np.array(points.predicted), half_widths)
    errors = report.model_dump(include={"rmse", "r_squared"})
    return {
        "held_out": again.regression_report().model_dump() | errors,
        "parity": points.model_dump() | {"half_width": half_width.tolist()},
    }


def _for_values(
    predictor: Predictor, seen: Sequence[Observation], most: float
) -> tuple[Predictor, float]:
    """By medians, so that one wrong entry does not set the width."""
    errors = np.array([it.standard_error for it in seen])
    bias = float(np.median(errors))
    scatter = max(float(np.median(np.abs(errors - bias))) / normal_reach(0.5), 1)
    # A run that raised an alarm is short and unlucky, so slight extra scatter is no evidence.
    scatter = max(scatter / (1 + 1 / np.sqrt(len(errors))), 1)
    reach = max(
        abs(bias) + _ONE_SIDED_REACH * scatter,
        USUAL_REACH * np.hypot(bias, scatter) if abs(bias) < scatter else 0,
        np.quantile(np.abs(errors), _SHARE_TRUSTED, method="inverted_cdf"),
    )
    model_sd, process_sd = np.median([(it.model_sd, it.process_sd) for it in seen], axis=0)
    needed_sd = reach / USUAL_REACH * np.hypot(model_sd, process_sd)
    needed = np.sqrt(max(needed_sd**2 - process_sd**2, 0)) / max(model_sd, 1e-12)
    factor = min(max(float(needed), LEAST_WIDENING), most)
    return replace(predictor, multiplier=_times(predictor.multiplier, factor)), factor


def _times(multiplier: Multiplier, factor: float) -> Multiplier:
    if isinstance(multiplier, NormalMultiplier):
        return NormalMultiplier(multiplier.factor * factor)
    if isinstance(multiplier, ConformalMultiplier):
        return ConformalMultiplier(multiplier.scores * factor)
    quantiles = np.array([multiplier.at(rank / _GRID) for rank in range(1, _GRID)])
    return ConformalMultiplier(quantiles * factor)


def _for_verdicts(
    predictor: Predictor, seen: Sequence[Observation], most: float
) -> tuple[Predictor, float]:
    """Variance is added, since a classifier's interval may have no width to multiply."""
    passed, mean, model_sd = np.array([(s.value, s.mean, s.model_sd) for s in seen]).T
    share = (passed.sum() + 0.5) / (len(seen) + 1)
    typical_sd = max(float(np.median(model_sd)), _LEAST_SD_OF_LOG_ODDS)
    factors = np.geomspace(min(LEAST_WIDENING, most), most, 100)
    added = (factors**2 - 1) * typical_sd**2
    reach: Floats = USUAL_REACH * np.sqrt(model_sd**2 + added[:, None])
    low, high = (from_modelled(mean + side * reach, "logit").mean(1) for side in (-1, 1))
    enough = (low <= share) & (share <= high)
    first = int(enough.argmax()) if enough.any() else -1
    weight = (predictor.multiplier.at(USUAL_LEVEL) / USUAL_REACH) ** 2
    variance = blend([predictor.variance], weight, added[first])
    return replace(predictor, variance=variance, multiplier=NormalMultiplier()), float(
        factors[first]
    )
