"""What a plant asks of a feed."""

from typing import Annotated

from pydantic import AfterValidator, Field, field_validator

from vitrify.chemistry.feed import Label, Rsd
from vitrify.chemistry.species import analyte_name, atoms_of, retained_element
from vitrify.errors import InvalidInputError
from vitrify.spec import NonNegative, Spec


def _analyte(text: str) -> str:
    try:
        return analyte_name(text, None)
    except InvalidInputError as error:
        raise ValueError(error.cause) from None


def _element(text: str) -> str:
    name = _analyte(text)
    if name not in atoms_of(name):
        hint = f", {element}" if (element := retained_element(name)) else ""
        raise ValueError(f"{text!r} is not an element: name the element's symbol{hint}")
    return name


def _ordered(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError("give the lower bound first")
    return bounds


Element = Annotated[Label, AfterValidator(_element)]


class FeedRules(Spec):
    """What a plant asks of a feed, and how far it trusts an analysis."""

    required_analytes: tuple[Element, ...] = ()
    """Elements that a feed must state, as any species or oxide. An explicit 0 counts."""
    plausible_mol_per_l: dict[
        Element, Annotated[tuple[NonNegative, NonNegative], AfterValidator(_ordered)]
    ] = Field(default_factory=dict)
    """The least and greatest believable concentration of an element. It catches a wrong unit."""
    rsd: Rsd = 0.0
    """Relative standard deviation of an analysis: one number, or one an analyte or element
    (those not named are exact)."""
    least_rsd: Rsd | None = None
    """The least error that a live request may state for its analysis, in the same forms. Left out,
    and for analytes not named, it is `rsd`."""

    @field_validator("rsd", "least_rsd")
    @classmethod
    def _spell_analytes(cls, rsd: Rsd | None) -> Rsd | None:
        if isinstance(rsd, dict):
            return {_analyte(text): value for text, value in rsd.items()}
        return rsd
