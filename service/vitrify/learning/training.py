"""From a table's rows and some settings to a model with its record."""

from collections.abc import Mapping
from typing import NotRequired, TypedDict, Unpack

import numpy as np
from pydantic import Field, JsonValue

from vitrify.arrays import Floats
from vitrify.errors import InvalidInputError
from vitrify.learning.cross_validation import blocked_fits, checked_sample
from vitrify.learning.drift import USUAL_REACH
from vitrify.learning.misfit import misfit_on_unseen_rows
from vitrify.learning.record import ModelRecord, ParityPoints, library_versions
from vitrify.learning.tuning import TunedFit, Tuning
from vitrify.spec import Spec
from vitrify.surrogates.base import Learner, Sample
from vitrify.surrogates.families import AnyLearner
from vitrify.surrogates.gaussian_process import GaussianProcess
from vitrify.uncertainty.calibration import USUAL_LEVEL, Judged
from vitrify.uncertainty.checking import check
from vitrify.uncertainty.fits import Fits
from vitrify.uncertainty.folds import DEFAULT_FOLDS
from vitrify.uncertainty.method import IntervalMethod
from vitrify.uncertainty.methods import AnyMethod, default_method
from vitrify.uncertainty.property_model import Origin, PropertyModel, Scale
from vitrify.uncertainty.region import Region
from vitrify.uncertainty.stated import published_by
from vitrify.uncertainty.widening import width_ratio

# A least fraction under this is an impurity, and a glass without it is no extrapolation.
TRACE_FRACTION = 0.002
_LEAST_WIDENING = 1.0001


class TrainingSettings(Spec):
    """How to train a model of one property."""

    surrogate: AnyLearner = Field(default_factory=GaussianProcess)
    """The family of the model, and its settings."""
    interval: AnyMethod | None = None
    """The interval method. Left out: `scaled_conformal`, or `probability` for a classifier."""
    seed: int = Field(0, ge=0, lt=2**31, strict=True)
    """Of the folds and of every random choice in fitting."""
    folds: int = Field(DEFAULT_FOLDS, ge=2, le=20, strict=True)
    """Of the cross-validation that calibrates and judges the model. With fewer groups, one each."""
    tuning: Tuning | None = None
    """Search the surrogate's settings, afresh in each fold. The record holds those chosen."""

    def method(self) -> AnyMethod:
        """The interval method, with the default filled in. Refuses a pairing without sense."""
        method = self.interval or default_method(self.surrogate)
        method.check_pairing(self.surrogate)
        return method


class About(TypedDict):
    """What a model is of, and what it was made from."""

    unit: str
    scale: Scale
    origin: Origin
    data: Mapping[str, JsonValue]
    celsius: NotRequired[float | None]


def train(
    sample: Sample,
    settings: TrainingSettings,
    workers: int = 1,
    **about: Unpack[About],
) -> PropertyModel:
    """Fit to every row of `sample`, whose values are on the modelling scale already.

    The record judges each fold by a fit to the other folds, with an interval calibrated on the
    other folds' held-out errors. A pass/fail property has values of 1 and 0, and the `logit` scale.
    The model does not depend on `workers`, the most cores to use.
    """
    method = settings.method()
    learner = settings.tuning.around(settings.surrogate) if settings.tuning else settings.surrogate
    fits = fits_for(learner, sample, about["scale"], settings.seed, settings.folds)
    check_published(settings.surrogate, fits.sample, about["scale"])
    for needed in method.fits_needed(fits):
        needed.each(lambda own: own.whole, workers)
        _ = needed.held_out  # once, and not in every thread that calibrates
    filled_in = settings.model_copy(update={"interval": method}).model_dump(mode="json")
    if isinstance(fits.whole, TunedFit):
        filled_in["surrogate"] = fits.whole.chosen.model_dump(mode="json")
    else:
        del filled_in["tuning"]
    return recorded_model(fits, method, filled_in, workers, **about)


def fits_for(learner: Learner, sample: Sample, scale: Scale, seed: int, folds: int) -> Fits:
    """The fits that training will need, once the rows and the scale suit the learner."""
    if learner.classifies and scale != "logit":
        raise InvalidInputError(
            f"`{learner.family}` models a pass/fail property, on the `logit` scale", "scale"
        )
    if scale == "logit" and not learner.classifies:
        raise InvalidInputError(
            "a pass/fail property needs `logistic` or `gp_classifier`", "surrogate.family"
        )
    return blocked_fits(learner, checked_sample(sample, learner.classifies), seed, folds)


def check_published(learner: Learner, sample: Sample, scale: Scale) -> None:
    """Refuse a report's coefficients if they are plainly for another scale or unit."""
    if published := published_by(learner):
        mean = published.quadratic(sample.components)
        if misfit := misfit_on_unseen_rows(mean, sample, scale):
            raise InvalidInputError(misfit, "surrogate.published")


def valid_range(glasses: Floats) -> tuple[Floats, Floats]:
    """The least and greatest fraction of each component."""
    lowest = glasses.min(0)
    return np.where(lowest < TRACE_FRACTION, np.minimum(lowest, 0), lowest), glasses.max(0)


def recorded_model(
    fits: Fits,
    method: IntervalMethod,
    settings: dict[str, JsonValue],
    workers: int = 1,
    **about: Unpack[About],
) -> PropertyModel:
    """Calibrate `fits` by `method`, and judge the pairing on the same folds."""
    sample, classifies = fits.sample, fits.learner.classifies
    unit, scale, origin = about["unit"], about["scale"], about["origin"]
    predictor, *of_folds = fits.each(method.build, workers)
    judged = Judged.of(sample, zip((rows for rows, _ in fits.splits), of_folds, strict=True))
    lowest, highest = valid_range(sample.glasses)
    ratio = width_ratio(predictor, sample.glasses, lowest, highest)
    record = ModelRecord(
        data=dict(about["data"]),
        origin=origin,
        celsius=about.get("celsius"),
        rows=len(sample.values),
        family=fits.learner.family,
        interval=method.method,
        settings=settings,
        seed=fits.seed,
        libraries=library_versions(),
        held_out_by=sample.held_out_by,
        held_out=None if classifies else judged.regression_report(),
        classification=judged.classification_report() if classifies else None,
        widening=predictor.multiplier.at(USUAL_LEVEL) / USUAL_REACH if classifies else None,
        width_ratio=ratio,
        widens_away_from_data=ratio > _LEAST_WIDENING,
        parity=ParityPoints.of(judged),
    ).model_dump(mode="json")
    centre, region = (
        sample.glasses.mean(0),
        Region.around(sample, None if classifies else judged.scores()),
    )
    model = PropertyModel(
        sample.components, lowest, highest, centre, unit, scale, origin, predictor, record, region
    )
    check(model)
    # Reopened, its arrays lie in memory as they will when served, and so round alike.
    return PropertyModel.from_bytes(model.to_bytes())
