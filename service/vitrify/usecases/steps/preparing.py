"""From what a user sent to the step that is solved and stored. Every route comes through here."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from vitrify.errors import ConflictError, InvalidInputError
from vitrify.formulation.heel import Heel
from vitrify.formulation.least_errors import with_least_errors
from vitrify.formulation.outcome import Adjustment
from vitrify.formulation.request import OptimizeRequest, StepRequest
from vitrify.store.caller import is_for_control_system
from vitrify.store.outcomes import Purpose
from vitrify.store.steps import Place
from vitrify.usecases.service import Service
from vitrify.usecases.steps.assumptions import assumed_supplements, assumed_transfer
from vitrify.usecases.steps.capacity import assumed_capacity
from vitrify.usecases.steps.heels import with_heel
from vitrify.usecases.steps.inheritance import inherit
from vitrify.usecases.steps.record import MelterBatch
from vitrify.usecases.steps.restating import require_consistent

MOST_STEPS = 1000


class NextStep(NamedTuple):
    request: StepRequest
    """Whole, so that it replays by itself."""
    model_set_id: int
    purpose: Purpose
    place: Place | None
    """None if it follows no other."""
    adjusted: tuple[Adjustment, ...]


def prepare(
    service: Service,
    asked: OptimizeRequest,
    batch: MelterBatch | None,
    purpose: Purpose,
    *,
    orders_doses: bool,
) -> NextStep:
    """For the models that serve now."""
    model_set_id = service.serving_set_id(batch.plant if batch else asked.plant)
    site, place = service.site(model_set_id), None
    adjusted, raised = list[Adjustment](), list[Adjustment]()
    if batch is None:
        request = _first_step(asked)
    else:
        purpose, place = _place_in(batch, purpose)
        if "added_kg" not in asked.model_fields_set:
            cause = "give all of each chemical that has gone in so far, or {} if none has"
            raise InvalidInputError(cause, "added_kg")
        site.chemical_vector(asked.added_kg, "added_kg")
        request = inherit(site, batch, asked)
        if orders_doses and batch.feed.is_transferred and not request.feed.is_transferred:
            cause = "the feed is in the vessel: give its measured volume_l or oxide_mass_kg"
            raise InvalidInputError(cause, f"feed.{request.feed.basis}")
        adjusted += assumed_supplements(site, batch, asked, request)
    known, heel = batch.conditions.heel if batch else None, request.heel
    if heel and not (known and _origin(known) == _origin(heel)):
        request = with_heel(service, request, model_set_id, purpose, batch)
    if purpose == "live":
        request, raised = with_least_errors(site, request)
    if batch and place and place.number is not None:
        require_consistent(site, batch, request)
    if batch and orders_doses:
        adjusted += assumed_capacity(site, batch, _with(request, adjusted))
    request = _with(request, adjusted)
    if batch:
        adjusted += assumed_transfer(batch, asked, request)
    return NextStep(request, model_set_id, purpose, place, (*adjusted, *raised))


@contextmanager
def fields_called(names: Mapping[str, str]) -> Iterator[None]:
    """So that a fault names its field as the route's own request does."""
    try:
        yield
    except InvalidInputError as error:
        field = error.field or ""
        for own, name in names.items():
            if f"{field}.".startswith(f"{own}."):
                raise type(error)(error.cause, name + field.removeprefix(own)) from None
        raise


def _first_step(asked: OptimizeRequest) -> StepRequest:
    if asked.feed is None:
        raise InvalidInputError("is required, unless the request names its batch", "feed")
    if asked.amends is not None:
        raise InvalidInputError("only a later step of a batch can amend: name the batch", "amends")
    return StepRequest.model_validate(dict(asked))


def _place_in(batch: MelterBatch, purpose: Purpose) -> tuple[Purpose, Place]:
    """A planning step on a live batch is a what-if. An admin's on a planning batch is planning."""
    if purpose == "live" and batch.what_if:
        raise ConflictError(
            f"{batch.what_if.id} is a planning step, and a live one cannot build on it; "
            f"the batch's latest live step is {batch.steps[-1].id}"
        )
    if batch.purpose == "planning" and is_for_control_system():
        raise ConflictError(
            "that is a planning recipe, and a live step cannot build on it: formulate the feed "
            "with this key, with any chemicals that have gone in as added_kg"
        )
    if (batch.purpose, purpose) == ("live", "planning"):
        return purpose, Place(batch.id, None)
    if len(batch.steps) >= MOST_STEPS:
        raise ConflictError(f"a batch may have {MOST_STEPS:,} steps, and this one has them all")
    return batch.purpose, Place(batch.id, len(batch.steps))


def _origin(heel: Heel) -> object:
    return heel.formulation_id, heel.composition


def _with(request: StepRequest, adjusted: list[Adjustment]) -> StepRequest:
    return request.model_copy(update={own.field: own.value for own in adjusted})
