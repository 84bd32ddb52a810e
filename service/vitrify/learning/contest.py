"""A challenger against the champion, on measurements that neither was fitted to."""

from collections.abc import Iterator

import numpy as np
from pydantic import ValidationError

from vitrify.learning.drift import TOLERATED_BIAS_SD, USUAL_REACH
from vitrify.learning.objection import Objection
from vitrify.learning.shortfall import falls_short
from vitrify.spec import Spec
from vitrify.surrogates.base import Sample
from vitrify.uncertainty.calibration import USUAL_LEVEL, log_loss
from vitrify.uncertainty.property_model import PropertyModel, from_modelled

LEAST_ROWS = 10
_WORSE = 1.15
_CLEARLY = 2.33  # standard errors: one-sided, at 1%


class Scores(Spec):
    """One model on the rows of a contest, on the modelling scale."""

    rmse: float
    """For a pass/fail property, of the chance against the outcome."""
    bias: float
    """The mean of measured less predicted."""
    coverage: float | None
    """Of the 90% intervals; null for a pass/fail property."""
    mean_width: float
    """Of the 90% intervals."""
    loss: float
    """The interval score, which adds misses to width; for a pass/fail property, the log loss."""


class Contest(Spec):
    """How a challenger fared. It stands in the challenger's record, where the gate reads it."""

    champion_version: int
    """The version that it was compared with."""
    rows: int
    """How many measurements were held out."""
    champion: Scores | None
    """Null if there were too few."""
    challenger: Scores | None
    """Of a twin that was trained in the same way, but without those measurements."""
    objections: list[Objection]
    """What the comparison holds against the challenger."""


def too_few_rows(champion_version: int, rows: int) -> Contest:
    detail = (
        f"only {rows} recent measurements could be held out to compare it with the champion, "
        f"and {LEAST_ROWS} are needed"
    )
    return Contest(
        champion_version=champion_version,
        rows=rows,
        champion=None,
        challenger=None,
        objections=[Objection(check="comparison", detail=detail)],
    )


def contest(
    challenger: PropertyModel, champion: PropertyModel, champion_version: int, unseen: Sample
) -> Contest:
    ours, theirs = _scores(challenger, unseen), _scores(champion, unseen)
    rows = len(unseen.values)
    return Contest(
        champion_version=champion_version,
        rows=rows,
        champion=theirs,
        challenger=ours,
        objections=[
            Objection(check="comparison", detail=f"on {rows} held-out measurements {fault}")
            for fault in _faults(ours, theirs, rows)
        ],
    )


def objections_on_record(candidate: PropertyModel, serving: set[int]) -> list[Objection]:
    """From the contest of a retrained model, given the versions that serve now."""
    note = candidate.record["data"].get("retraining")
    if not isinstance(note, dict):
        return []
    try:
        held = Contest.model_validate(note.get("contest"))
    except ValidationError:
        return [Objection(check="comparison", detail="its comparison on record is damaged")]
    if serving <= {held.champion_version}:
        return held.objections
    detail = f"it was compared with version {held.champion_version}, which no longer serves"
    return [*held.objections, Objection(check="comparison", detail=detail)]


def _scores(model: PropertyModel, unseen: Sample) -> Scores:
    glasses = unseen.glasses[:, [unseen.components.index(name) for name in model.components]]
    mean = model.predictor.mean.predict(glasses)
    reach = model.predictor.half_width(glasses, USUAL_LEVEL)
    if model.scale == "logit":
        errors, coverage = unseen.values - from_modelled(mean, "logit"), None
        loss = log_loss(unseen.values > 0, mean)
    else:
        errors = unseen.values - mean
        beyond = np.maximum(np.abs(errors) - reach, 0)
        coverage = float(np.mean(beyond == 0))
        loss = float(np.mean(2 * reach + 2 / (1 - USUAL_LEVEL) * beyond))
    return Scores(
        rmse=float(np.sqrt(np.mean(errors**2))),
        bias=float(errors.mean()),
        coverage=coverage,
        mean_width=2 * float(reach.mean()),
        loss=loss,
    )


def _faults(ours: Scores, theirs: Scores, rows: int) -> Iterator[str]:
    noise = 0.02 if ours.coverage is None else 0  # two near-certain classifiers differ by chance
    for name, own, other in (("error", ours.rmse, theirs.rmse), ("loss", ours.loss, theirs.loss)):
        if own > _WORSE * other + noise:
            yield f"its {name} is {own:.3g}, against the champion's {other:.3g}"
    if ours.coverage is not None and falls_short(round(ours.coverage * rows), rows, USUAL_LEVEL):
        yield f"its 90% intervals held only {ours.coverage:.0%}"
    sd = ours.rmse if ours.coverage is None else ours.mean_width / 2 / USUAL_REACH
    if abs(ours.bias) > sd * (TOLERATED_BIAS_SD + _CLEARLY / np.sqrt(rows)) + noise:
        yield f"it is off by {ours.bias:+.3g} on average"
