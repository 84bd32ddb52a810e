"""A measured value in its property's unit, or the reason why it cannot be."""

import math

from vitrify.chemistry.units import Unit
from vitrify.errors import InvalidInputError
from vitrify.uncertainty.property_model import Scale

_LARGEST = 1e30


def checked_value(value: float, unit: str | None, own_unit: str, scale: Scale, field: str) -> float:
    """`value` in `own_unit`. Refuses another kind of quantity, and what is impossible."""
    if scale == "logit":
        if value not in (0, 1):
            raise InvalidInputError("give the outcome of the test: true or false, 1 or 0", field)
        return float(value)
    if isinstance(value, bool):
        raise InvalidInputError(f"this is no pass/fail test: give a number in {own_unit}", field)
    given, own = Unit.of(unit or own_unit), Unit.of(own_unit)
    if (converted := given.converted(value, own)) is None:
        raise InvalidInputError(f"{unit} cannot be converted to {own_unit}", field)
    value = converted
    least = -own.zero if own.is_known else -math.inf
    most = 1 / own.size if own.quantity in ("mass/mass", "volume/volume") else math.inf
    if not least <= value <= most or abs(value) >= _LARGEST or (scale == "log" and value <= 0):
        raise InvalidInputError(f"{value:g} {own_unit} is impossible", field)
    return value
