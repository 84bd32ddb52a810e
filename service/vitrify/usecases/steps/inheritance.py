"""A later step of a batch takes from it all that it leaves out."""

from collections.abc import Iterator, Mapping

from vitrify.chemistry.feed import OXIDE_WHOLE, SIZES, Feed
from vitrify.errors import InvalidInputError
from vitrify.formulation.heel import Heel
from vitrify.formulation.outcome import Adjustment
from vitrify.formulation.request import ENGINE_OF_SETTING, Conditions, OptimizeRequest, StepRequest
from vitrify.formulation.site import Site
from vitrify.usecases.steps.record import MelterBatch

_ENGINE_FIELDS = {"engine", *ENGINE_OF_SETTING}
_BY_CHEMICAL = ("stock_kg", "least_dose_kg", "bag_kg", "price_per_kg")
# Once the waste is in, no loading can be demanded, and the least cost would then give it away.
_NOT_INHERITED = {"min_waste_loading", "objective", "amends", "feed", *Conditions.model_fields}


def inherit(site: Site, batch: MelterBatch, asked: OptimizeRequest) -> StepRequest:
    plant, options = site.plant, batch.latest_formulation.request
    stated = {
        name: value for name, value in asked if name in asked.model_fields_set and value is not None
    }
    left_out = _NOT_INHERITED | (_ENGINE_FIELDS if _changes_engine(options, asked) else set())
    own = {name: value for name, value in options if name not in left_out} | dict(batch.conditions)
    # The plant may have become stricter since. Its own figure then applies.
    for name in ("confidence", "min_chance"):
        if (own[name] or 0) < getattr(plant, name):
            own[name] = None
    if plant.max_chemicals and (own["max_chemicals"] or 0) > plant.max_chemicals:
        own["max_chemicals"] = None
    before_kg, now_kg = _lower(options.added_kg), _lower(asked.added_kg)
    own["stock_kg"] = {
        name: max(kg + before_kg.get(name, 0) - now_kg.get(name, 0), 0.0)
        for name, kg in _lower(options.stock_kg).items()
    }
    for field in _BY_CHEMICAL:
        named = _lower(given := getattr(asked, field))
        kept = {name: x for name, x in own[field].items() if name.lower() not in named}
        stated[field] = kept | given
    stated["feed"] = _feed(batch, asked.feed)
    stated["heel"] = _heel(batch.conditions.heel, asked.heel)
    stated["plant"] = plant.name
    if not stated["feed"].is_transferred:  # the level that was measured has them in it
        own["added_water_l"] = own["added_sucrose_kg"] = None
    return StepRequest.model_validate(own | stated)


def assumed_supplements(
    site: Site, batch: MelterBatch, asked: OptimizeRequest, request: StepRequest
) -> Iterator[Adjustment]:
    """Unreported water and sucrose went in with the chemicals that were ordered beside them."""
    plant, now_kg = site.plant, _lower(request.added_kg)
    adds = {"water_l": plant.dilute_to_mol_per_l, "sucrose_kg": plant.carbon_to_nitrogen}
    for name, is_added in adds.items():
        field = f"added_{name}"
        if not (is_added and request.feed.is_transferred) or getattr(asked, field) is not None:
            continue
        amount = getattr(request, field) or 0.0
        for step in reversed(batch.history):
            if not step.is_verification and step.glass:
                before_kg = _lower(step.request.added_kg)
                is_dosed = any(kg > before_kg.get(chemical, 0) for chemical, kg in now_kg.items())
                if is_dosed or not step.ordered_kg:
                    amount = max(amount, getattr(step.glass, name))
            if step.stated(field) is not None:
                break
        reason = "not reported, so taken to have gone in as ordered, with the chemicals"
        yield Adjustment(field, amount, reason)


def _changes_engine(options: StepRequest, asked: OptimizeRequest) -> bool:
    return asked.engine_asked not in (None, options.engine_asked)


def _feed(batch: MelterBatch, asked: Feed | None) -> Feed:
    """A new analysis or transfer, with the id and the errors of the old unless it gives its own."""
    known, planned = batch.feed, batch.steps[0].request.feed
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
        named = _lower(asked.traces)
        kept["traces"] = {
            k: x for k, x in known.traces.items() if k.lower() not in named
        } | asked.traces
    if asked.unit == known.unit and "below_detection" not in asked.model_fields_set:
        kept["below_detection"] = tuple(
            name
            for name in known.below_detection
            if asked.composition.get(name, -1) == known.composition.get(name)
        )
    # The size that the recipe aimed at says nothing of what is in the vessel.
    if not asked.is_transferred and getattr(asked, asked.basis) == getattr(planned, asked.basis):
        kept |= {name: getattr(known, name) for name in SIZES}
    if kept.get("volume_l") and asked.unit in OXIDE_WHOLE:
        raise InvalidInputError("give the transfer as oxide_mass_kg", f"feed.{asked.basis}")
    return asked.model_copy(update=kept)


def _heel(known: Heel | None, asked: Heel | None) -> Heel | None:
    if known is None or asked is None:
        return asked or known
    if asked.formulation_id not in (None, known.formulation_id):
        return asked
    stated = {
        name: value for name, value in asked if name in asked.model_fields_set and value is not None
    }
    if asked.formulation_id is None and (
        asked.composition != known.composition or asked.rsd is not None
    ):
        stated |= {"formulation_id": None, "errors": None}  # it has been analysed
    elif known.formulation_id:
        stated |= {"composition": known.composition, "errors": known.errors}
    return known.model_copy(update=stated)


def _lower(amounts: Mapping[str, float]) -> dict[str, float]:
    return {name.lower(): amount for name, amount in amounts.items()}
