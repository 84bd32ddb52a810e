"""A plant joined to one set of model versions, as the arrays that every solve reads."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from vitrify.arrays import Floats
from vitrify.chemistry.analysis import FeedReader
from vitrify.chemistry.components import OTHERS
from vitrify.chemistry.property_units import same_unit
from vitrify.errors import InvalidInputError
from vitrify.formulation.limits import Columns, LinearLimits, PropertyLimits
from vitrify.formulation.plant import Plant
from vitrify.surrogates.piecewise import NOT_SMOOTH, Piecewise
from vitrify.surrogates.quadratic import Quadratic
from vitrify.surrogates.stack import Stack, lump
from vitrify.uncertainty.property_model import PropertyModel

# Room inside each limit for a solver's tolerance, and for the second-order effects of dosing.
PROPERTY_CUSHION = 2e-3  # of the model's standard deviation
LINEAR_CUSHION = 1e-6  # of the limit


@dataclass(frozen=True)
class ServedModel:
    """A model version, as the registry names it."""

    name: str
    version: int
    model: PropertyModel


class Level(NamedTuple):
    """A confidence, as the number of standard deviations that an interval reaches."""

    confidence: float
    model: Floats
    """For each property."""
    process: float
    to_limits: Floats
    """Turns the site's stack into the mean behind each limit, then half its squared half width."""


class Site:
    """Immutable, and worth keeping: it is built once for each set of versions."""

    def __init__(self, plant: Plant, models: Mapping[str, ServedModel]) -> None:
        self.plant = plant
        self.models = {name: _served(plant, name, models) for name in plant.properties}
        self.simulated = any(m.model.origin == "simulated" for m in self.models.values())
        self.reader = FeedReader(plant.components, plant.feed)
        self.columns = columns = Columns(plant)

        chemicals = plant.chemicals.values()
        self.chemical_oxides = np.pad(
            [chemical.oxides(plant.components) for chemical in chemicals],
            [(0, 0), (0, len(plant.traces))],
        )
        """The kg of each column that a kg of each chemical brings, before melter losses."""
        self.dosing_tolerance = np.array([chemical.dosing_tolerance for chemical in chemicals])
        self.resolution_kg = np.array([chemical.resolution_kg for chemical in chemicals])
        self.assay_rsd = np.array([chemical.assay_rsd for chemical in chemicals])
        self.stock_kg = np.array([np.inf if c.stock_kg is None else c.stock_kg for c in chemicals])

        trained = [served.model for served in self.models.values()]
        self.scales = [model.scale for model in trained]
        lumped = [(model, _lumping(model, columns)) for model in trained]
        means = [lump(model.predictor.mean, lumping) for model, lumping in lumped]
        variances = [lump(model.predictor.variance, lumping) for model, lumping in lumped]
        self.stack = Stack([*means, *variances], columns.size)
        """The mean of each property, then the variance of each."""
        self.piecewise = {i: mean for i, mean in enumerate(means) if isinstance(mean, Piecewise)}
        """The means that are trees or ReLU networks, by the index of their property."""
        self.smooth = not self.piecewise
        for index, mean in self.piecewise.items():
            means[index] = Quadratic(0.0, mean.trend, np.zeros((columns.size, columns.size)))
        self.linear_limits = LinearLimits.of(plant, columns, lumped)
        self.property_limits = PropertyLimits(plant, columns, trained)
        limited = self.property_limits.property
        self.limit_stack = Stack(
            [*(means[i] for i in limited), *(variances[i] for i in limited)], columns.size
        )
        """The same for each property limit, which may then be judged at a glass of its own.

        Where a mean is not smooth, this holds its trend.
        """

        # The model that tells most components apart describes the data's whereabouts best.
        finest, lumping = max(lumped, key=lambda pair: len(pair[0].components))
        spread = lumping / np.maximum(lumping.sum(axis=0), 1)
        self.centre, self.lowest, self.highest = (
            spread @ glass for glass in (finest.centre, finest.lowest, finest.highest)
        )
        self.tie_break_scale = lumping @ (1 / np.maximum(finest.highest - finest.lowest, 0.01))
        self._own_level = self._level(plant.confidence)

        self.retention_varies = bool(columns.retention_rsd.any())
        self.has_curved_limits = self.retention_varies or bool(self.assay_rsd.any())
        """Whether errors bend the margins of the linear limits."""
        banning = self.linear_limits.weights[self.linear_limits.weights.max(axis=1) <= 0]
        self.usable_chemicals = ~(self.chemical_oxides @ banning.T).any(axis=1)
        """False for a chemical that brings something of which the glass may hold none."""
        at_centre, _ = self.stack.slope(self.centre[None])
        self.typical_sd = np.sqrt(at_centre[0, self.property_limits.variance])
        """For each property limit, on the modelling scale: the size of a margin that matters."""
        leeway = self.linear_limits.weights.max(axis=1) > 0
        self.cushions = np.concatenate(
            [PROPERTY_CUSHION * self.typical_sd, LINEAR_CUSHION * leeway]
        )

    def predict(self, glasses: Floats) -> tuple[Floats, Floats]:
        """The mean and the variance of each property of each glass, on the modelling scale."""
        values = np.column_stack(
            [surrogate.predict(glasses) for surrogate in self.stack.surrogates]
        )
        return values[:, : len(self.models)], values[:, len(self.models) :]

    def scattered_glasses(self, count: int, seed: int = 0) -> Floats:
        """The centre of the data, then points all over their range."""
        scatter = np.random.default_rng(seed).beta(0.7, 0.7, (count, self.columns.size))
        glasses: Floats = self.lowest + scatter * (self.highest - self.lowest)
        glasses[0] = self.centre
        return glasses

    def require_smooth(self, user: str, field: str | None = "engine") -> None:
        """Refuse on behalf of a `user` of derivatives, such as an engine."""
        if not self.smooth:
            names = ", ".join(list(self.models)[index] for index in self.piecewise)
            raise InvalidInputError(f"{user} cannot take the model of {names}: {NOT_SMOOTH}", field)

    def level(self, confidence: float | None) -> Level:
        """The plant's own level, or a request's higher one."""
        if confidence is None:
            return self._own_level
        if confidence < self.plant.confidence:
            cause = (
                f"{confidence} is below the plant's {self.plant.confidence}; it may only be raised"
            )
            raise InvalidInputError(cause, "confidence")
        return self._level(confidence)

    def _level(self, confidence: float) -> Level:
        model = np.array(
            [m.model.predictor.multiplier.at(confidence) for m in self.models.values()]
        )
        limits, scaled = self.property_limits, np.diag([*np.ones_like(model), *model**2 / 2])
        to_limits = scaled[np.concatenate([limits.property, limits.variance])]
        return Level(confidence, model, NormalDist().inv_cdf((1 + confidence) / 2), to_limits)

    def chemical_vector(
        self, values: Mapping[str, float], field: str, default: float = 0
    ) -> Floats:
        """A number for each chemical, from a user's mapping. Letter case is forgiven."""
        vector = np.full(len(self.plant.chemicals), float(default))
        if values:
            index_of = {name.lower(): index for index, name in enumerate(self.plant.chemicals)}
            if len({name.lower() for name in values}) < len(values):
                raise InvalidInputError("a chemical is named twice", field)
            for name, value in values.items():
                if name.lower() not in index_of:
                    known = ", ".join(self.plant.chemicals)
                    raise InvalidInputError(
                        f"unknown chemical {name}; the plant has {known}", field
                    )
                vector[index_of[name.lower()]] = value
        return vector


def _served(plant: Plant, name: str, models: Mapping[str, ServedModel]) -> ServedModel:
    field = f"properties.{name}"
    if name not in models:
        raise InvalidInputError("no model serves this property", field)
    served, unit = models[name], plant.properties[name].unit
    if not same_unit(served.model.unit, unit):
        cause = f"the limits are in {unit}, but model {served.name} is in {served.model.unit}"
        raise InvalidInputError(cause, f"{field}.unit")
    if unknown := [c for c in served.model.components if c not in plant.components]:
        cause = f"model {served.name} depends on {', '.join(unknown)}: add it to the components"
        raise InvalidInputError(cause, field)
    if OTHERS not in served.model.components:
        cause = f"model {served.name} has no {OTHERS} column for the components it does not name"
        raise InvalidInputError(cause, field)
    return served


def _lumping(model: PropertyModel, columns: Columns) -> Floats:
    """The matrix that turns a plant's columns into a model's components."""
    known = model.components
    targets = [known.index(name if name in known else OTHERS) for name in columns.names]
    lumping: Floats = np.eye(len(known))[targets] * columns.mass[:, None]
    return lumping
