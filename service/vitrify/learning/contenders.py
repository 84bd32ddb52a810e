"""Which models enter a comparison, and with which interval methods."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from vitrify.learning.comparison import ComparisonSettings
from vitrify.spec import Spec
from vitrify.surrogates.base import Learner
from vitrify.surrogates.families import FAMILIES
from vitrify.surrogates.gaussian_classifier import GaussianClassifier
from vitrify.surrogates.gaussian_process import GaussianProcess
from vitrify.surrogates.network import NeuralNetwork
from vitrify.surrogates.support_vectors import SupportVectors
from vitrify.uncertainty.method import IntervalMethod
from vitrify.uncertainty.methods import METHODS

_TABLE_1 = ("rbf", "matern", "rational_quadratic", "periodic", "dot")
_MANY_ROWS, _FEW_MEMBERS = 2000, 5
_Settings = TypeVar("_Settings", bound=Spec)


class Contender(NamedTuple):
    learner: Learner
    methods: list[IntervalMethod]


def contenders(settings: ComparisonSettings, pass_fail: bool, rows: int) -> list[Contender]:
    """Refuses a model or a method that was asked for and goes with nothing."""
    usual = [family() for family in FAMILIES.values() if family.classifies == pass_fail]
    if not pass_fail:
        usual.append(NeuralNetwork(activation="relu"))
    others = _every_kernel(pass_fail) if settings.all_kernels else []
    learners = _distinct([*(settings.models or usual), *others])
    methods: list[IntervalMethod] = _distinct(settings.intervals or _usual_methods(rows))
    found = [
        Contender(learner, [method for method in methods if not method.refusal(learner)])
        for learner in learners
    ]
    for method in settings.intervals:
        if not any(method in contender.methods for contender in found):
            method.check_pairing(learners[0])
    for learner, suited in found:
        if not suited and learner in settings.models:
            methods[0].check_pairing(learner)
    return [contender for contender in found if contender.methods]


def label(settings: Spec) -> str:
    """Such as `svr variant=nu kernel=poly`."""
    name = next(iter(settings.model_dump(include={"family", "method"}).values()))
    changed = settings.model_dump(mode="json", exclude_defaults=True)
    return " ".join([name, *(f"{key}={value}" for key, value in changed.items())])


def _distinct(items: Sequence[_Settings]) -> list[_Settings]:
    return list({label(item): item for item in items}.values())


def _usual_methods(rows: int) -> list[IntervalMethod]:
    """On a large table, ensembles of the usual size would take most of the time."""
    fewer = {"members": _FEW_MEMBERS} if rows > _MANY_ROWS else {}
    return [
        method.model_validate(fewer if "members" in method.model_fields else {})
        for method in METHODS.values()
    ]


def _every_kernel(pass_fail: bool) -> list[Learner]:
    if pass_fail:
        return [GaussianClassifier(kernel=kernel) for kernel in _TABLE_1]
    return [
        *(GaussianProcess(kernel=kernel) for kernel in _TABLE_1),
        *(
            SupportVectors(variant=variant, kernel=kernel)
            for variant in ("epsilon", "nu")
            for kernel in ("rbf", "linear", "poly", "sigmoid")
        ),
    ]
