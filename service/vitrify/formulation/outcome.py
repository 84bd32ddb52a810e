"""The compact record of one answer. Lists follow the order of the plant version that gave it."""

from typing import Literal

import msgspec

Status = Literal["optimal", "infeasible", "invalid", "failed"]


class Record(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """Stored by position: a new field goes last, with a default, and none is ever removed."""


class PropertyFigures(Record):
    """One property, in its own unit. An absent limit is infinite."""

    value: float
    low: float
    high: float
    minimum: float
    maximum: float
    model_low: float
    model_high: float
    process_sd: float
    """On the modelling scale."""


class Batch(Record):
    """A batch as the independent check computed it from the printed masses."""

    waste_loading: float
    waste_loading_half_width: float
    glass_mass_kg: float
    feed_oxide_kg: float
    additions_kg: list[float]
    glass: list[float]
    """Components, then traces."""
    properties: list[PropertyFigures]
    confidence: float
    basis: str
    """The field of the feed that set the size."""
    feed_volume_l: float | None = None
    water_l: float = 0.0
    sucrose_kg: float = 0.0
    cost: float | None = None
    """Of the additions, if each has a price."""
    chance_within_limits: float | None = None
    unusualness: float | None = None


class Adjustment(Record):
    """A figure that the service put into a request."""

    field: str
    value: float
    reason: str


class Outcome(Record):
    """What became of one feed."""

    status: Status
    engine: str | None = None
    batch: Batch | None = None
    """Present exactly when the status is `optimal`."""
    limits: tuple[str, ...] = ()
    """The limits that bind or, with no feasible recipe, those in conflict."""
    counted_as_others: tuple[str, ...] = ()
    taken_as_zero: tuple[str, ...] = ()
    below_detection: tuple[str, ...] = ()
    engine_gap: float | None = None
    """The loading found by the engine asked for, less that found by `sqp`."""
    message: str = ""
    field: str | None = None
    """The input at fault, if the status is `invalid`."""
    nearest_waste_loading: float | None = None
    """With no feasible recipe: the most that can be reached, if any can."""
    cut_short: bool = False
    """The time limit ended the search, so that a replay may differ."""
    solver: str | None = None
    """Which of Gekko's solvers found the recipe."""
    smallest_conflict: tuple[str, ...] | None = None
    """Worked out for single requests only: it takes many solves."""
    loading_bound: float | None = None
    """The engine proved that no recipe has a higher loading."""
    min_chance: float | None = None
    """As demanded. None if no engine ran, and from release 0.1.0, which had no such limit."""
    adjusted: tuple[Adjustment, ...] = ()
    notes: tuple[str, ...] = ()
    """What was ignored or assumed in the file that the feed came from."""

    def to_bytes(self) -> bytes:
        return msgspec.msgpack.encode(self)

    @staticmethod
    def from_bytes(content: bytes) -> "Outcome":
        return _DECODER.decode(content)


_DECODER = msgspec.msgpack.Decoder(Outcome)
