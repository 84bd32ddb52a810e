"""The temperature at which a model's property was measured."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import Field

from vitrify.errors import InvalidInputError
from vitrify.spec import Number

Celsius = Annotated[Number, Field(gt=-273.15, lt=10_000)]

_SAME_CELSIUS = 1.0  # 1423 K is 1150 °C


def temperatures_differ(one: float | None, other: float | None) -> bool:
    """One that is not known differs from none."""
    return one is not None and other is not None and abs(one - other) > _SAME_CELSIUS


def one_temperature(
    stated: Mapping[str, float | None], field: str, advice: str = ""
) -> float | None:
    """The first that is known, if all agree. The keys say who states each."""
    known = [(who, celsius) for who, celsius in stated.items() if celsius is not None]
    if not known:
        return None
    first, celsius = known[0]
    for who, other in known:
        if temperatures_differ(celsius, other):
            raise InvalidInputError(
                f"{first} is at {celsius:g} °C, but {who} is at {other:g} °C, and a model holds"
                f" at one temperature only. {advice}".rstrip(". "),
                field,
            )
    return celsius
