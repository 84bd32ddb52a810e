"""A later step of a batch takes from it all that it leaves out."""

from typing import Any

from vitrify.chemistry.feed import OXIDE_WHOLE, SIZES, Feed
from vitrify.errors import InvalidInputError
from vitrify.formulation.heel import Heel
from vitrify.formulation.request import ENGINE_OF_SETTING, Conditions, OptimizeRequest, StepRequest
from vitrify.formulation.site import Site
from vitrify.spec import Spec
from vitrify.usecases.steps.record import LEVELS, MelterBatch, in_lower_case

_ENGINE_FIELDS = {"engine", *ENGINE_OF_SETTING}
_BY_CHEMICAL = ("stock_kg", "least_dose_kg", "bag_kg", "price_per_kg")
# Once the waste is in, no loading can be demanded, and the least cost would then give it away.
_NOT_INHERITED = {"min_waste_loading", "objective", "amends", "feed", *Conditions.model_fields}


def inherit(site: Site, batch: MelterBatch, asked: OptimizeRequest) -> StepRequest:
    plant, options = site.plant, batch.latest_formulation.request
    stated = _stated(asked)
    left_out = _NOT_INHERITED | (_ENGINE_FIELDS if _changes_engine(options, asked) else set())
    own = {name: value for name, value in options if name not in left_out} | dict(batch.conditions)
    # The plant may have become stricter since. Its own figure then applies.
    for name in LEVELS:
        if own[name] <= getattr(plant, name):
            own[name] = None
    if plant.max_chemicals and (own["max_chemicals"] or 0) > plant.max_chemicals:
        own["max_chemicals"] = None
    before_kg, now_kg = in_lower_case(options.added_kg), in_lower_case(asked.added_kg)
    own["stock_kg"] = {
        name: max(kg + before_kg.get(name, 0) - now_kg.get(name, 0), 0.0)
        for name, kg in in_lower_case(options.stock_kg).items()
    }
    for field in _BY_CHEMICAL:
        stated[field] = _overlaid(own[field], getattr(asked, field))
    stated["feed"] = _feed(batch, asked.feed)
    stated["heel"] = _heel(batch.conditions.heel, asked.heel)
    stated["plant"] = plant.name
    if not stated["feed"].is_transferred:  # the level that was measured has them in it
        own["added_water_l"] = own["added_sucrose_kg"] = None
    return StepRequest.model_validate(own | stated)


def states_size(batch: MelterBatch, asked: Feed | None) -> bool:
    """The size that the recipe aimed at says nothing of what is in the vessel."""
    planned = batch.steps[0].request.feed
    return asked is not None and (
        asked.is_transferred or getattr(asked, asked.basis) != getattr(planned, asked.basis)
    )


def _stated(asked: Spec) -> dict[str, Any]:
    given = asked.model_fields_set
    return {name: value for name, value in asked if name in given and value is not None}


def _overlaid(known: dict[str, float], given: dict[str, float]) -> dict[str, float]:
    """A name that is given again, in any letter case, takes the place of the known one."""
    named = in_lower_case(given)
    return {name: x for name, x in known.items() if name.lower() not in named} | given


def _changes_engine(options: StepRequest, asked: OptimizeRequest) -> bool:
    return asked.engine_asked not in (None, options.engine_asked)


def _feed(batch: MelterBatch, asked: Feed | None) -> Feed:
    """A new analysis or transfer, with the id and the errors of the old unless it gives its own."""
    known = batch.feed
    if asked is None:
        return known
    if None not in (asked.id, known.id) and asked.id != known.id:
        raise InvalidInputError(f"this batch is of feed {known.id}, not {asked.id}", "feed.id")
    kept: dict[str, object] = {
        name: getattr(known, name)
        for name in ("id", "rsd", "volume_rsd")
        if getattr(asked, name) is None
    }
    if (asked.unit in OXIDE_WHOLE) == (known.unit in OXIDE_WHOLE):
        kept["traces"] = _overlaid(known.traces, asked.traces)
    if asked.unit == known.unit and "below_detection" not in asked.model_fields_set:
        kept["below_detection"] = tuple(
            name
            for name in known.below_detection
            if asked.composition.get(name, -1) == known.composition.get(name)
        )
    if not states_size(batch, asked):
        kept |= {name: getattr(known, name) for name in SIZES}
    if kept.get("volume_l") and asked.unit in OXIDE_WHOLE:
        raise InvalidInputError("give the transfer as oxide_mass_kg", f"feed.{asked.basis}")
    return asked.model_copy(update=kept)


def _heel(known: Heel | None, asked: Heel | None) -> Heel | None:
    if known is None or asked is None:
        return asked or known
    stated = _stated(asked)
    if asked.formulation_id not in (None, known.formulation_id):
        return Heel.model_validate({"volume_l": known.volume_l} | stated)
    is_analysed = asked.composition not in (None, known.composition) or asked.rsd is not None
    if asked.formulation_id is None and is_analysed:
        return known.model_copy(update=stated | {"formulation_id": None, "errors": None})
    return known.model_copy(update=stated | {"errors": known.errors})
