"""A stored outcome, as its user sees it."""

from typing import Annotated, Any, Literal

from pydantic import Field

from vitrify.formulation.recipe import Conflict, Recipe, describe_conflict, describe_recipe
from vitrify.learning.alarm_notice import AlarmNotice, with_alarms
from vitrify.store.outcomes import Heading, StoredOutcome, UnreadRow
from vitrify.usecases.batch_rendering import cause_of
from vitrify.usecases.service import Service


class _Stored(Heading):
    request: dict[str, Any]
    """What was asked, without the fields that were left at their defaults."""


class StoredRecipe(Recipe, _Stored):
    """A checked recipe."""

    status: Literal["optimal"]
    """There is a recipe."""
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
        "purpose": stored.purpose,
        "feed_id": stored.feed_id if isinstance(stored, UnreadRow) else stored.request.feed.id,
        "plant": source.plant_name,
        "plant_version": source.plant_version,
        "request": stored.request.model_dump(mode="json", exclude_defaults=True),
        "status": outcome.status,
    }
    alarms = list(source.alarms)
    if outcome.status == "optimal":
        return StoredRecipe(**dict(describe_recipe(site, outcome)) | fields, alarms=alarms)
    fields["detail"] = cause_of(outcome)
    if outcome.status != "infeasible":
        return StoredFault(**fields)
    fields["detail"] = with_alarms(fields["detail"], alarms)
    return StoredConflict(**dict(describe_conflict(site, outcome)) | fields, alarms=alarms)
