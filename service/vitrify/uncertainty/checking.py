"""Refusing a damaged model before it is stored or served."""

import dataclasses
import math
import types
import typing

import numpy as np

from vitrify.arrays import Floats
from vitrify.errors import InvalidInputError, TooLargeError
from vitrify.surrogates.base import Surrogate
from vitrify.surrogates.kernels import Kernel
from vitrify.surrogates.stored import SIGNS_OF_DAMAGE, Stored
from vitrify.uncertainty.predictor import ConformalMultiplier
from vitrify.uncertainty.property_model import PropertyModel
from vitrify.uncertainty.widening import corner_glasses

MOST_COMPONENTS = 200
# A small file can name one array many times, so its size does not bound the work that it asks for.
MOST_PARTS = 5000
MOST_NUMBERS = 100_000_000
MOST_LEAVES = 16


def check(model: PropertyModel) -> None:
    """Raise `InvalidInputError` unless `model` gives finite predictions and positive variances."""
    try:
        with np.errstate(all="ignore"):
            _check_parts(model)
            _check_range(model)
            _check_predictor(model)
    except SIGNS_OF_DAMAGE as error:
        raise InvalidInputError(f"the model is damaged: {error}") from error


def _check_parts(model: PropertyModel) -> None:
    """Every field of every part holds what its annotation says."""
    parts: list[Stored] = [model]
    numbers = 0
    for part in parts:
        assert dataclasses.is_dataclass(part)
        hints = typing.get_type_hints(type(part))
        for field in dataclasses.fields(part):
            value = getattr(part, field.name)
            items = value if isinstance(value, tuple) else (value,)
            parts += [item for item in items if isinstance(item, Stored)]
            numbers += sum(item.size for item in items if isinstance(item, np.ndarray))
            if len(parts) > MOST_PARTS or numbers > MOST_NUMBERS:
                raise TooLargeError(
                    f"a model has at most {MOST_PARTS:,} parts and {MOST_NUMBERS:,} numbers"
                )
            if not _conforms(value, hints[field.name]):
                raise ValueError(f"`{field.name}` of its {type(part).__name__} is not valid")
    rough = [part for part in parts if isinstance(part, Surrogate) and not part.smooth]
    if rough and rough != [model.predictor.mean]:
        raise ValueError("only its prediction as a whole may be a model that is not smooth")
    if any(isinstance(part, Kernel) and len([*part.leaves()]) > MOST_LEAVES for part in parts):
        raise TooLargeError(f"a kernel is made of at most {MOST_LEAVES} others")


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
    variance = _checked_values(predictor.variance, glasses, "variance")
    if (variance <= 0).any():
        raise ValueError("its variance is not positive")
    if predictor.noise:
        noise = _checked_values(predictor.noise, glasses, "noise")
        if ((noise < 0) | (noise > variance * (1 + 1e-9))).any():
            raise ValueError("its noise is not a part of its variance")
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
    if np.abs(parts[3] - parts[3].mT).max() > 1e-6 * np.abs(parts[3]).max():
        raise ValueError(f"the second derivatives of its {name} are not symmetric")
    return parts[0]
