"""Every interval method, and the families that each goes with."""

from vitrify.surrogates.base import Learner
from vitrify.uncertainty.scaled_conformal import ScaledConformal

AnyMethod = ScaledConformal


def default_method(learner: Learner) -> AnyMethod:
    return ScaledConformal()
