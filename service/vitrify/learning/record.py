"""What a model version says about how it was made and how well it held."""

import platform
from importlib.metadata import version

import numpy as np
from pydantic import JsonValue, ValidationError

from vitrify.errors import InvalidInputError
from vitrify.spec import Number, Spec
from vitrify.surrogates.base import HeldOutBy
from vitrify.uncertainty.calibration import (
    LEVELS,
    USUAL_LEVEL,
    ClassificationReport,
    Judged,
    RegressionReport,
)
from vitrify.uncertainty.property_model import Origin, PropertyModel

MOST_PARITY_POINTS = 500
_LIBRARIES = ("vitrify", "numpy", "scipy", "scikit-learn")


class ParityPoints(Spec):
    """Up to 500 held-out rows, evenly spread over the table, on the modelling scale."""

    measured: list[float]
    """The values; 1 for a pass and 0 for a fail."""
    predicted: list[float]
    """The held-out predictions; log-odds for a pass/fail property."""
    half_width: list[float] | None
    """Of the 90% intervals; null if the calibration rows are too few for that level."""

    @classmethod
    def of(cls, judged: Judged) -> "ParityPoints":
        judged = judged.counted()
        count = len(judged.values)
        rows = np.linspace(0, count - 1, min(count, MOST_PARITY_POINTS)).round().astype(int)
        half_width = judged.half_widths[rows, LEVELS.index(USUAL_LEVEL)]
        return cls(
            measured=judged.values[rows].tolist(),
            predicted=judged.mean[rows].tolist(),
            half_width=None if np.isnan(half_width).any() else half_width.tolist(),
        )


class ModelRecord(Spec):
    """The `record` of a `PropertyModel`."""

    data: dict[str, JsonValue]
    """Which data were used, such as a dataset's name and hash."""
    origin: Origin
    """Whether they were measured or simulated, or the model was published."""
    celsius: Number | None = None
    """The temperature at which the property was measured. Null if it has none, or none is known."""
    rows: int
    """How many rows were given."""
    family: str
    """The family of the surrogate, or `imported`."""
    interval: str
    """The interval method."""
    settings: dict[str, JsonValue]
    """The training settings, with every default filled in."""
    seed: int
    """Of the folds and of every random choice in fitting."""
    libraries: dict[str, str]
    """The versions that made the model. Serving it needs none of them in particular."""
    held_out_by: HeldOutBy | None = None
    """What was held out whole: each `group` of `data.group`, each `cluster` of like glasses, or
    each `glass`. Null with no rows, and from release 0.1.0."""
    held_out: RegressionReport | None = None
    """Error and calibration; null for a pass/fail property, or if no rows were given."""
    classification: ClassificationReport | None = None
    """The held-out scores of a pass/fail property."""
    widening: float | None = None
    """For a pass/fail property: how many times wider its interval was made than the posterior's."""
    width_ratio: float
    """The typical interval width at corners of the valid range, over that at the data."""
    widens_away_from_data: bool
    """Whether that ratio is above one."""
    parity: ParityPoints | None = None
    """Held-out points, for a parity plot."""


def record_of(model: PropertyModel) -> ModelRecord:
    """The model's record. Raises `InvalidInputError` if it is damaged, as an upload's may be."""
    try:
        record = ModelRecord.model_validate(model.record)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, ("record", *first["loc"])))
        raise InvalidInputError(f"the model is damaged: {first['msg']}", field) from error
    if record.origin != model.origin:
        raise InvalidInputError("the model is damaged: it states two origins", "record.origin")
    return record


def target_of(model: PropertyModel) -> str | None:
    """The column that it was trained on, if it was made from a table."""
    target = model.record["data"].get("target")
    return str(target) if target else None


def library_versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in _LIBRARIES}}
