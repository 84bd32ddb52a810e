"""A heel that names the last batch, and takes its composition and its errors."""

from typing import TypeVar

import numpy as np

from vitrify.errors import ConflictError, InvalidInputError
from vitrify.formulation.request import Conditions
from vitrify.formulation.vessel import Vessel
from vitrify.store.outcomes import Purpose
from vitrify.usecases.service import Service
from vitrify.usecases.steps.record import MelterBatch
from vitrify.usecases.steps.restating import HEEL_LEEWAY

_FIELD = "heel.formulation_id"
_Request = TypeVar("_Request", bound=Conditions)


def with_heel(
    service: Service,
    request: _Request,
    model_set_id: int,
    purpose: Purpose = "planning",
    own_batch: MelterBatch | None = None,
) -> _Request:
    """The request is stored so, and replays the same whatever later happens to that batch."""
    heel = request.heel
    if heel is None or heel.formulation_id is None:
        return request
    plant = service.source(model_set_id).plant_name
    last = MelterBatch.named_in(service, heel.formulation_id, _FIELD, plant)
    if own_batch and own_batch.id == last.id:
        raise InvalidInputError("a batch cannot be its own heel: name the one before it", _FIELD)
    if purpose == "live" and last.latest.stored.purpose != "live":
        raise ConflictError(f"{_FIELD}: a live batch cannot stand on the heel of a planning one")
    if (made := last.as_made) is None or (glass := made.glass) is None:
        raise InvalidInputError("that batch ended with no recipe: verify it as it was made", _FIELD)

    site, followed = made.site, service.site(model_set_id).plant.traces
    columns, count = site.columns, len(site.plant.components)
    retained = [*glass.glass.values(), *(trace.per_kg for trace in glass.traces.values())]
    batched = np.divide(retained, columns.retention)
    amounts = (batched / (batched @ columns.mass)).tolist()
    whole_kg = glass.glass_mass_kg * float(batched @ columns.mass)
    if heel.oxide_mass_kg > whole_kg * (1 + HEEL_LEEWAY):
        cause = f"the whole of that batch had {whole_kg:.6g} kg of oxides"
        raise InvalidInputError(cause, "heel.oxide_mass_kg")
    traces = zip(site.plant.traces, amounts[count:], strict=True)
    doses_kg = site.chemical_vector(made.ordered_kg, _FIELD)
    taken = {
        "composition": dict(zip(site.plant.components, amounts[:count], strict=True)),
        "traces": {name: amount for name, amount in traces if name in followed} | heel.traces,
        "errors": Vessel.of(site, made.request).errors_handed_on(
            made.request.feed, glass.feed_oxide_kg, doses_kg
        ),
    }
    if heel.composition not in (None, taken["composition"]):
        cause = "is not that of the batch named: give one of composition and formulation_id"
        raise InvalidInputError(cause, "heel.composition")
    if "waste_loading" not in heel.model_fields_set:
        taken["waste_loading"] = glass.waste_loading
    return request.model_copy(update={"heel": heel.model_copy(update=taken)})
