"""The least errors that a live request may state. It can make margins safer, never looser."""

from collections.abc import Mapping

from vitrify.chemistry.feed import Feed
from vitrify.chemistry.layout import rsd_of
from vitrify.formulation.heel_errors import heel_rsd
from vitrify.formulation.outcome import Adjustment
from vitrify.formulation.request import StepRequest
from vitrify.formulation.site import Site


def with_least_errors(site: Site, request: StepRequest) -> tuple[StepRequest, list[Adjustment]]:
    """The request with each smaller error raised to the plant's least, and a note of each."""
    plant, feed, heel = site.plant, request.feed, request.heel
    notes: list[Adjustment] = []

    def raised(field: str, stated: float, least: float) -> float:
        if stated < least:
            reason = f"raised from {stated:g} to the plant's least error for a live request"
            notes.append(Adjustment(field, least, reason))
        return max(stated, least)

    def each_raised(field: str, stated: Mapping[str, float]) -> dict[str, float] | None:
        least = {name: _least_rsd(site, name) for name in stated}
        if all(stated[name] >= least[name] for name in stated):
            return None
        return {name: raised(f"{field}.{name}", stated[name], least[name]) for name in stated}

    states_errors = feed.rsd is not None or plant.feed.least_rsd is not None
    if states_errors and (rsd := each_raised("feed.rsd", _each_rsd(site, feed))):
        feed = feed.model_copy(update={"rsd": rsd})
    stated = plant.volume_rsd if feed.volume_rsd is None else feed.volume_rsd
    least = plant.volume_rsd if plant.least_volume_rsd is None else plant.least_volume_rsd
    if raised("feed.volume_rsd", stated, least) > stated:
        feed = feed.model_copy(update={"volume_rsd": least})
    if heel and heel.rsd is not None:
        each = dict(zip(site.columns.names, heel_rsd(site, heel.rsd).tolist(), strict=True))
        heel = heel.model_copy(update={"rsd": each_raised("heel.rsd", each) or heel.rsd})
    return request.model_copy(update={"feed": feed, "heel": heel}), notes


def _each_rsd(site: Site, feed: Feed) -> dict[str, float]:
    """Of every analyte that stays in the glass, and every trace that the plant follows."""
    analysis = site.reader.read(feed)
    each = dict(zip(analysis.analytes, analysis.analyte_rsd.tolist(), strict=True))
    followed = {name.lower(): trace.rsd for name, trace in site.plant.traces.items()}
    return each | {
        name: feed.trace_rsd(name, followed.get(name.lower(), 0)) for name in feed.traces
    }


def _least_rsd(site: Site, name: str) -> float:
    plant = site.plant
    traces = [trace.rsd for own, trace in plant.traces.items() if own.lower() == name.lower()]
    if traces:
        return traces[0]
    own = rsd_of(name, plant.feed.rsd)
    return own if plant.feed.least_rsd is None else rsd_of(name, plant.feed.least_rsd, own)
