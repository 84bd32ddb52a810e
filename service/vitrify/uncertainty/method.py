"""What every interval method offers."""

from abc import ABC, abstractmethod

from vitrify.errors import InvalidInputError
from vitrify.spec import Spec
from vitrify.surrogates.base import Learner, Sample
from vitrify.uncertainty.fits import Fits
from vitrify.uncertainty.predictor import Predictor


class IntervalMethod(Spec, ABC):
    """The settings of one way to put an interval around a surrogate."""

    method: str

    def refusal(self, learner: Learner) -> str | None:
        """Why this method makes no sense for `learner`, if it does not."""
        if learner.classifies:
            return "a pass/fail classifier has no measured value to enclose; use `probability`"
        return None

    def check_pairing(self, learner: Learner) -> None:
        if reason := self.refusal(learner):
            raise InvalidInputError(
                f"`{self.method}` does not go with `{learner.family}`: {reason}", "interval.method"
            )

    def calibrate(self, learner: Learner, sample: Sample, seed: int) -> Predictor:
        """Fit `learner` to `sample`, and put this method's interval around it."""
        self.check_pairing(learner)
        return self.build(Fits(learner, sample, seed))

    @abstractmethod
    def build(self, fits: Fits) -> Predictor:
        """The same for a pairing already checked, on fits that other methods may share."""
