"""Refusing a damaged model before it is stored or served."""

import dataclasses
import math
import types
import typing

import numpy as np

from vitrify.arrays import Floats
from vitrify.errors import InvalidInputError
from vitrify.surrogates.base import Surrogate
from vitrify.surrogates.stored import Stored
from vitrify.uncertainty.predictor import ConformalMultiplier
from vitrify.uncertainty.property_model import PropertyModel
from vitrify.uncertainty.widening import corner_glasses

MOST_COMPONENTS = 200


def check(model: PropertyModel) -> None:
    """Raise `InvalidInputError` unless `model` gives finite predictions and positive variances."""
    try:
        with np.errstate(all="ignore"):
            _check_fields(model)
            _check_range(model)
            _check_predictor(model)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InvalidInputError(f"the model is damaged: {error}") from error


def _check_fields(part: Stored) -> None:
    hints = typing.get_type_hints(type(part))
    for field in dataclasses.fields(part):  # type: ignore[arg-type]
        if not _conforms(getattr(part, field.name), hints[field.name]):
            raise ValueError(f"`{field.name}` of its {type(part).__name__} is not valid")


def _conforms(value: object, hint: object) -> bool:
    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        return any(_conforms(value, option) for option in arguments)
    if origin is typing.Literal:
        return value in arguments
    if origin is tuple:
        return isinstance(value, tuple) and all(_conforms(item, arguments[0]) for item in value)
    if origin is float:
        return isinstance(value, int | float) and math.isfinite(value)
    if isinstance(value, np.ndarray):
        wanted = np.float64 if hint == Floats else np.intp
        return origin is np.ndarray and value.dtype == wanted and bool(np.isfinite(value).all())
    if isinstance(value, Stored):
        _check_fields(value)
    return isinstance(origin, type) and isinstance(value, origin)


def _check_range(model: PropertyModel) -> None:
    if not 0 < len(set(model.components)) == len(model.components) <= MOST_COMPONENTS:
        raise ValueError(f"it needs 1 to {MOST_COMPONENTS} components, each named once")
    if (model.lowest > model.highest).any():
        raise ValueError("its composition range ends before it starts")


def _check_predictor(model: PropertyModel) -> None:
    predictor = model.predictor
    middle = (model.lowest + model.highest) / 2
    glasses = np.vstack([middle, corner_glasses(model.lowest, model.highest)[:32]])
    _checked_values(predictor.mean, glasses, "prediction")
    if (_checked_values(predictor.variance, glasses, "variance") <= 0).any():
        raise ValueError("its variance is not positive")
    multiplier = predictor.multiplier
    if isinstance(multiplier, ConformalMultiplier):
        scores = multiplier.scores
        if scores.ndim != 1 or not len(scores) or (np.diff(scores, prepend=0) < 0).any():
            raise ValueError("its calibration scores do not ascend from zero")
    if not 0 <= multiplier.at(0.5) < math.inf:
        raise ValueError("its interval has no valid width")


def _checked_values(surrogate: Surrogate, glasses: Floats, name: str) -> Floats:
    size = glasses.shape[1]
    try:
        parts = (surrogate.predict(glasses), *surrogate.expand(glasses[:2]))
    except (ValueError, IndexError) as error:
        raise ValueError(f"the arrays of its {name} do not agree in shape") from error
    if [part.shape for part in parts] != [(len(glasses),), (2,), (2, size), (2, size, size)]:
        raise ValueError(f"its {name} does not match its {size} components")
    if not all(np.isfinite(part).all() for part in parts):
        raise ValueError(f"its {name} is not finite")
    return parts[0]
