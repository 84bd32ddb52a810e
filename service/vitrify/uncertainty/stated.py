"""The interval that a published model comes with."""

from collections.abc import Sequence
from typing import Literal

from vitrify.surrogates.base import Learner
from vitrify.surrogates.mixture import PartialQuadraticMixture, Published
from vitrify.surrogates.quadratic import Quadratic
from vitrify.uncertainty.fits import Fits
from vitrify.uncertainty.method import IntervalMethod
from vitrify.uncertainty.multipliers import NormalMultiplier
from vitrify.uncertainty.predictor import Predictor


class Stated(IntervalMethod):
    """mean ± z · the published standard error. It needs no data rows."""

    method: Literal["stated"] = "stated"
    """The interval method."""

    def refusal(self, learner: Learner) -> str | None:
        if published_by(learner):
            return None
        return super().refusal(learner) or "only published coefficients state a standard error"

    def build(self, fits: Fits) -> Predictor:
        published = published_by(fits.learner)
        assert published is not None
        return stated_predictor(published, fits.sample.components)


def published_by(learner: Learner) -> Published | None:
    return learner.published if isinstance(learner, PartialQuadraticMixture) else None


def stated_predictor(published: Published, components: Sequence[str]) -> Predictor:
    variance = Quadratic.flat(published.standard_error**2, len(components))
    return Predictor(published.quadratic(components), variance, NormalMultiplier())
