"""A feed, as its user describes it."""

from typing import Annotated, Literal, Self, get_args

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from vitrify.chemistry import units
from vitrify.chemistry.spelling import LONGEST_NAME
from vitrify.spec import Fraction, NonNegative, Number, Spec

UnitName = Literal["mol/L", "g/L", "mg/L", "wt%", "mass_fraction"]
UNITS: dict[str, UnitName] = {unit.lower(): unit for unit in get_args(UnitName)}
FEED_UNITS = {units.Unit.of(unit): unit for unit in UNITS.values()}
OXIDE_WHOLE = {"wt%": 100.0, "mass_fraction": 1.0}
TRANSFERS = ("volume_l", "oxide_mass_kg")
SIZES = (*TRANSFERS, "glass_mass_kg", "vessel_volume_l")
MOST_ANALYTES = 300
LONGEST_ID = 200


def _spell_unit(value: object) -> object:
    return UNITS.get(value.strip().lower(), value) if isinstance(value, str) else value


def _form_of_rsd(value: object) -> str:
    return "by_analyte" if isinstance(value, dict) else "number"


Unit = Annotated[UnitName, BeforeValidator(_spell_unit)]
Label = Annotated[str, Field(min_length=1, max_length=LONGEST_NAME, pattern=r"^[^\x00]*$")]
FeedId = Annotated[
    str, Field(max_length=LONGEST_ID, pattern=r"^[^\x00]*$", coerce_numbers_to_str=True)
]
Size = Annotated[Number, Field(ge=1e-6, le=1e10)]
TraceAmount = Annotated[NonNegative, Field(le=1e30)]
# Discriminated, so that a bad value gets one error and not one for each form.
Rsd = Annotated[
    Annotated[Fraction, Tag("number")]
    | Annotated[dict[Label, Fraction], Field(max_length=MOST_ANALYTES), Tag("by_analyte")],
    Discriminator(_form_of_rsd),
]


class Feed(Spec):
    """An analysis of waste, and the size of the batch."""

    id: FeedId | None = None
    """Your name for the feed. It comes back as typed."""
    unit: Unit
    """`mol/L`, `g/L` or `mg/L` for elements and ions; `wt%` or `mass_fraction` for oxides."""
    composition: dict[Label, Annotated[NonNegative, Field(le=1e12)]] = Field(
        min_length=1, max_length=MOST_ANALYTES
    )
    """The amount of each analyte, in `unit`."""
    volume_l: Size | None = None
    """Litres of feed; only with concentrations. Give exactly one size."""
    oxide_mass_kg: Size | None = None
    """Kilograms of oxides that the feed leaves in the melt."""
    glass_mass_kg: Size | None = None
    """Kilograms of glass to make."""
    vessel_volume_l: Size | None = None
    """Litres to fill with heel, feed, water, sucrose and chemicals; only with concentrations."""
    rsd: Rsd | None = None
    """Relative standard deviation of the analysis (0.03 is 3%, and 0 is exact): one number, or
    one for each analyte or trace. Those that are not named keep the plant's."""
    volume_rsd: Fraction | None = None
    """Relative standard deviation of the amount transferred. Left out, the plant's applies."""
    traces: dict[Label, TraceAmount] = Field(default_factory=dict, max_length=MOST_ANALYTES)
    """Species of no mass, such as radionuclides: per litre with concentrations, and per kg of
    oxides with oxides."""
    below_detection: tuple[Label, ...] = Field(default=(), max_length=MOST_ANALYTES)
    """Analytes or traces whose value is a detection limit. Figures are given at that limit, and
    every limit of the glass holds for anything from 0 up to it."""

    @property
    def basis(self) -> str:
        """The name of the size that was given."""
        return next(size for size in SIZES if getattr(self, size) is not None)

    @property
    def is_transferred(self) -> bool:
        """Whether its size is the feed's own amount, and not one for the whole batch to reach."""
        return self.basis in TRANSFERS

    def trace_rsd(self, name: str, default: float) -> float:
        if not isinstance(self.rsd, dict):
            return default if self.rsd is None else self.rsd
        stated = (self.rsd.get(own) for own in self.traces if own.lower() == name.lower())
        return next((rsd for rsd in stated if rsd is not None), default)

    @model_validator(mode="after")
    def _has_one_size(self) -> Self:
        sizes = (self.volume_l, self.oxide_mass_kg, self.glass_mass_kg, self.vessel_volume_l)
        if sizes.count(None) != 3:
            given = " and ".join(size for size in SIZES if getattr(self, size) is not None)
            raise ValueError(
                "give exactly one size, volume_l, oxide_mass_kg, glass_mass_kg or vessel_volume_l; "
                f"this feed has {given or 'none'}"
            )
        if (self.volume_l or self.vessel_volume_l) and self.unit in OXIDE_WHOLE:
            raise ValueError(
                f"{self.basis} needs concentrations; with {self.unit} give oxide_mass_kg "
                "or glass_mass_kg"
            )
        for name in self.below_detection:
            if name not in self.composition and name not in self.traces:
                raise ValueError(f"below_detection names {name!r}, which the feed does not hold")
        return self
