"""Every family of surrogates, as one type that settings are parsed into."""

from typing import Annotated, get_args

from pydantic import Field

from vitrify.surrogates.gaussian_classifier import GaussianClassifier
from vitrify.surrogates.gaussian_process import GaussianProcess
from vitrify.surrogates.logistic import Logistic
from vitrify.surrogates.mixture import PartialQuadraticMixture
from vitrify.surrogates.network import NeuralNetwork
from vitrify.surrogates.support_vectors import SupportVectors
from vitrify.surrogates.tree_learners import BoostedTrees, LinearTree, RandomForest

_Learners = (
    PartialQuadraticMixture
    | GaussianProcess
    | SupportVectors
    | NeuralNetwork
    | BoostedTrees
    | RandomForest
    | LinearTree
    | Logistic
    | GaussianClassifier
)
AnyLearner = Annotated[_Learners, Field(discriminator="family")]

FAMILIES: dict[str, type[_Learners]] = {
    learner.model_fields["family"].default: learner for learner in get_args(_Learners)
}
