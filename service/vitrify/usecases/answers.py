"""A stored outcome, as its user sees it."""

from typing import Annotated, Any, Literal

from pydantic import Field

from vitrify.formulation.recipe import Conflict, Recipe, describe_conflict, describe_recipe
from vitrify.formulation.request import Options
from vitrify.learning.alarm_notice import AlarmNotice, with_alarms
from vitrify.spec import Spec
from vitrify.store.outcomes import Heading, StoredOutcome, UnreadRow
from vitrify.usecases.batch_rendering import cause_of
from vitrify.usecases.service import Service


class _Stored(Heading):
    created_by: str | None
    """The name of the key that asked; null for the command line."""
    request: dict[str, Any]
    """What was solved, with all that it took from its batch, and without the defaults."""
    notes: tuple[str, ...]
    """What was ignored or assumed in the file that the feed came from, if it came from one."""


class StillToAdd(Spec):
    """What must go into the vessel now, beside the feed."""

    additions_kg: dict[str, float]
    """The `additions`, by chemical."""
    water_l: float | None
    """The batch's water, less `added_water_l`. Null if chemicals have gone in, and nothing is known
    of the water."""
    sucrose_kg: float | None
    """The same, for sucrose."""


class StoredRecipe(Recipe, _Stored):
    """A checked recipe."""

    status: Literal["optimal"]
    """There is a recipe."""
    still_to_add: StillToAdd
    alarms: list[AlarmNotice]
    """The drift alarms that had widened the models' intervals."""


class StoredConflict(Conflict, _Stored):
    """A feed for which no recipe meets every limit."""

    status: Literal["infeasible"]
    """There is no recipe."""
    detail: str
    """The conflict, as a sentence, and then any alarm."""
    alarms: list[AlarmNotice]
    """The drift alarms that had widened the models' intervals."""


class StoredFault(_Stored):
    """A row of a batch that could not be read or solved."""

    status: Literal["invalid", "failed"]
    """There is no recipe."""
    detail: str
    """The cause."""


Formulation = Annotated[StoredRecipe | StoredConflict | StoredFault, Field(discriminator="status")]


def describe(service: Service, stored: StoredOutcome | UnreadRow) -> Formulation:
    """Always in terms of the versions that gave the outcome."""
    source, site = service.source(stored.model_set_id), service.site(stored.model_set_id)
    outcome = stored.outcome
    fields: dict[str, Any] = {
        "id": stored.id,
        "created_at": stored.created_at,
        "created_by": stored.created_by,
        "purpose": stored.purpose,
        "feed_id": stored.feed_id if isinstance(stored, UnreadRow) else stored.request.feed.id,
        "plant": source.plant_name,
        "plant_version": source.plant_version,
        "request": stored.request.model_dump(mode="json", exclude_defaults=True),
        "status": outcome.status,
        "notes": outcome.notes,
    }
    alarms = list(source.alarms)
    if outcome.status == "optimal":
        recipe = describe_recipe(site, outcome)
        rest = _rest(recipe, stored.request)
        return StoredRecipe(**dict(recipe) | fields, still_to_add=rest, alarms=alarms)
    fields["detail"] = cause_of(outcome)
    if outcome.status != "infeasible":
        return StoredFault(**fields)
    for own in outcome.adjusted:
        if own.field in outcome.limits:
            fields["detail"] += f" ({own.field}: {own.reason})"
    fields["detail"] = with_alarms(fields["detail"], alarms)
    return StoredConflict(**dict(describe_conflict(site, outcome)) | fields, alarms=alarms)


def _rest(recipe: Recipe, request: Options) -> StillToAdd:
    def left(whole: float, added: float | None) -> float | None:
        if added is None:
            return None if whole and any(request.added_kg.values()) else whole
        return max(round(whole - added, 9), 0)

    return StillToAdd(
        additions_kg={dose.chemical: dose.mass_kg for dose in recipe.additions},
        water_l=left(recipe.water_l, request.added_water_l),
        sucrose_kg=left(recipe.sucrose_kg, request.added_sucrose_kg),
    )
