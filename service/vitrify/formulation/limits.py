"""A plant's limits as arrays over its tracked columns: the components, then the traces."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from vitrify.arrays import Flags, Floats
from vitrify.errors import InvalidInputError
from vitrify.formulation.plant import Plant, WeightedSum
from vitrify.uncertainty.property_model import PropertyModel, to_modelled

SIDES = (("minimum", 1.0), ("maximum", -1.0))
LEAST_LOADING, RANGE, STOCK = "min_waste_loading", "range", "stock"
LEAST_CHANCE, REGION = "min_chance", f"{RANGE}.region"
CAPACITY = "vessel_capacity_l"
_ONE_PPM = 1e-6


class Columns:
    """What is followed through the melter. Components have mass; traces have none."""

    def __init__(self, plant: Plant) -> None:
        self.names = (*plant.components, *plant.traces)
        self.size = len(self.names)
        self.mass = self.vector(dict.fromkeys(plant.components, 1))
        self.retention = self.vector(plant.retention, default=1)
        self.retention_rsd = self.vector(plant.retention_rsd)

    def vector(self, values: Mapping[str, float], default: float = 0) -> Floats:
        return np.array([values.get(name, default) for name in self.names], float)

    def on_basis(self, weights: Floats, basis: str) -> Floats:
        """Weights that give, from the retained glass, a sum taken on `basis`."""
        return weights / self.retention if basis == "batched" else weights


@dataclass(frozen=True, eq=False)
class LinearLimits:
    """Rules, trace limits and the models' range, each as weights · glass >= 0.

    A margin is relative to its limit: 0.01 is 1% of the limit away from it.
    """

    names: tuple[str, ...]
    weights: Floats
    retained: Flags
    """Whether an error in retention moves the margin."""
    easing: Floats
    """What the weights gain when a limit is eased by one of its own units."""

    @classmethod
    def of(
        cls, plant: Plant, columns: Columns, ranges: list[tuple[PropertyModel, Floats]]
    ) -> "LinearLimits":
        """`ranges` holds each model with the matrix that lumps columns into its components."""
        rows: list[tuple[str, Floats, bool, Floats]] = []

        def add(
            name: str, weights: Floats, total: Floats, sign: float, limit: float, basis: str
        ) -> None:
            """sign · (weights · glass / total · glass - limit) >= 0"""
            size = abs(limit) or np.abs(weights).max() or 1
            row = sign * (columns.on_basis(weights, basis) - limit * total) / size
            if row.min() < 0:  # otherwise no glass can break it
                rows.append((name, row, basis == "retained", total / size))

        for name, rule in plant.rules.items():
            weights, total = (
                columns.vector(rule.weights),
                columns.on_basis(columns.mass, rule.basis),
            )
            for side, sign in SIDES:
                if (limit := getattr(rule, side)) is not None:
                    add(f"{name}.{side}", weights, total, sign, limit, rule.basis)
        for name, trace in plant.traces.items():
            if limit := trace.maximum_per_kg:  # on either basis, for each kg of glass poured
                add(
                    f"{name}.maximum",
                    columns.vector({name: 1}),
                    columns.mass,
                    -1,
                    limit,
                    trace.basis,
                )
        for (members, side, sign), limit in _tightest_ranges(ranges).items():
            weights = np.eye(columns.size)[list(members)].sum(axis=0)
            name = "+".join(columns.names[member] for member in members)
            add(f"{RANGE}.{name}.{side}", weights, columns.mass, sign, limit, "retained")
        return cls(
            tuple(row[0] for row in rows),
            np.reshape([row[1] for row in rows], (-1, columns.size)),
            np.array([row[2] for row in rows], bool),
            np.reshape([row[3] for row in rows], (-1, columns.size)),
        )


def _tightest_ranges(
    ranges: list[tuple[PropertyModel, Floats]],
) -> dict[tuple[tuple[int, ...], str, float], float]:
    """For each lump of columns and each side, the bound that satisfies every model."""
    tightest: dict[tuple[tuple[int, ...], str, float], float] = {}
    for model, lumping in ranges:
        for lump, *bounds in zip(lumping.T, model.lowest, model.highest, strict=True):
            members = tuple(np.flatnonzero(lump).tolist())
            for (side, sign), bound in zip(SIDES, bounds, strict=True):
                known = tightest.get((members, side, sign), bound)
                if members:
                    tightest[members, side, sign] = sign * max(sign * known, sign * bound)
    return tightest


class PropertyLimits:
    """Each limited side of each property: sign · (mean - limit) - half width >= 0.

    Any `regions` follow. Each is a maximum of 1 on the squared unusualness, which has no variance.
    """

    def __init__(
        self,
        plant: Plant,
        columns: Columns,
        models: list[PropertyModel],
        regions: Sequence[str] = (),
    ) -> None:
        sides = [
            (f"{name}.{side}", index, sign, limit)
            for index, (name, limits) in enumerate(plant.properties.items())
            for side, sign in SIDES
            if (limit := getattr(limits, side)) is not None
        ]
        self.names = (*(side[0] for side in sides), *regions)
        own, count = np.array([side[1] for side in sides], np.intp), len(models)
        zero = np.full(len(regions), 3 * count + len(regions))
        self.property = np.append(own, 3 * count + np.arange(len(regions)))
        self.variance = np.append(own + count, zero)
        self.noise = np.append(own + 2 * count, zero)
        """These three are indices into the site's stack."""
        self.both_sides = np.flatnonzero(np.diff(own) == 0)
        """The minima whose property's maximum comes next."""
        self.sign = np.array([side[2] for side in sides] + [-1] * len(regions), float)
        self.side = (self.sign < 0).astype(np.intp)
        """0 for a minimum, 1 for a maximum."""
        self.as_written = np.tile([-np.inf, np.inf], (len(models), 1))
        """(properties, sides): each limit in its own unit; NaN if it moves with the glass."""
        self.as_written[own, self.side[: len(own)]] = [
            np.nan if isinstance(side[3], WeightedSum) else side[3] for side in sides
        ]
        self.constant = np.append(np.zeros(len(sides)), np.ones(len(regions)))
        self.weights = np.zeros((len(self.names), columns.size))
        self.batched = np.zeros(len(self.names), bool)
        self.curved: dict[int, tuple[Floats, Floats, bool]] = {}
        """Limits that are a ratio of two sums, or the log of one: numerator, denominator, log."""
        for row, (name, index, _, limit) in enumerate(sides):
            scale = models[index].scale
            if not isinstance(limit, WeightedSum):
                if scale != "linear" and not 0 < limit < (1 if scale == "logit" else np.inf):
                    cause = f"{limit} cannot limit a property that is modelled on a {scale} scale"
                    raise InvalidInputError(cause, f"properties.{name}")
                self.constant[row] = to_modelled(np.array(limit), scale)
                continue
            if scale == "logit":
                raise InvalidInputError("a probability needs a fixed limit", f"properties.{name}")
            weights = columns.on_basis(columns.vector(limit.weights), limit.basis)
            total = columns.on_basis(columns.mass, limit.basis)
            self.batched[row] = limit.basis == "batched"
            if scale == "linear" and np.array_equal(total, columns.mass):
                self.weights[row] = weights
            else:
                self.curved[row] = (weights, total, scale == "log")

    def at(self, glasses: Floats) -> tuple[Floats, Floats]:
        """Each limit on the modelling scale, and its gradient, at glasses (n, 1 or limits, d)."""
        value = self.constant + np.vecdot(glasses, self.weights)
        if not self.curved:
            return value, self.weights
        gradient = np.tile(self.weights, (len(glasses), 1, 1))
        for row, (weights, total, is_log) in self.curved.items():
            glass = glasses[:, row % glasses.shape[1]]
            mass = glass @ total
            ratio = glass @ weights / mass
            slope = (weights - ratio[:, None] * total) / mass[:, None]
            if is_log:
                floor = 1e-12
                if self.sign[row] > 0:
                    # The log of a vanishing minimum is endlessly steep. A floor errs on the safe
                    # side, and lets the limit lie flat where the glass has none of its components.
                    floor = max(_ONE_PPM * np.abs(weights).max(), floor)
                    slope *= (ratio > floor)[:, None]
                ratio = np.maximum(ratio, floor)
                ratio, slope = np.log(ratio), slope / ratio[:, None]
            value[:, row], gradient[:, row] = ratio, slope
        return value, gradient
