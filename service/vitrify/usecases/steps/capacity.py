"""The room that a correction may use."""

from vitrify.errors import InvalidInputError
from vitrify.formulation.limits import CAPACITY
from vitrify.formulation.outcome import Adjustment
from vitrify.formulation.request import StepRequest
from vitrify.formulation.site import Site
from vitrify.formulation.vessel import Vessel
from vitrify.usecases.steps.record import MelterBatch

_NOT_KNOWN = (
    "no capacity is known, so nothing may be added past the level that the recipe filled to; "
    "if the vessel holds more, give its capacity here or in the plant"
)


def assumed_capacity(site: Site, batch: MelterBatch, request: StepRequest) -> list[Adjustment]:
    """With no capacity known, a vessel holds what it was to be filled to, or what is in it.

    Contents that are past a known capacity cannot be true, and are refused.
    """
    first, vessel = batch.steps[0], Vessel.of(site, request)
    capacity_l, level_l = vessel.volumes.capacity_l, first.request.feed.vessel_volume_l
    if not request.feed.is_transferred or not (capacity_l or level_l):
        return []
    contents_l = vessel.contents_l(request.feed)
    if capacity_l and contents_l > capacity_l:
        cause = (
            f"the heel, feed and chemicals already bring the batch to {contents_l:.6g} L, past "
            f"the vessel's {capacity_l:.6g} L"
        )
        raise InvalidInputError(cause, CAPACITY)
    if capacity_l or not level_l:
        return []
    ordered_kg = {name: first.ordered_kg.get(name, 0) for name in site.plant.chemicals}
    highest_l = vessel.volumes.highest_level_l(level_l, site.chemical_vector(ordered_kg, CAPACITY))
    return [Adjustment(CAPACITY, max(highest_l, contents_l), _NOT_KNOWN)]
