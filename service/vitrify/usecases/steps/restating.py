"""A step may restate a figure only as a new measurement would. Nothing comes out of a vessel."""

from math import sqrt

from vitrify.chemistry.species import retained_element
from vitrify.errors import InvalidInputError
from vitrify.formulation.request import StepRequest
from vitrify.formulation.site import Site
from vitrify.usecases.steps.record import MelterBatch, Step, transferred_in

# How much lower a second measurement may be, as a share of the first.
LIQUID_LEEWAY = 0.02
HEEL_LEEWAY = 0.25  # a level near the bottom is hard to read
_SD_OF_A_DIFFERENCE = 3 * sqrt(2)


def require_consistent(site: Site, batch: MelterBatch, request: StepRequest) -> None:
    """With every step since the last amendment, so that small falls cannot add up."""
    latest = batch.latest.id
    if request.amends is not None:
        if request.amends != latest:
            raise InvalidInputError(f"the batch's latest step is {latest}", "amends")
        return
    amended = max((i for i, step in enumerate(batch.steps) if step.request.amends), default=0)
    try:
        _require_no_fall(site, batch, batch.steps[amended:], request)
        _require_same_setting(site, batch, request)
        _require_new_analysis(site, batch, batch.steps[amended:], request)
    except InvalidInputError as error:
        way_out = f'If the earlier figure was a mistake, add "amends": "{latest}"'
        raise InvalidInputError(f"{error.cause}. {way_out}", error.field) from None


def _require_no_fall(site: Site, batch: MelterBatch, earlier: list[Step], now: StepRequest) -> None:
    def require(
        field: str, before: float | None, amount: float | None, least: float, unit: str
    ) -> None:
        if before and amount is not None and amount < least:
            cause = f"{before:g} {unit} had gone in already: give the total so far"
            raise InvalidInputError(cause, field)

    chemicals = {name.lower(): own for name, own in site.plant.chemicals.items()}
    now_kg = {name.lower(): kg for name, kg in now.added_kg.items()}
    feed, planned = now.feed, transferred_in(batch.steps[0])
    volume_rsd = site.plant.volume_rsd if feed.volume_rsd is None else feed.volume_rsd
    feed_leeway = max(LIQUID_LEEWAY, _SD_OF_A_DIFFERENCE * volume_rsd)
    for step in reversed(earlier):
        for name, kg in step.request.added_kg.items():
            own = chemicals.get(name.lower())
            least = kg * (1 - 2 * own.dosing_tolerance) - own.resolution_kg if own else kg
            require(f"added_kg.{name}", kg, now_kg.get(name.lower(), 0), least, "kg")
        for field, unit in (("added_water_l", "L"), ("added_sucrose_kg", "kg")):
            before = step.stated(field) or 0
            require(field, before, getattr(now, field), before * (1 - LIQUID_LEEWAY), unit)
        for size, unit in (("volume_l", "L"), ("oxide_mass_kg", "kg")):
            before = getattr(transferred_in(step), size) or 0
            if before != getattr(planned, size):  # that is the plan, and was not measured
                require(
                    f"feed.{size}", before, getattr(feed, size), before * (1 - feed_leeway), unit
                )
            if step.request.heel and now.heel:
                before = getattr(step.request.heel, size) or 0
                least = before * (1 - HEEL_LEEWAY)
                require(f"heel.{size}", before, getattr(now.heel, size), least, unit)


def _require_same_setting(site: Site, batch: MelterBatch, request: StepRequest) -> None:
    for field in ("confidence", "min_chance"):
        before, now = getattr(batch.conditions, field), getattr(request, field)
        if None not in (before, now) and now < before:
            raise InvalidInputError(f"this batch is held to {before}; it may only be raised", field)
    known, heel = batch.conditions.heel, request.heel
    if (
        known
        and heel
        and known.formulation_id
        and heel.formulation_id not in (None, known.formulation_id)
    ):
        raise InvalidInputError(
            f"this batch's heel is of {known.formulation_id}", "heel.formulation_id"
        )


def _require_new_analysis(
    site: Site, batch: MelterBatch, earlier: list[Step], request: StepRequest
) -> None:
    feed, known = request.feed, batch.feed
    if feed.composition == known.composition:
        return
    if any(feed.composition == step.request.feed.composition for step in earlier):
        cause = "a later analysis has replaced this one: give that, or leave the feed out"
        raise InvalidInputError(cause, "feed.composition")
    try:
        before = site.reader.read(known)
    except InvalidInputError:  # the plant no longer takes it, so that it has to be replaced
        return
    now = {retained_element(name) for name in site.reader.read(feed).analytes}
    shares = zip(before.analytes, before.analyte_shares.tolist(), strict=True)
    if lost := [name for name, share in shares if share and retained_element(name) not in now]:
        cause = f"the batch's analysis has {', '.join(lost)} too: give each, as 0 if there is none"
        raise InvalidInputError(cause, "feed.composition")
