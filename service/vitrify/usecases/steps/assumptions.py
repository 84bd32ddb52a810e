"""What a step leaves unreported is taken to have gone in as it was ordered. The reply says so."""

from collections.abc import Iterator

from vitrify.formulation.outcome import Adjustment
from vitrify.formulation.request import OptimizeRequest, StepRequest
from vitrify.formulation.site import Site
from vitrify.usecases.steps.inheritance import states_size
from vitrify.usecases.steps.record import MelterBatch, in_lower_case
from vitrify.usecases.steps.restating import reweighing_kg


def assumed_transfer(
    batch: MelterBatch, asked: OptimizeRequest, request: StepRequest
) -> Iterator[Adjustment]:
    feed = request.feed
    is_measured = states_size(batch, asked.feed) or batch.latest.has_measured_transfer
    if not is_measured and (feed.is_transferred or asked.feed is None):
        reason = "not reported, so taken to be as the recipe ordered"
        yield Adjustment(f"feed.{feed.basis}", getattr(feed, feed.basis), reason)


def assumed_supplements(
    site: Site, batch: MelterBatch, asked: OptimizeRequest, request: StepRequest
) -> Iterator[Adjustment]:
    """Water and sucrose went in with the last order whose chemicals did."""
    plant = site.plant
    adds = {"water_l": plant.dilute_to_mol_per_l, "sucrose_kg": plant.carbon_to_nitrogen}
    for name, is_added in adds.items():
        if is_added and request.feed.is_transferred and getattr(asked, f"added_{name}") is None:
            amount = _gone_in(site, batch, name, in_lower_case(request.added_kg))
            how = "to have gone in as ordered, with the chemicals" if amount else "as none yet"
            yield Adjustment(f"added_{name}", amount, f"not reported, so taken {how}")


def _gone_in(site: Site, batch: MelterBatch, name: str, now_kg: dict[str, float]) -> float:
    for step in reversed(batch.history):
        if not step.is_verification and (glass := step.glass):
            before_kg = step.added_kg
            is_dosed = any(
                kg - reweighing_kg(site, chemical, kg) > before_kg.get(chemical, 0)
                for chemical, kg in now_kg.items()
            )
            if is_dosed or not step.ordered_kg:
                return float(max(getattr(glass, name), getattr(step.request, f"added_{name}") or 0))
        if (stated := step.stated(f"added_{name}")) is not None:
            return stated
    return 0.0
