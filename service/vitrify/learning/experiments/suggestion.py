"""The glasses to melt next, as their user reads them."""

from collections.abc import Callable
from typing import Literal

from vitrify.formulation.prediction import PredictedGlass, PredictRequest, predict
from vitrify.formulation.recipe import Sourced, describe_source
from vitrify.formulation.site import Site
from vitrify.learning.experiments.candidates import chance_of_passing
from vitrify.learning.experiments.frontier import Frontier
from vitrify.learning.experiments.request import ExperimentRequest, MethodName
from vitrify.learning.experiments.search import pick_glasses

NOTICE = (
    "These glasses are experiments for the laboratory, not recipes. "
    "They may break the limits: do not make them at the plant."
)


class Experiment(PredictedGlass):
    """A glass to melt and measure in the laboratory. It is not a recipe."""

    kind: Literal["experiment"] = "experiment"
    composition: dict[str, float]
    """Mass fractions of the glass, after melter losses."""
    feed_index: int
    """The place in the request, from 0, of the feed from which this glass could be made."""
    feed_id: str | None
    waste_loading: float
    """What that feed's loading would be in this glass."""
    waste_loading_today: float | None
    """That of the feed's recipe on the present models; null if it has none."""
    chance_within_limits: float
    """That one measurement of every property meets its limits, by the present models."""


class Suggestions(Sourced):
    """What to melt next."""

    glasses: list[Experiment]
    """In the order chosen, so that the first few are the best few."""
    method: MethodName
    confidence: float
    """The level of the intervals."""
    notice: str
    detail: str | None
    """Why there are fewer glasses than were asked for."""


def suggest(
    site: Site,
    request: ExperimentRequest,
    report: Callable[[int, int, str], object] = lambda *_: None,
) -> Suggestions:
    count, components = request.count, site.plant.components
    report(0, count, "formulating")
    frontier = Frontier.of(site, request.feeds)
    picks = pick_glasses(
        frontier, request.method, count, request.seed, lambda done: report(done, count, "choosing")
    )
    glasses = []
    for pick in picks:
        feed = int(pick.feed[0])
        composition = dict(zip(components, pick.glass[0, : len(components)].tolist(), strict=True))
        (predicted,) = predict(site, PredictRequest(glasses=[composition])).predictions
        experiment = Experiment(
            **{name: getattr(predicted, name) for name in PredictedGlass.model_fields},
            composition=composition,
            feed_index=feed,
            feed_id=request.feeds[feed].id,
            waste_loading=pick.loading[0],
            waste_loading_today=frontier.loading[feed] if frontier.has_recipe[feed] else None,
            chance_within_limits=chance_of_passing(site, pick)[0],
        )
        glasses.append(experiment)
    report(count, count, "choosing")
    own = {
        "glasses": glasses,
        "method": request.method,
        "confidence": site.plant.confidence,
        "notice": NOTICE,
        "detail": _shortage(len(glasses)) if len(glasses) < count else None,
    }
    return Suggestions.model_validate(describe_source(site) | own)


def _shortage(found: int) -> str:
    if found:
        return f"only {found} found that would raise a loading and differ from one another"
    return (
        "no glass that keeps the plant's rules and stocks, and lies near the models' range, "
        "would raise the loading of any of these feeds"
    )
