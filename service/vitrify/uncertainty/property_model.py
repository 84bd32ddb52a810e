"""A trained model of one property: the content of a version in the registry."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from vitrify.arrays import Floats
from vitrify.errors import InvalidInputError
from vitrify.surrogates import stored
from vitrify.uncertainty.predictor import Predictor
from vitrify.uncertainty.region import Region

Scale = Literal["linear", "log", "logit"]
"""What a surrogate predicts: the value, its natural log, or the log-odds of passing a test."""

Origin = Literal["measured", "simulated", "published"]


@dataclass(frozen=True, eq=False)
class PropertyModel(stored.Stored, kind="property_model"):
    """A predictor, the composition range in which it is valid, and the record of its training."""

    components: tuple[str, ...]
    """The columns of a glass. Any other component counts as `Others`."""
    lowest: Floats
    highest: Floats
    centre: Floats
    """The mean training glass (with no data, a glass mid-range): ties are broken towards it."""
    unit: str
    scale: Scale
    origin: Origin
    predictor: Predictor
    record: dict[str, Any]
    """Data, settings, seed, library versions, held-out error and calibration, as JSON."""
    region: Region | None = None
    """None for a model that was made without rows, or by release 0.1.0."""

    def __post_init__(self) -> None:
        if self.scale not in get_args(Scale) or self.origin not in get_args(Origin):
            raise ValueError("unknown scale or origin")
        if (
            not self.lowest.shape
            == self.highest.shape
            == self.centre.shape
            == (len(self.components),)
        ):
            raise ValueError("the composition range does not match the components")
        if self.region and self.region.centre.shape != self.centre.shape:
            raise ValueError("the region does not match the components")

    @property
    def celsius(self) -> float | None:
        """The temperature at which the property was measured, if the record has one."""
        return self.record.get("celsius")

    def to_bytes(self) -> bytes:
        return stored.dump(self)

    @classmethod
    def from_bytes(cls, content: bytes) -> "PropertyModel":
        model = stored.load(content)
        if not isinstance(model, cls):
            raise InvalidInputError("not a Vitrify model file (it holds no property model)")
        return model


def to_modelled(values: Floats, scale: Scale) -> Floats:
    """From a property's own unit to the scale on which it is modelled."""
    if scale == "linear":
        return values
    return np.log(values if scale == "log" else values / (1 - values))


def from_modelled(values: Floats, scale: Scale) -> Floats:
    """The inverse of `to_modelled`."""
    if scale == "linear":
        return values
    if scale == "logit":
        return np.exp(-np.logaddexp(0, -values))
    return np.exp(np.minimum(values, 700))  # far outside its range a model can overflow
