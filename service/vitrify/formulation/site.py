"""A plant joined to one set of model versions, as the arrays that every solve reads."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from vitrify.arrays import Floats
from vitrify.chemistry.analysis import FeedReader
from vitrify.chemistry.components import OTHERS
from vitrify.chemistry.units import same_unit
from vitrify.errors import InvalidInputError
from vitrify.formulation.chance import LOG_ODDS_PER_SD, Chance, chance_of_all, log_odds_of
from vitrify.formulation.limits import LEAST_CHANCE, REGION, Columns, LinearLimits, PropertyLimits
from vitrify.formulation.plant import Plant
from vitrify.surrogates.base import Surrogate
from vitrify.surrogates.piecewise import NOT_SMOOTH, Piecewise
from vitrify.surrogates.quadratic import Quadratic
from vitrify.surrogates.stack import Stack, lump
from vitrify.uncertainty.property_model import PropertyModel
from vitrify.uncertainty.temperature import one_temperature

# Room inside each limit for a solver's tolerance, and for the second-order effects of dosing.
PROPERTY_CUSHION = 2e-3  # of the model's standard deviation
CHANCE_CUSHION = 0.01  # of its log-odds
LINEAR_CUSHION = 1e-6  # of the limit
# What a unit of shortfall lends a limit that has no standard deviation: 1% of it.
LINEAR_GIVE = 0.01
REGION_GIVE = 0.1  # 5% of its radius: it curves, so that its cushion must be larger
_USUAL_CONFIDENCE = 0.9


@dataclass(frozen=True)
class ServedModel:
    """A model version, as the registry names it."""

    name: str
    version: int
    model: PropertyModel


class Level(NamedTuple):
    """How sure a recipe must be. An interval's reach is in standard deviations."""

    confidence: float
    model: Floats
    """For each property."""
    process: float
    reach: Floats
    """`model`, for each modelled limit."""
    to_limits: Floats
    """Turns the site's stack into the mean behind each modelled limit, then half its squared half
    width, then half the variance of the model's error."""
    min_chance: float

    @property
    def least_log_odds(self) -> float:
        return log_odds_of(self.min_chance)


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
        self.chemicals_in_oxides = np.linalg.pinv(self.chemical_oxides)
        """Turns kg of each column into the kg of each chemical that come nearest to them."""
        self.dosing_tolerance = np.array([chemical.dosing_tolerance for chemical in chemicals])
        self.resolution_kg = np.array([chemical.resolution_kg for chemical in chemicals])
        self.assay_rsd = np.array([chemical.assay_rsd for chemical in chemicals])
        self.stock_kg = np.array([np.inf if c.stock_kg is None else c.stock_kg for c in chemicals])

        trained = [served.model for served in self.models.values()]
        self.scales = [model.scale for model in trained]
        self.lumpings = [_lumping(model, columns) for model in trained]
        lumped = list(zip(trained, self.lumpings, strict=True))
        means = [lump(model.predictor.mean, lumping) for model, lumping in lumped]
        variances = [lump(model.predictor.variance, lumping) for model, lumping in lumped]
        zero = Quadratic.flat(0, columns.size)
        noises = [
            lump(model.predictor.noise, to) if model.predictor.noise else zero
            for model, to in lumped
        ]
        self.regions = _regions(dict(zip(self.models, lumped, strict=True)))
        """The squared unusualness under each distinct region of the models, by its limit's name."""
        self.stack = Stack(
            [*means, *variances, *noises, *self.regions.values(), zero], columns.size
        )
        """Each property's mean, each one's variance, the noise in that, each region, and 0."""
        self.piecewise = {i: mean for i, mean in enumerate(means) if isinstance(mean, Piecewise)}
        """The means that are trees or ReLU networks, by the index of their property."""
        self.smooth = not self.piecewise
        self.linear_limits = LinearLimits.of(plant, columns, lumped)
        self.property_limits = PropertyLimits(plant, columns, trained)
        self.modelled_limits = limits = PropertyLimits(plant, columns, trained, list(self.regions))
        """The property limits, then the regions."""
        self.limit_names = (*limits.names, LEAST_CHANCE, *self.linear_limits.names)
        self.chance_row, self.first_linear = len(limits.names), len(limits.names) + 1
        """Places in `limit_names`."""
        smoothed = list(self.stack.surrogates)
        for index, mean in self.piecewise.items():
            smoothed[index] = Quadratic(0.0, mean.trend, zero.hessian)
        self.behind_limits = np.concatenate([limits.property, limits.variance, limits.noise])
        """Places in `stack`."""
        self.limit_stack = Stack([smoothed[i] for i in self.behind_limits], columns.size)
        """Those, for limits that may each be judged at a glass of their own.

        Where a mean is not smooth, this holds its trend.
        """

        # The model that tells most components apart describes the data's whereabouts best.
        finest, lumping = max(lumped, key=lambda pair: len(pair[0].components))
        spread = lumping / np.maximum(lumping.sum(axis=0), 1)
        self.centre, self.lowest, self.highest = (
            spread @ glass for glass in (finest.centre, finest.lowest, finest.highest)
        )
        self.tie_break_scale = lumping @ (1 / np.maximum(finest.highest - finest.lowest, 0.01))

        self.tells_chance = all(trained[i].predictor.noise for i in self.property_limits.property)
        """False if some model's noise counts as its error, so that a chance is only a bound."""
        confidence = min(plant.confidence, _USUAL_CONFIDENCE)
        scales = np.array([_error_scale(model, confidence) for model in trained])
        self.error_scale = np.pad(scales[self.property_limits.property], (0, len(self.regions)))
        """For each modelled limit: the variance of the model's error is this · variance - noise.

        A limit with 0 has no part in the chance.
        """
        self._own_level = self._level(plant.confidence, plant.min_chance)

        self.retention_varies = bool(columns.retention_rsd.any())
        banning = self.linear_limits.weights[self.linear_limits.weights.max(axis=1) <= 0]
        self.usable_chemicals = ~(self.chemical_oxides @ banning.T).any(axis=1)
        """False for a chemical that brings something of which the glass may hold none."""
        at_centre, _ = self.stack.slope(self.centre[None])
        self.typical_sd = np.sqrt(at_centre[0, self.property_limits.variance])
        """For each property limit, on the modelling scale: the size of a margin that matters."""
        error = 2 * self._own_level.to_limits[-len(limits.names) :] @ at_centre[0]
        steepest = np.max(
            self.typical_sd**2 / np.where(error > 0, error, np.inf)[: len(self.typical_sd)],
            initial=1,
        )
        give = np.append(self.typical_sd, [REGION_GIVE] * len(self.regions))
        self.give = (
            *give.tolist(),
            LOG_ODDS_PER_SD * float(steepest) ** 0.5,
            *[LINEAR_GIVE] * len(self.linear_limits.names),
        )
        """What a unit of shortfall lends each limit. The chance gets as much as any property."""
        leeway = self.linear_limits.weights.max(axis=1) > 0
        self.cushions = np.concatenate(
            [PROPERTY_CUSHION * give, [CHANCE_CUSHION], LINEAR_CUSHION * leeway]
        )

    def predict(self, glasses: Floats) -> tuple[Floats, Floats]:
        """The mean and the variance of each property of each glass, on the modelling scale."""
        count = len(self.models)
        values = np.column_stack(
            [own.predict(glasses) for own in self.stack.surrogates[: 2 * count]]
        )
        return values[:, :count], values[:, count:]

    def unusualness(self, glasses: Floats) -> Floats:
        """(glasses, regions): 0 at the centre of the training glasses, and 1 at their edge."""
        squares = np.reshape(
            [own.predict(glasses) for own in self.regions.values()], (-1, len(glasses))
        )
        unusualness: Floats = np.sqrt(np.maximum(squares.T, 0))
        return unusualness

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

    def level(self, confidence: float | None, min_chance: float | None = None) -> Level:
        """The plant's own level, or a request's higher one."""
        if confidence is None and min_chance is None:
            return self._own_level
        return self._level(
            _raised("confidence", self.plant.confidence, confidence),
            _raised("min_chance", self.plant.min_chance, min_chance),
        )

    def _level(self, confidence: float, min_chance: float) -> Level:
        model = np.array(
            [m.model.predictor.multiplier.at(confidence) for m in self.models.values()]
        )
        limits, each = self.modelled_limits, np.eye(len(self.stack.surrogates))
        reach = np.pad(model[self.property_limits.property], (0, len(self.regions)))
        error = self.error_scale[:, None] * each[limits.variance] - each[limits.noise]
        width = reach[:, None] ** 2 * each[limits.variance]
        to_limits = np.vstack([each[limits.property], width / 2, error / 2])
        return Level(confidence, model, _normal_reach(confidence), reach, to_limits, min_chance)

    def chance(self, distance: Floats, sd: Floats) -> Chance:
        """Of meeting all the modelled limits, from each prediction's distance and its error."""
        room = np.where(self.error_scale > 0, distance / sd, np.inf)
        return chance_of_all(LOG_ODDS_PER_SD * room, self.modelled_limits.both_sides)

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


def _raised(field: str, own: float, asked: float | None) -> float:
    if asked is not None and asked < own:
        raise InvalidInputError(f"{asked} is below the plant's {own}; it may only be raised", field)
    return own if asked is None else asked


def _normal_reach(confidence: float) -> float:
    return NormalDist().inv_cdf((1 + confidence) / 2)


def _error_scale(model: PropertyModel, confidence: float) -> float:
    """Whatever calibration or a drift alarm added to the variance is error, and not noise."""
    scale = (model.predictor.multiplier.at(confidence) / _normal_reach(confidence)) ** 2
    return max(scale, 1) if model.predictor.noise else scale


def _regions(lumped: Mapping[str, tuple[PropertyModel, Floats]]) -> dict[str, Surrogate]:
    """Models of the same glasses share a region. One of several is named for its first property."""
    regions: dict[str, Surrogate] = {}
    seen = set()
    for name, (model, lumping) in lumped.items():
        if region := model.region:
            key = (model.components, region.centre.tobytes(), region.whitener.tobytes())
            if key not in seen:
                seen.add(key)
                regions[f"{REGION}.{name}"] = lump(region.squared_unusualness, lumping)
    return dict(zip([REGION], regions.values(), strict=True)) if len(regions) == 1 else regions


def _served(plant: Plant, name: str, models: Mapping[str, ServedModel]) -> ServedModel:
    field = f"properties.{name}"
    if name not in models:
        raise InvalidInputError("no model serves this property", field)
    served, unit = models[name], plant.properties[name].unit
    if not same_unit(served.model.unit, unit):
        cause = f"the limits are in {unit}, but model {served.name} is in {served.model.unit}"
        raise InvalidInputError(cause, f"{field}.unit")
    stated = {
        "the property": plant.properties[name].celsius,
        f"model {served.name}": served.model.celsius,
    }
    one_temperature(stated, f"{field}.celsius")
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
