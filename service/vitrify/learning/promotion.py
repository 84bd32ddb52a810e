"""The gate that a model passes before plants rely on it. It solves, so run it in a worker."""

import time
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from vitrify.engines.formulate import formulate
from vitrify.engines.solution import Effort
from vitrify.errors import InvalidInputError
from vitrify.formulation.outcome import Outcome
from vitrify.formulation.request import Options
from vitrify.formulation.site import ServedModel, Site
from vitrify.learning.contest import objections_on_record
from vitrify.learning.local_cover import uneven_cover
from vitrify.learning.misfit import WHAT_TO_CHECK
from vitrify.learning.objection import Objection
from vitrify.learning.record import ModelRecord, record_of
from vitrify.learning.shortfall import falls_short
from vitrify.uncertainty.calibration import USUAL_LEVEL, ClassificationReport, RegressionReport
from vitrify.uncertainty.property_model import PropertyModel
from vitrify.uncertainty.widening import width_ratio

_TIME_LIMIT_S = 60.0
"""For all the solving of one review, however many plants use the model."""
_SKILL_BY_CHANCE = 4  # rows · R² of a useless predictor is about χ² with one degree of freedom


def objections_to(candidate: ServedModel, sites: Sequence[Site]) -> list[Objection]:
    """Why `candidate` should not replace its namesake in `sites`, which are those in service."""
    levels = [USUAL_LEVEL, *(site.plant.confidence for site in sites)]
    found = list(_about_intervals(candidate.model, levels))
    deadline = time.monotonic() + _TIME_LIMIT_S
    for done, site in enumerate(sites):
        found += _about_plant(candidate, site, (deadline - time.monotonic()) / (len(sites) - done))
    serving = {
        m.version for site in sites for m in site.models.values() if m.name == candidate.name
    }
    return found + objections_on_record(candidate.model, serving - {candidate.version})


def with_model(site: Site, candidate: ServedModel) -> Site:
    """`site` as it would be after the promotion. Raises `InvalidInputError` if they do not fit."""
    models = {key: candidate if m.name == candidate.name else m for key, m in site.models.items()}
    return Site(site.plant, models)


def solve_reference_feeds(
    site: Site, time_limit_s: float = _TIME_LIMIT_S, effort: Effort = "local"
) -> dict[str, Outcome]:
    """By each feed's place in the plant, with its id."""
    feeds = site.plant.reference_feeds
    outcomes = formulate(site, feeds, Options(), time_limit_s, effort)
    labels = (f"{row} ({feed.id})" if feed.id else str(row) for row, feed in enumerate(feeds))
    return dict(zip(labels, outcomes, strict=True))


def faults_near_recipes(site: Site, outcomes: Iterable[Outcome]) -> dict[str, str]:
    """By property, where a model's intervals did not hold on glasses like these recipes."""
    glasses = np.reshape(
        [own.batch.glass for own in outcomes if own.batch], (-1, site.columns.size)
    )
    return {
        name: fault
        for (name, served), lumping in zip(site.models.items(), site.lumpings, strict=True)
        if (fault := uneven_cover(served.model, glasses @ lumping))
    }


def _about_intervals(model: PropertyModel, levels: list[float]) -> Iterator[Objection]:
    record = record_of(model)
    if record.classification and record.classification.bins:
        yield from _about_chances(record.classification)
    elif record.held_out and record.held_out.coverage is not None and record.held_out.levels:
        yield from _about_coverage(record.held_out, levels)
    else:
        detail = f"{record.rows} rows give no held-out evidence that its 90% intervals hold"
        yield Objection(check="evidence", detail=detail)
    yield from about_skill(record)
    # An imported record is only its maker's word, so the model is asked as well.
    from_centre = width_ratio(model.predictor, model.centre[None], model.lowest, model.highest)
    if not record.widens_away_from_data or np.isclose(from_centre, 1):
        detail = (
            f"its `{record.interval}` intervals do not widen away from the data, "
            "which is where an optimiser goes"
        )
        yield Objection(check="widening", detail=detail)


def about_skill(record: ModelRecord) -> Iterator[Objection]:
    if (report := record.held_out) and report.r_squared is not None:
        rows, skill, what = report.rows, report.r_squared, "the mean: R² is"
    elif (scores := record.classification) and 0 < scores.pass_rate < 1:
        skill = 1 - scores.brier / (scores.pass_rate * (1 - scores.pass_rate))
        rows, what = scores.rows, "the pass rate: its Brier skill is"
    else:
        return
    if skill * rows < _SKILL_BY_CHANCE:
        detail = f"on {rows} held-out rows it predicts no better than {what} {skill:.2f}"
        if record.family == "imported":
            detail += f". {WHAT_TO_CHECK}"
        yield Objection(check="skill", detail=detail)


def _about_coverage(report: RegressionReport, wanted: list[float]) -> Iterator[Objection]:
    nearest = {min(report.levels, key=lambda at: abs(at.confidence - level)) for level in wanted}
    for level in sorted(nearest, key=lambda at: at.confidence):
        held = round(level.coverage * report.rows)
        if falls_short(held, report.rows, level.confidence, len(nearest)):
            detail = (
                f"its {level.confidence:.0%} intervals held only {held} of {report.rows} "
                f"held-out rows ({level.coverage:.1%})"
            )
            yield Objection(check="coverage", detail=detail)


def _about_chances(report: ClassificationReport) -> Iterator[Objection]:
    """Only too much hope is unsafe: a glass said to pass, that fails."""
    for part in report.bins:
        passed = round(part.observed * part.rows)
        if falls_short(passed, part.rows, part.predicted, len(report.bins)):
            detail = (
                f"of {part.rows} held-out glasses that it gave a {part.predicted:.0%} chance, "
                f"only {passed} passed"
            )
            yield Objection(check="coverage", detail=detail)


def _about_plant(candidate: ServedModel, site: Site, time_limit_s: float) -> Iterator[Objection]:
    plant = f"plant {site.plant.name}"
    try:
        proposed = with_model(site, candidate)
    except InvalidInputError as error:
        yield Objection(check="fit", detail=f"it does not fit {plant}: {error}")
        return
    if proposed.simulated and not site.simulated:
        yield Objection(check="origin", detail=f"it would put {plant} on simulated data")
    outcomes = solve_reference_feeds(proposed, time_limit_s * 2 / 3, "any")
    for name, fault in faults_near_recipes(proposed, outcomes.values()).items():
        if proposed.models[name].name == candidate.name:
            yield Objection(check="local_coverage", detail=f"for {name} of {plant}, {fault}")
    lost = {feed: outcome for feed, outcome in outcomes.items() if outcome.status != "optimal"}
    today = solve_reference_feeds(site, time_limit_s / 3, "any") if lost else {}
    for feed, outcome in lost.items():
        # A search that ran out of time has not shown that the feed has no recipe today.
        if today[feed].status == "optimal" or today[feed].cut_short:
            detail = f"reference feed {feed} of {plant} no longer solves: {outcome.message}"
            yield Objection(check="reference_feeds", detail=detail)
