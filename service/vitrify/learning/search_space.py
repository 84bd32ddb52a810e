"""Which settings of each family are tuned, and over what."""

from vitrify.surrogates.base import Learner
from vitrify.surrogates.gaussian_process import KernelLearner
from vitrify.surrogates.logistic import Logistic
from vitrify.surrogates.mixture import PartialQuadraticMixture
from vitrify.surrogates.network import NeuralNetwork
from vitrify.surrogates.support_vectors import SupportVectors
from vitrify.surrogates.tree_learners import BoostedTrees, LinearTree, RandomForest

Setting = str | bool | int | float

_KERNELS = ("auto", "rbf + dot", "matern + dot", "matern32 + dot", "rational_quadratic + dot")


def search_space(learner: Learner) -> dict[str, tuple[Setting, ...]]:
    """The grid of each setting. The other searches take any number between a grid's ends."""
    space: dict[str, tuple[Setting, ...]] = {}
    match learner:
        case KernelLearner():
            space["length_scale_per_oxide"] = (True, False)
            if learner.kernel == "auto":
                space["kernel"] = _KERNELS
        case SupportVectors():
            space["penalty"] = (0.3, 3.0, 30.0, 300.0)
            space[learner.variant] = (
                (0.2, 0.5, 0.9) if learner.variant == "nu" else (0.01, 0.05, 0.2)
            )
            if learner.kernel != "linear":
                space["gamma"] = (0.001, 0.01, 0.1)
        case NeuralNetwork():
            space = {"layers": (4, 16, 64), "weight_decay": (0.03, 0.3, 3.0, 30.0)}
        case PartialQuadraticMixture(products=None, published=None):
            space["most_products"] = (0, 2, 5, 10, 20, 40)
        case BoostedTrees():
            space = {"depth": (1, 2, 3), "learning_rate": (0.02, 0.06, 0.2), "bins": (8, 16, 32)}
        case RandomForest():
            space = {"depth": (2, 3, 5), "least_leaf_rows": (3, 10, 30)}
        case LinearTree():
            space = {"depth": (1, 2, 3), "least_leaf_rows": (20, 50, 150)}
        case Logistic():
            space["prior_sd"] = (0.1, 0.3, 1.0, 3.0, 10.0, 30.0)
    return space


def with_settings(learner: Learner, settings: dict[str, Setting]) -> Learner:
    """A network keeps its depth: `layers` is the size of each."""
    if isinstance(learner, NeuralNetwork):
        layers = [settings["layers"]] * len(learner.layers)
        return learner.model_copy(update={**settings, "layers": layers})
    return learner.model_copy(update=settings)
