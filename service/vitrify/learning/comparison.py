"""What a comparison of models is asked, and what it finds."""

from typing import Annotated, Self

from pydantic import Field, JsonValue, model_validator

from vitrify.formulation.request import EngineName
from vitrify.learning.groups import Group
from vitrify.learning.record import ParityPoints
from vitrify.learning.tuning import Tuning
from vitrify.spec import Name, Spec
from vitrify.surrogates.base import HeldOutBy
from vitrify.surrogates.families import AnyLearner
from vitrify.uncertainty.calibration import ClassificationReport, Level
from vitrify.uncertainty.folds import DEFAULT_FOLDS
from vitrify.uncertainty.methods import AnyMethod
from vitrify.uncertainty.property_model import Scale

_Heading = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00]*$")]


class ComparisonSettings(Spec):
    """Which pairings of a model and an interval to judge, on which column."""

    target: _Heading
    """The column of the property."""
    scale: Scale | None = None
    """Left out, `logit` for a column of passes and fails, and otherwise `linear`."""
    group: Group | None = None
    """A column whose rows with one label stay in one fold. Left out, a column that names the study,
    source or laboratory. False takes every row as independent."""
    models: list[AnyLearner] = Field([], max_length=20)
    """Left out, every family that suits the column."""
    all_kernels: bool = False
    """Add `gpr` with each kernel of Table 1, and ε- and ν-`svr` with each of Table 2."""
    intervals: list[AnyMethod] = Field([], max_length=20)
    """Left out, every method. Each goes with the models that it suits."""
    folds: int = Field(DEFAULT_FOLDS, ge=2, le=20, strict=True)
    """How many parts of the table are held out in turn."""
    seed: int = Field(0, ge=0, lt=2**31, strict=True)
    """Of the folds and of every random choice in fitting."""
    tuning: Tuning | None = None
    """Search each model's settings, on the training rows of each fold."""
    plant: Name | None = None
    """Also formulate this plant's reference feeds, with each pairing in place of its model."""
    property: Name | None = None
    """The plant's name for the property. Left out, the target's."""
    engine: EngineName | None = None
    """For the reference feeds. Left out, `sqp`, or for trees and ReLU networks the local search
    of `mip`, without its proof."""

    @model_validator(mode="after")
    def _has_its_plant(self) -> Self:
        if self.plant is None and (self.property or self.engine):
            raise ValueError("`property` and `engine` need a `plant`")
        return self


class PlantTrial(Spec):
    """The plant's reference feeds, with a pairing that was trained on every row."""

    waste_loading: float | None = None
    """The mean over the reference feeds; null unless every one has a recipe."""
    waste_loadings: list[float | None] | None = None
    """Of each reference feed; null for one with no recipe."""
    solve_time_s: float | None = None
    """The mean for one feed, solved alone."""
    plant_error: str | None = None
    """Why a reference feed has no recipe."""


class PairingResult(PlantTrial):
    """One model with one interval, on held-out rows and on the modelling scale."""

    model: str
    """The family, and the settings that are not its defaults."""
    interval: str
    """The method, likewise."""
    rmse: float | None = None
    """The root mean squared error; for pass/fail, of the chance of passing."""
    r_squared: float | None = None
    """The share of the values' variance that is explained."""
    coverage: float | None = None
    """Of the 90% interval; null for pass/fail, or if the rows are too few for that level."""
    width: float | None = None
    """The mean width of that interval, from end to end."""
    rmsce: float | None = None
    """The root mean square of coverage less confidence, or of observed less predicted chances."""
    levels: list[Level] = Field([])
    """Coverage and width at each confidence."""
    classification: ClassificationReport | None = None
    """The scores of a pass/fail model."""
    tuned: list[dict[str, JsonValue]] | None = None
    """With tuning, the settings that each fold chose."""
    error: str | None = None
    """Why the pairing could not be judged."""


class Comparison(Spec):
    """The findings for one column of a table."""

    target: str
    """The column."""
    scale: Scale
    """On which it was modelled."""
    rows: int
    """How many rows hold a value."""
    group: str | None = None
    """The column that named the groups."""
    held_out_by: HeldOutBy | None = None
    """What was held out whole: each `group`, each `cluster` of like glasses, or each `glass`."""
    pairings: list[PairingResult]
    """By RMSE, and then by RMSCE. Those that failed come last."""
    parity: dict[str, ParityPoints]
    """For each model, the held-out points of its first pairing in that list."""
