"""Every interval method, and the families that each goes with."""

from typing import Annotated, get_args

from pydantic import Field

from vitrify.surrogates.base import Learner
from vitrify.surrogates.families import FAMILIES
from vitrify.uncertainty.bootstrap import Bootstrap
from vitrify.uncertainty.cross_conformal import CrossConformal
from vitrify.uncertainty.delta import Delta
from vitrify.uncertainty.gaussian import Gaussian
from vitrify.uncertainty.probability import Probability
from vitrify.uncertainty.resampling import Resampling
from vitrify.uncertainty.scaled_conformal import ScaledConformal
from vitrify.uncertainty.simultaneous import Simultaneous
from vitrify.uncertainty.split_conformal import SplitConformal
from vitrify.uncertainty.stated import Stated
from vitrify.uncertainty.variance_network import VarianceNetwork

_Methods = (
    ScaledConformal
    | CrossConformal
    | SplitConformal
    | Delta
    | Simultaneous
    | Bootstrap
    | Resampling
    | Gaussian
    | VarianceNetwork
    | Stated
    | Probability
)
AnyMethod = Annotated[_Methods, Field(discriminator="method")]

METHODS: dict[str, type[_Methods]] = {
    method.model_fields["method"].default: method for method in get_args(_Methods)
}


def default_method(learner: Learner) -> AnyMethod:
    return Probability() if learner.classifies else ScaledConformal()


def pairings() -> list[tuple[str, str]]:
    """Each family with each method that suits it under default settings."""
    return [
        (family, name)
        for family, learner in FAMILIES.items()
        for name, method in METHODS.items()
        if method().refusal(learner()) is None
    ]
