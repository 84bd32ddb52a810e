"""Putting right a batch that is already in the vessel."""

from typing import Self

from pydantic import Field, model_validator

from vitrify.chemistry.feed import OXIDE_WHOLE, SIZES, Feed, Size
from vitrify.errors import InvalidInputError
from vitrify.formulation.melter_feed import SUCROSE_KG_PER_L
from vitrify.formulation.outcome import Outcome
from vitrify.formulation.request import Kilograms, OptimizeRequest
from vitrify.formulation.site import Site
from vitrify.spec import Fraction, Name, Spec
from vitrify.store import outcomes, steps
from vitrify.usecases.answers import Formulation, describe
from vitrify.usecases.links import stored_with_feed
from vitrify.usecases.service import Service
from vitrify.usecases.verify import Verification, describe_verification


class Correction(Spec):
    """What is in the vessel now. The analysis, heel and options are the formulation's."""

    volume_l: Size | None = None
    """The feed that was transferred, as measured. Give this or `oxide_mass_kg`."""
    oxide_mass_kg: Size | None = None
    """The same, for a feed given as oxides."""
    volume_rsd: Fraction | None = None
    """The error of that measurement. Left out, the formulation's."""
    added_kg: dict[Name, Kilograms] = Field(max_length=100)
    """All of each chemical that has gone in so far, in this step and earlier ones."""
    unavailable: tuple[Name, ...] | None = Field(None, max_length=100)
    """Chemicals of which no more can be added. Left out, the formulation's."""
    vessel_capacity_l: Size | None = None
    """The most that the vessel may hold. Left out, room is not checked."""

    @model_validator(mode="after")
    def _has_one_size(self) -> Self:
        if (self.volume_l is None) == (self.oxide_mass_kg is None):
            raise ValueError("give the measured transfer as one of volume_l and oxide_mass_kg")
        return self


class Steps(Spec):
    """The story of one batch, oldest first."""

    formulations: list[Formulation]
    """The first recipe, then each correction."""
    verifications: list[Verification]
    """The last of them is the batch as it was made."""


def correction_request(
    service: Service, formulation_id: str, correction: Correction
) -> OptimizeRequest:
    """The request that corrects a formulation. Only the plant's own least loading still applies."""
    stored = stored_with_feed(service, formulation_id)
    before = stored.request
    if correction.volume_l and before.feed.unit in OXIDE_WHOLE:
        raise InvalidInputError("the feed was given as oxides: give oxide_mass_kg", "volume_l")
    measured = correction.model_dump(include={*SIZES, "volume_rsd"}, exclude_none=True)
    feed = Feed.model_validate(before.feed.model_dump(exclude=set(SIZES)) | measured)

    site = service.site(stored.model_set_id)
    used_kg = site.chemical_vector(correction.added_kg, "added_kg") - site.chemical_vector(
        before.added_kg, "added_kg"
    )
    used_of = dict(zip(map(str.lower, site.plant.chemicals), used_kg.tolist(), strict=True))
    if lessened := [name for name in before.added_kg if used_of[name.lower()] < 0]:
        cause = f"{before.added_kg[lessened[0]]:g} kg had gone in already: give the total so far"
        raise InvalidInputError(cause, f"added_kg.{lessened[0]}")
    changes = {
        "feed": feed,
        "plant": site.plant.name,
        "corrects": formulation_id,
        "added_kg": correction.added_kg,
        "stock_kg": {
            name: max(kg - used_of[name.lower()], 0.0) for name, kg in before.stock_kg.items()
        },
        "unavailable": before.unavailable
        if correction.unavailable is None
        else correction.unavailable,
        "min_waste_loading": None,
        "objective": "loading",  # with no loading to reach, the least cost would give it away
    }
    return before.model_copy(update=changes)


def require_room(
    request: OptimizeRequest, capacity_l: float | None, site: Site, outcome: Outcome
) -> None:
    """Refuses further additions that would overflow the vessel. Volumes add."""
    batch, heel, field = outcome.batch, request.heel, "vessel_capacity_l"
    if not (capacity_l and batch and any(batch.additions_kg)):
        return
    if batch.feed_volume_l is None:
        raise InvalidInputError("the volume of a feed given as oxides is not known", field)
    if heel and heel.oxide_mass_kg and heel.volume_l is None:
        raise InvalidInputError("the formulation gave no volume for its heel", field)
    taken_l = batch.feed_volume_l + batch.water_l + batch.sucrose_kg / SUCROSE_KG_PER_L
    taken_l += (heel.volume_l or 0) if heel else 0
    total_kg = site.chemical_vector(request.added_kg, "added_kg") + batch.additions_kg
    for (name, chemical), kg in zip(site.plant.chemicals.items(), total_kg.tolist(), strict=True):
        if chemical.density_kg_per_l:
            taken_l += kg / chemical.density_kg_per_l
        elif kg:
            raise InvalidInputError(f"the plant gives no density for {name}", field)
    if taken_l > capacity_l:
        cause = (
            f"the least further additions would bring the batch to {taken_l:.6g} L, past "
            f"{capacity_l:.6g} L; if the vessel holds more, give its capacity here"
        )
        raise InvalidInputError(cause, field)


def steps_of(service: Service, formulation_id: str) -> Steps:
    with service.database.read() as connection:
        outcomes.get(connection, formulation_id)
        stored = [
            outcomes.get(connection, step) for step in steps.steps_of(connection, formulation_id)
        ]
        verified = steps.verifications_of(connection, formulation_id)
    return Steps(
        formulations=[describe(service, step) for step in stored],
        verifications=[describe_verification(service, row) for row in verified],
    )
