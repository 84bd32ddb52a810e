"""What every interval method offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from vitrify.errors import InvalidInputError
from vitrify.spec import Spec
from vitrify.surrogates.base import Learner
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

    def fits_needed(self, fits: Fits) -> Iterator[Fits]:
        """Those that `build` reads, in order, so that they can be made on several cores first."""
        yield fits

    @abstractmethod
    def build(self, fits: Fits) -> Predictor:
        """The fitted model with this interval, for a pairing that has been checked."""
