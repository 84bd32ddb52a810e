"""Models made elsewhere: a scikit-learn estimator, a network, or published coefficients."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import TYPE_CHECKING, ClassVar, Literal, Unpack

import numpy as np
from pydantic import JsonValue

from vitrify.errors import InvalidInputError
from vitrify.learning.misfit import misfit_on_unseen_rows
from vitrify.learning.record import ModelRecord, library_versions
from vitrify.learning.refitting import moved_to, understates_errors
from vitrify.learning.training import About, TrainingSettings, fits_for, recorded_model
from vitrify.surrogates.base import Fit, Learner, Sample, Surrogate
from vitrify.surrogates.combinations import Blend, Projected, project
from vitrify.surrogates.kernel_sum import KernelSum
from vitrify.surrogates.mixture import PartialQuadraticMixture, Published
from vitrify.surrogates.onnx_networks import read_network
from vitrify.surrogates.piecewise import Piecewise
from vitrify.surrogates.pipelines import InputUnit, from_estimator, input_matrix
from vitrify.uncertainty.checking import check
from vitrify.uncertainty.fits import Fits
from vitrify.uncertainty.folds import DEFAULT_FOLDS
from vitrify.uncertainty.method import IntervalMethod
from vitrify.uncertainty.methods import default_method
from vitrify.uncertainty.property_model import PropertyModel, Scale
from vitrify.uncertainty.stated import Stated, stated_predictor

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

_SEED = 0


class _Imported(Learner):
    family: Literal["imported"] = "imported"
    given: Callable[[Sample], Fit]

    @property
    def takes_bounds(self) -> bool:
        """A copy takes them as values, as the original must have. It is judged on the bounds."""
        return True

    def fit(self, sample: Sample, seed: int) -> Fit:
        return self.given(sample)


class _ImportedClassifier(_Imported):
    classifies: ClassVar[bool] = True


def import_estimator(
    estimator: "BaseEstimator",
    sample: Sample,
    *,
    fitted_to_sample: bool,
    interval: IntervalMethod | None = None,
    input_unit: InputUnit = "mass_fraction",
    **about: Unpack[About],
) -> PropertyModel:
    """A model that predicts what `estimator` does, with its interval and record from `sample`.

    The estimator must predict on the modelling scale. If it was `fitted_to_sample`, or to part of
    it, its errors there say nothing: copies of it are then fitted to the folds, and it is judged
    by them as far as it agrees with them.
    """
    from sklearn.base import BaseEstimator, clone, is_classifier

    if not isinstance(estimator, BaseEstimator):
        raise InvalidInputError(
            f"a {type(estimator).__name__} is not a scikit-learn estimator", "estimator"
        )

    def given(rows: Sample) -> Fit:
        return (
            copy_for(rows) if fitted_to_sample and len(rows.values) < len(sample.values) else whole
        )

    def copy_for(rows: Sample) -> Fit:
        inputs = rows.glasses @ matrix
        copy = clone(estimator)
        unseeded = [k for k, v in copy.get_params().items() if "random_state" in k and v is None]
        with warnings.catch_warnings(action="ignore"):
            copy.set_params(**dict.fromkeys(unseeded, _SEED)).fit(inputs, rows.values)
        return from_estimator(copy, rows.glasses, matrix)

    learner = (_ImportedClassifier if is_classifier(estimator) else _Imported)(given=given)
    fits, method = _fits_and_method(learner, sample, about["scale"], interval)
    if fitted_to_sample and method.method == "split_conformal":
        raise InvalidInputError(
            "`split_conformal` needs rows that the estimator has not seen", "interval.method"
        )
    matrix = input_matrix(estimator, sample.components, input_unit)
    whole = from_estimator(estimator, sample.glasses, matrix)
    if (
        not fitted_to_sample
        and (known := _rows_known(whole.mean, sample)) > len(sample.values) / 10
    ):
        raise InvalidInputError(
            f"it holds {known} of the table's glasses, so it was fitted to this table; "
            "say so, or give a table that it has not seen",
            "estimator",
        )
    if fitted_to_sample:
        fits = _true_to_original(fits, copy_for(fits.sample).mean, about["scale"])
    elif misfit := misfit_on_unseen_rows(whole.mean, fits.sample, about["scale"]):
        raise InvalidInputError(misfit, "estimator")
    settings: dict[str, JsonValue] = {
        "estimator": " ".join(repr(estimator).split()),
        "input_unit": input_unit,
        "fitted_to_sample": fitted_to_sample,
        "interval": method.model_dump(mode="json"),
    }
    return recorded_model(fits, method, settings, **about)


def import_network(
    content: bytes,
    sample: Sample,
    inputs: Sequence[str],
    *,
    interval: IntervalMethod | None = None,
    input_unit: InputUnit = "mass_fraction",
    **about: Unpack[About],
) -> PropertyModel:
    """The dense network of an ONNX file, which takes the components `inputs` in that order.

    It cannot be fitted again, so its interval and record need a `sample` that it has not seen.
    """
    network, size = read_network(content)
    if size != len(inputs):
        raise InvalidInputError(
            f"it takes {size} inputs, but the table has {len(inputs)} components", "file"
        )
    matrix = input_matrix(SimpleNamespace(feature_names_in_=inputs), sample.components, input_unit)
    learner = _Imported(given=lambda _: Fit(mean))
    fits, method = _fits_and_method(learner, sample, about["scale"], interval)
    mean: Surrogate = (
        network.behind(matrix, np.zeros(size)).with_trend(sample.glasses)
        if isinstance(network, Piecewise)
        else project(network, matrix, np.zeros(size))
    )
    if misfit := misfit_on_unseen_rows(mean, fits.sample, about["scale"]):
        raise InvalidInputError(misfit, "file")
    settings: dict[str, JsonValue] = {
        "inputs": list(inputs),
        "input_unit": input_unit,
        "interval": method.model_dump(mode="json"),
    }
    return recorded_model(fits, method, settings, **about)


def _fits_and_method(
    learner: Learner, sample: Sample, scale: Scale, interval: IntervalMethod | None
) -> tuple[Fits, IntervalMethod]:
    method = interval or default_method(learner)
    method.check_pairing(learner)
    return fits_for(learner, sample, scale, _SEED, DEFAULT_FOLDS), method


def _true_to_original(fits: Fits, refitted: Surrogate, scale: Scale) -> Fits:
    """Folds whose errors are those of the estimator that will serve, and not only of its copies."""
    if not understates_errors(fits, refitted, scale):
        return fits
    copies = {others.sample.glasses.tobytes(): others.whole for _, others in fits.splits}

    def moved(rows: Sample) -> Fit:
        copy = copies.get(rows.glasses.tobytes())
        return moved_to(fits.whole.mean, copy, refitted) if copy else fits.whole

    return replace(fits, learner=fits.learner.model_copy(update={"given": moved}))


def _rows_known(surrogate: Surrogate, sample: Sample) -> int:
    """How many glasses a kernel model holds among its points. Other models keep no trace."""
    from scipy.spatial import KDTree

    inputs = sample.glasses
    while isinstance(surrogate, Blend | Projected):
        if isinstance(surrogate, Blend):
            surrogate = surrogate.members[0]
        else:
            inputs, surrogate = inputs @ surrogate.matrix + surrogate.shift, surrogate.inner
    if not isinstance(surrogate, KernelSum):
        return 0
    distances, _ = KDTree(surrogate.points).query(inputs, distance_upper_bound=1e-7)
    return int(np.isfinite(distances).sum())


def published_model(
    published: Published,
    ranges: Mapping[str, tuple[float, float]],
    *,
    unit: str,
    scale: Scale,
    data: Mapping[str, JsonValue],
    celsius: float | None = None,
) -> PropertyModel:
    """A published model with its stated standard error, and no rows to judge it by.

    `ranges` holds each component's least and greatest valid mass fraction. To judge the model on
    a table, `train` a `pqm` with `published` coefficients.
    """
    components = tuple(ranges)
    predictor = stated_predictor(published, components)
    for name, (least, greatest) in ranges.items():
        if not 0 <= least <= greatest <= 1:
            raise InvalidInputError("must ascend, from 0 to 1 at most", f"ranges.{name}")
    lowest, highest = np.array([*zip(*ranges.values(), strict=True)], float)
    if not lowest.sum() - 1e-9 <= 1 <= highest.sum() + 1e-9:
        raise InvalidInputError("no glass inside them adds up to 1", "ranges")
    room = highest - lowest
    centre = lowest + room * (1 - lowest.sum()) / (room.sum() or 1)
    learner = PartialQuadraticMixture(published=published)
    settings = TrainingSettings(surrogate=learner, interval=Stated())
    record = ModelRecord(
        data=dict(data),
        origin="published",
        celsius=celsius,
        rows=0,
        family=learner.family,
        interval=settings.method().method,
        settings=settings.model_dump(mode="json"),
        seed=settings.seed,
        libraries=library_versions(),
        width_ratio=1.0,
        widens_away_from_data=False,
    ).model_dump(mode="json")
    model = PropertyModel(
        components, lowest, highest, centre, unit, scale, "published", predictor, record
    )
    check(model)
    return model
