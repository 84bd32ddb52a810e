"""A glass-forming chemical, as it is weighed."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator, Field, field_validator, model_validator

from vitrify.arrays import Floats
from vitrify.chemistry.components import form_in_glass, named_amounts, position, spread
from vitrify.chemistry.elements import (
    VOLATILE,
    atomic_weight,
    grams_per_mole_of_element,
)
from vitrify.chemistry.feed import MOST_ANALYTES, Label
from vitrify.chemistry.formula import parse_formula
from vitrify.errors import InvalidInputError
from vitrify.spec import Fraction, NonNegative, Positive, Spec

_ASSAY_ROUNDING = 0.005


def _none_or_weighable(mass_kg: float) -> float:
    if 0 < mass_kg < 1e-6:
        raise ValueError("give 0 for no such limit, or at least a milligram")
    return mass_kg


Portion = Annotated[NonNegative, Field(le=1e6), AfterValidator(_none_or_weighable)]
Price = Annotated[NonNegative, Field(le=1e12)]


class Chemical(Spec):
    """A chemical that a plant can add. Give either its formula or its assay."""

    formula: Label | None = None
    """The formula of a pure chemical, such as `H3BO3` or `Na2B4O7.10H2O`."""
    assay: Annotated[dict[Label, NonNegative], Field(max_length=MOST_ANALYTES)] | None = None
    """The kg of each oxide in a kg as weighed, impurities included. The melt loses the rest."""
    dosing_tolerance: Annotated[NonNegative, Field(lt=1)] = 0.005
    """How far a dose may be off, as a share of its mass."""
    resolution_kg: Annotated[NonNegative, Field(le=1e4)] = 0.001
    """The step of the scale. With 0, masses are not rounded."""
    assay_rsd: Fraction = 0.0
    """Relative standard deviation of the chemical's oxide content."""
    density_kg_per_l: Annotated[Positive, Field(le=25)] | None = None
    """The density of the particles, for the volume that the chemical adds to a slurry."""
    stock_kg: NonNegative | None = None
    """The most that one batch may use."""
    least_dose_kg: Portion | None = None
    """The smallest dose that can be made. A recipe gives at least this, or none at all."""
    bag_kg: Portion | None = None
    """The mass of a bag, for a chemical that goes in as whole bags."""
    price_per_kg: Price | None = None
    """What a kg as weighed costs, in one currency for the whole plant."""

    @field_validator("formula")
    @classmethod
    def _check_formula(cls, formula: str | None) -> str | None:
        if formula is not None and parse_formula(formula).keys() <= VOLATILE:
            raise ValueError(f"{formula} leaves nothing in the melt")
        return formula

    @field_validator("assay")
    @classmethod
    def _check_assay(cls, assay: dict[str, float] | None) -> dict[str, float] | None:
        if assay is None:
            return None
        try:
            assay = named_amounts(assay, "assay")
        except InvalidInputError as error:
            raise ValueError(f"{error.cause} (name only what stays in the melt)") from None
        total = sum(assay.values())
        if total > 1 + _ASSAY_ROUNDING:
            hint = "; these look like wt%, so divide them by 100" if total > 2 else ""
            raise ValueError(f"the mass fractions sum to {total:.6g}, which is above 1{hint}")
        if total < 1e-6:
            raise ValueError("the chemical leaves nothing in the melt")
        return assay

    @model_validator(mode="after")
    def _has_one_description(self) -> Self:
        if (self.formula is None) == (self.assay is None):
            raise ValueError("give exactly one of formula and assay")
        return self

    def oxides(self, components: Sequence[str]) -> Floats:
        """The kg of each component that a kg as weighed leaves in the melt."""
        if self.assay is not None:
            return spread(self.assay, components, "assay") / max(sum(self.assay.values()), 1.0)
        assert self.formula is not None
        counts = parse_formula(self.formula)
        weight = sum(atomic_weight(element) * count for element, count in counts.items())
        # A plant that names both FeO and Fe2O3 counts each chemical under its own formula.
        own = self.formula if self.formula in components else None
        masses = np.zeros(len(components))
        for element, count in counts.items():
            if element not in VOLATILE:
                form = form_in_glass(element, components, own)
                mass = count * grams_per_mole_of_element(form) / weight
                masses[position(form, components, "formula")] += mass
        return masses
