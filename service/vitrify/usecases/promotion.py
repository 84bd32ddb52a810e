"""Putting a model version into service through the gate, and taking it out again."""

from typing import NamedTuple, Self

from pydantic import model_validator

from vitrify.errors import (
    ConflictError,
    ForbiddenError,
    InvalidInputError,
    NotFoundError,
    UnavailableError,
)
from vitrify.formulation.plant import Text
from vitrify.formulation.site import ServedModel
from vitrify.learning.objection import Objection
from vitrify.learning.promotion import objections_to
from vitrify.spec import Spec
from vitrify.store import aliases, drift, models, plants, temperatures
from vitrify.store.aliases import Move
from vitrify.store.caller import current_key
from vitrify.store.site_source import SiteSource
from vitrify.uncertainty.property_model import PropertyModel
from vitrify.uncertainty.temperature import one_temperature
from vitrify.usecases import known_rows
from vitrify.usecases.aside import run_aside
from vitrify.usecases.datasets import Version
from vitrify.usecases.known_rows import ModelWithTables
from vitrify.usecases.retraining import withdrawn_objections
from vitrify.usecases.service import Service

MOST_ATTEMPTS = 5


class Rollback(Spec):
    """A change of champion."""

    reason: Text = ""
    """Why, for the history."""
    replacing: Version | None = None
    """Refuse unless this version is champion now. With it, a repeated request changes nothing."""
    override: bool = False
    """Go ahead over the gate's objections, which go on the record. It takes an admin's
    key, and a reason."""

    @model_validator(mode="after")
    def _override_has_a_reason(self) -> Self:
        if self.override and not self.reason.strip():
            raise ValueError("an override needs a reason")
        return self


class Promotion(Rollback):
    """A version to put into service."""

    version: Version
    """The new champion."""


class RefusedError(ConflictError):
    """The gate objects."""

    def __init__(self, objections: list[Objection]) -> None:
        super().__init__(objections)
        self.objections = objections
        self.can_override = all(objection.check != "fit" for objection in objections)

    def __str__(self) -> str:
        details = "; ".join(objection.detail for objection in self.objections)
        advice = "An override with a reason" if self.can_override else "No override"
        return f"not promoted: {details}. {advice} can promote it."


class Review(NamedTuple):
    objections: list[Objection]
    model_set_ids: list[int]
    """The sets in service that the version was tried in."""


def review(service: Service, name: str, version: int) -> Review:
    """What the gate would say now. Nothing changes."""
    with service.database.read() as connection:
        candidate = known_rows.load_version(connection, name, version)
        champion = known_rows.load_champion(connection, name)
        set_ids = plants.sets_using(connection, name)
        on_record = drift.objections(connection, name, version)
        on_record += withdrawn_objections(connection, name, version)
        served_at = {}
        if temperatures.has_served(connection, name):
            served_at = temperatures.of_model(connection, name)
            served_at |= temperatures.of_columns(connection, name, version)
    sources = [service.source(set_id) for set_id in set_ids]
    found = run_aside(service, _objections, name, version, candidate, champion, sources, served_at)
    return Review(found + on_record, set_ids)


def promote(service: Service, name: str, promotion: Promotion, by: str) -> Move:
    """Move every plant that uses the model in one step. Promoting the champion changes nothing.

    The gate solves outside the transaction, so it is asked again if a plant changed meanwhile.
    """
    _require_right_to_override(promotion)
    for _ in range(MOST_ATTEMPTS):
        moves = history(service, name)
        if moves and moves[-1].version == promotion.version:
            return moves[-1]
        _require_champion(name, moves, promotion.replacing)
        objections, set_ids = review(service, name, promotion.version)
        refusal = RefusedError(objections)
        if objections and not (promotion.override and refusal.can_override):
            raise refusal
        with service.database.write_catalogue() as connection:
            now = (plants.sets_using(connection, name), aliases.history(connection, name))
            if now == (set_ids, moves):
                plants.promote(
                    connection, name, promotion.version, by, promotion.reason, objections
                )
                return aliases.history(connection, name)[-1]
    raise UnavailableError(f"the plants that use {name} keep changing")


def roll_back(service: Service, name: str, rollback: Rollback, by: str) -> Move:
    """Go back at once: the earlier champion need only fit, and never have raised an alarm."""
    _require_right_to_override(rollback)
    history(service, name)
    with service.database.write_catalogue() as connection:
        _require_champion(name, aliases.history(connection, name), rollback.replacing)
        alarms = drift.objections(connection, name, aliases.predecessor(connection, name))
        if alarms and not rollback.override:
            raise ConflictError(
                f"not rolled back: the earlier champion's intervals were shown not to hold, as"
                f" {alarms[0].detail}. An override with a reason can bring it back."
            )
        try:
            plants.roll_back(connection, name, by, rollback.reason, alarms)
        except InvalidInputError as error:
            raise ConflictError(f"the earlier champion no longer fits a plant: {error}") from None
        return aliases.history(connection, name)[-1]


def history(service: Service, name: str) -> list[Move]:
    """Oldest first."""
    with service.database.read() as connection:
        if not models.summaries(connection, name=name, version=1):
            raise NotFoundError(f"no model is called {name}")
        return aliases.history(connection, name)


def _require_right_to_override(change: Rollback) -> None:
    if change.override and (key := current_key.get()) and key.role != "admin":
        raise ForbiddenError("only an admin's key can override the promotion gate")


def _require_champion(name: str, moves: list[Move], expected: int | None) -> None:
    if expected is not None and (not moves or moves[-1].version != expected):
        raise ConflictError(f"version {expected} of {name} is not champion now")


def _objections(
    name: str,
    version: int,
    candidate: ModelWithTables,
    champion: ModelWithTables | None,
    sources: list[SiteSource],
    served_at: dict[str, float],
) -> list[Objection]:
    model = PropertyModel.from_bytes(candidate.content)
    found = objections_to(ServedModel(name, version, model), [source.build() for source in sources])
    if model.celsius is not None and all(objection.check != "fit" for objection in found):
        try:  # a plant that states no temperature relies on the model's all the same
            one_temperature({"it": model.celsius, **served_at}, "celsius")
        except InvalidInputError as error:
            found.append(Objection(check="fit", detail=error.cause))
    if misfit := known_rows.own_misfit(candidate) or known_rows.disagreement(candidate, champion):
        found.insert(0, Objection(check="predictions", detail=misfit))
    return found
