"""What the two ensemble methods share."""

from collections.abc import Sequence

from vitrify.surrogates.base import Learner, Surrogate
from vitrify.surrogates.combinations import blend, spread
from vitrify.surrogates.scaling import mean_square
from vitrify.uncertainty.fits import Fits
from vitrify.uncertainty.method import IntervalMethod
from vitrify.uncertainty.multipliers import NormalMultiplier
from vitrify.uncertainty.predictor import Predictor

_LEAST_NOISE_SHARE = 0.1  # of the held-out squared error


class EnsembleMethod(IntervalMethod):
    """The members' mean ± z · sqrt(their variance + noise)."""

    with_noise: bool = True
    """Add the part of the cross-validated error that the members' variance does not explain.
    Without it the interval is the published one, and holds far fewer measurements than it says."""

    def refusal(self, learner: Learner) -> str | None:
        if not learner.smooth:
            return "no engine can bound a width that jumps; use `scaled_conformal`"
        return super().refusal(learner)

    def combine(self, members: Sequence[Surrogate], fits: Fits) -> Predictor:
        noise = 1e-12 * mean_square(fits.sample.values)
        if self.with_noise:
            error = mean_square(fits.held_out.error)
            explained = float(spread(members, 0).predict(fits.sample.glasses).mean())
            noise = max(error - explained, _LEAST_NOISE_SHARE * error)
        mean = blend(members, 1 / len(members))
        return Predictor(mean, spread(members, noise), NormalMultiplier())


def member_seeds(seed: int, count: int) -> list[int]:
    return [(seed * 1009 + index) % 2**31 for index in range(count)]
