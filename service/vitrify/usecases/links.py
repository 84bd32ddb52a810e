"""A request's reference to an earlier formulation of the same batch."""

from vitrify.errors import ConflictError, InvalidInputError, NotFoundError
from vitrify.store import outcomes
from vitrify.usecases.service import Service


def stored_with_feed(service: Service, formulation_id: str) -> outcomes.StoredOutcome:
    """A formulation that was solved, whether or not it had a recipe."""
    with service.database.read() as connection:
        stored = outcomes.get(connection, formulation_id)
    if stored.outcome.status not in ("optimal", "infeasible"):
        raise ConflictError(f"this row of a batch was not solved: {stored.outcome.message}")
    return stored


def plant_of_step(
    service: Service, formulation_id: str | None, field: str, plant: str | None
) -> str | None:
    """The plant of the formulation named in `field`, or `plant` if there is none."""
    if formulation_id is None:
        return plant
    try:
        with service.database.read() as connection:
            model_set_id = outcomes.get(connection, formulation_id).model_set_id
    except NotFoundError as error:
        raise InvalidInputError(str(error), field) from None
    own = service.source(model_set_id).plant_name
    if plant not in (None, own):
        raise InvalidInputError(f"that formulation is of plant {own}, not {plant}", field)
    return own
