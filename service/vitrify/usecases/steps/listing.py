"""A melter batch, as its user sees it."""

from datetime import datetime
from typing import Literal

from vitrify.spec import Spec
from vitrify.store import steps
from vitrify.store.outcomes import Purpose
from vitrify.usecases.answers import Formulation, StoredRecipe
from vitrify.usecases.service import Service
from vitrify.usecases.steps.preparing import MOST_STEPS
from vitrify.usecases.steps.record import MelterBatch, Step
from vitrify.usecases.steps.verifications import Verification

State = Literal[
    "awaiting_additions", "awaiting_verification", "no_recipe", "acceptable", "unacceptable"
]


class StepSummary(Spec):
    """One step of a batch."""

    id: str
    kind: Literal["recipe", "correction", "verification"]
    purpose: Purpose
    created_at: datetime
    created_by: str | None
    """The name of the key that asked; null for the command line."""
    state: State
    """What this step found."""
    amends: str | None
    """The step whose figures this one declared mistaken."""


class Steps(Spec):
    """One batch in the vessel. Lists are oldest first."""

    id: str
    """That of its first recipe."""
    purpose: Purpose
    state: State
    """What its latest step found."""
    added_kg: dict[str, float]
    """The total of each chemical, as last reported."""
    steps: list[StepSummary]
    formulations: list[Formulation]
    """The first recipe, then each correction."""
    verifications: list[Verification]
    """The last of them is the batch as it was made, unless a correction has changed it since."""
    what_ifs: list[StepSummary]
    """The latest 1,000 planning steps on a live batch. They have not changed it."""


def steps_of(service: Service, step_id: str) -> Steps:
    batch = MelterBatch.read(service, step_id)
    with service.database.read() as connection:
        ids = steps.what_ifs(connection, batch.id, MOST_STEPS)
        what_ifs = [Step.read(service, connection, own) for own in ids]
    answers = [step.answer for step in batch.steps]
    return Steps(
        id=batch.id,
        purpose=batch.purpose,
        state=_state(batch.steps[-1]),
        added_kg=batch.steps[-1].request.added_kg,
        steps=[_summary(step) for step in batch.steps],
        formulations=[own for own in answers if not isinstance(own, Verification)],
        verifications=[own for own in answers if isinstance(own, Verification)],
        what_ifs=[_summary(step) for step in what_ifs],
    )


def _summary(step: Step) -> StepSummary:
    formulation: Literal["recipe", "correction"] = (
        "correction" if step.request.corrects else "recipe"
    )
    return StepSummary(
        id=step.id,
        kind="verification" if step.is_verification else formulation,
        purpose=step.stored.purpose,
        created_at=step.stored.created_at,
        created_by=step.stored.created_by,
        state=_state(step),
        amends=step.request.amends,
    )


def _state(step: Step) -> State:
    answer = step.answer
    if isinstance(answer, Verification):
        return "acceptable" if answer.acceptable else "unacceptable"
    if not isinstance(answer, StoredRecipe):
        return "no_recipe"
    rest = answer.still_to_add
    is_waiting = rest.additions_kg or rest.water_l or rest.sucrose_kg
    return "awaiting_additions" if is_waiting else "awaiting_verification"
