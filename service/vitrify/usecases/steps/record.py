"""A melter batch: its steps, and the state that they leave it in."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from vitrify.chemistry.feed import SIZES, Feed
from vitrify.errors import InvalidInputError, NotFoundError
from vitrify.formulation.recipe import Glass
from vitrify.formulation.request import Conditions, StepRequest, VerifyRequest
from vitrify.formulation.site import Site
from vitrify.formulation.vessel import Vessel
from vitrify.store import outcomes, steps
from vitrify.store.database import Connection
from vitrify.store.outcomes import Purpose, StoredOutcome
from vitrify.store.steps import VerificationRow
from vitrify.usecases.answers import Formulation, StoredRecipe, describe
from vitrify.usecases.service import Service
from vitrify.usecases.steps.verifications import Verification, describe_verification

LEVELS = ("confidence", "min_chance")


@dataclass(frozen=True)
class Step:
    """A recipe, a correction or a verification."""

    service: Service
    stored: StoredOutcome | VerificationRow

    @classmethod
    def read(cls, service: Service, connection: Connection, step_id: str) -> "Step":
        get = steps.get_verification if steps.is_verification(step_id) else outcomes.get
        return cls(service, get(connection, step_id))

    @property
    def id(self) -> str:
        return self.stored.id

    @property
    def is_verification(self) -> bool:
        return isinstance(self.stored, VerificationRow)

    @cached_property
    def request(self) -> StepRequest:
        if isinstance(self.stored, StoredOutcome):
            return self.stored.request
        asked = VerifyRequest.model_validate_json(self.stored.request).as_step()
        return StepRequest.model_validate(dict(asked))

    @cached_property
    def answer(self) -> Formulation | Verification:
        if isinstance(self.stored, StoredOutcome):
            return describe(self.service, self.stored)
        return describe_verification(self.service, self.stored)

    @property
    def glass(self) -> Glass | None:
        """What the vessel holds, once this step's order is carried out. None with no recipe."""
        return self.answer if isinstance(self.answer, StoredRecipe | Verification) else None

    @property
    def ordered_kg(self) -> dict[str, float]:
        answer = self.answer
        return answer.still_to_add.additions_kg if isinstance(answer, StoredRecipe) else {}

    @property
    def site(self) -> Site:
        return self.service.site(self.stored.model_set_id)

    @property
    def added_kg(self) -> dict[str, float]:
        return in_lower_case(self.request.added_kg)

    @property
    def has_measured_transfer(self) -> bool:
        """Not if its feed's size is one to aim at, or was taken from the recipe."""
        request = self.request
        if self._was_assumed(f"feed.{request.feed.basis}"):
            return False
        is_in_vessel = request.corrects is not None or any(request.added_kg.values())
        return self.is_verification or (is_in_vessel and request.feed.is_transferred)

    @property
    def transfer(self) -> dict[str, float]:
        """As `Vessel.transfer` gives it."""
        if (glass := self.glass) is None:
            return Vessel.of(self.site, self.request).transfer(self.request.feed)
        sizes = {"volume_l": glass.feed_volume_l, "oxide_mass_kg": glass.feed_oxide_kg}
        return {name: size for name, size in sizes.items() if size}

    def stated(self, field: str) -> float | None:
        """A figure of its conditions, unless the service put it there."""
        return None if self._was_assumed(field) else getattr(self.request, field)

    def _was_assumed(self, field: str) -> bool:
        return any(own.field == field for own in getattr(self.answer, "adjusted", ()))


@dataclass(frozen=True)
class MelterBatch:
    steps: list[Step]
    """Its own, oldest first."""
    what_if: Step | None
    """If the batch was named by one of its what-ifs: that one."""

    @classmethod
    def read(cls, service: Service, step_id: str) -> "MelterBatch":
        """From the id of any of its steps."""
        with service.database.read() as connection:
            named = Step.read(service, connection, step_id)
            first, number = steps.place_of(connection, step_id)
            if steps.is_verification(first):
                raise NotFoundError("this verification named no recipe, so it is of no batch")
            own = [
                named if own_id == step_id else Step.read(service, connection, own_id)
                for own_id in (first, *steps.later_steps(connection, first))
            ]
        return cls(own, named if number is None else None)

    @classmethod
    def named_in(
        cls, service: Service, step_id: str, field: str, plant: str | None
    ) -> "MelterBatch":
        """From a `field` of a request that may name a `plant` too."""
        try:
            batch = cls.read(service, step_id)
        except NotFoundError as error:
            raise InvalidInputError(str(error), field) from None
        if plant not in (None, own := batch.plant):
            raise InvalidInputError(f"that formulation is of plant {own}, not {plant}", field)
        return batch

    @property
    def id(self) -> str:
        return self.steps[0].id

    @property
    def plant(self) -> str:
        first = self.steps[0]
        return first.service.source(first.stored.model_set_id).plant_name

    @property
    def purpose(self) -> Purpose:
        return self.steps[-1].stored.purpose

    @property
    def history(self) -> list[Step]:
        """What a further step builds on."""
        return [*self.steps, self.what_if] if self.what_if else self.steps

    @property
    def latest(self) -> Step:
        return self.history[-1]

    @property
    def latest_formulation(self) -> Step:
        return next(step for step in reversed(self.history) if not step.is_verification)

    @cached_property
    def conditions(self) -> Conditions:
        """Each as it was last given. A capacity counts only if a user gave it."""

        def last(field: str) -> Any:
            for step in reversed(self.history):
                is_capacity = field == "vessel_capacity_l"
                value = step.stated(field) if is_capacity else getattr(step.request, field)
                if value is not None:
                    return value
            return None

        own = {field: last(field) for field in Conditions.model_fields}
        for field in LEVELS:  # a plant that has been eased since does not ease this batch
            own[field] = max(own[field] or 0, getattr(self.latest.site.plant, field))
        return Conditions.model_validate(own)

    @property
    def feed(self) -> Feed:
        """The latest analysis, sized by the amount that was transferred, or is to be."""
        return _transferred_in(self.latest)

    @property
    def as_made(self) -> Step | None:
        """The step that tells what the glass is. None if the batch ended with no recipe."""
        latest = self.latest
        for step in reversed(self.history):
            if _contents(step) != _contents(latest) or step.ordered_kg:
                break
            if step.is_verification:  # nothing has been ordered or restated since
                return step
        return latest if latest.glass else None


def in_lower_case(amounts: Mapping[str, float]) -> dict[str, float]:
    return {name.lower(): amount for name, amount in amounts.items()}


def _transferred_in(step: Step) -> Feed:
    feed = step.request.feed
    if feed.is_transferred or (glass := step.glass) is None:
        return feed
    litres = glass.feed_volume_l
    size = {"volume_l": litres} if litres else {"oxide_mass_kg": glass.feed_oxide_kg}
    return feed.model_copy(update=dict.fromkeys(SIZES) | size)


def _contents(step: Step) -> object:
    added_kg = {name: kg for name, kg in step.added_kg.items() if kg}
    return _transferred_in(step), step.request.heel, added_kg
