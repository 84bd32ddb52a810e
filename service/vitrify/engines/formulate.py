"""Feeds in, outcomes out: the one path that single requests, batches and replays all take."""

import time
from collections.abc import Sequence
from functools import partial
from itertools import compress

import numpy as np

from vitrify.chemistry.analysis import Analysis
from vitrify.chemistry.feed import Feed
from vitrify.engines.checked import Checked, check
from vitrify.engines.gekko import engine as gekko
from vitrify.engines.gekko.probe import probe_solver
from vitrify.engines.sqp import engine as sqp
from vitrify.errors import InvalidInputError
from vitrify.formulation.charge import Vessel
from vitrify.formulation.figures import batches
from vitrify.formulation.limits import LEAST_LOADING
from vitrify.formulation.outcome import Outcome
from vitrify.formulation.problem import Demands, pose
from vitrify.formulation.request import Options
from vitrify.formulation.site import Site

AGREEMENT = 1e-4  # 0.01 wt% of loading
COARSE = 0.01  # rounding, as a share of the least glass that the batch can make
LOCK_STEP_FEEDS = 64  # enough to hide NumPy's overhead, few enough to stay in the cache


def formulate(
    site: Site, feeds: Sequence[Feed], options: Options, time_limit_s: float
) -> list[Outcome]:
    """An outcome for each feed. Options that the plant cannot take raise `InvalidInputError`."""
    deadline = time.monotonic() + time_limit_s
    demands = Demands.of(site, options)
    vessel = Vessel.of(site, options)
    outcomes: dict[int, Outcome] = {}
    readable: list[tuple[int, Feed, Analysis]] = []
    for row, feed in enumerate(feeds):
        try:
            readable.append((row, feed, vessel.read(feed)))
        except InvalidInputError as error:
            outcomes[row] = Outcome("invalid", message=error.cause, field=error.field)
    for start in range(0, len(readable), LOCK_STEP_FEEDS):
        rows, group, analyses = zip(*readable[start : start + LOCK_STEP_FEEDS], strict=True)
        solved = _solve(vessel, group, analyses, demands, options.engine or "gekko", deadline)
        outcomes.update(zip(rows, solved, strict=True))
    return [outcomes[row] for row in range(len(feeds))]


def _solve(
    vessel: Vessel,
    feeds: Sequence[Feed],
    analyses: Sequence[Analysis],
    demands: Demands,
    engine: str,
    deadline: float,
) -> list[Outcome]:
    charge = vessel.charge(feeds, analyses)
    problem = pose(vessel.site, charge, demands)
    direct = check(problem, charge, demands, sqp.solve(problem), lambda again, _: sqp.solve(again))
    outcomes = _outcomes(direct, "sqp", feeds, analyses, demands)
    if engine == "sqp":
        return outcomes

    by_gekko = partial(gekko.solve, deadline=deadline, whole=engine == "gekko-full")
    found = by_gekko(direct.problem, direct.solution)
    checked = check(direct.problem, charge, demands, found, by_gekko)
    gaps = checked.assessment.waste_loading - direct.assessment.waste_loading
    for row, own in enumerate(_outcomes(checked, engine, feeds, analyses, demands)):
        both = checked.passes[row] and direct.passes[row]
        if own.status == "optimal" and not (both and gaps[row] < -AGREEMENT):
            outcomes[row], own.solver = own, probe_solver()
        outcomes[row].engine_gap = float(gaps[row]) if both else None
        outcomes[row].cut_short = own.status == "failed" and time.monotonic() >= deadline
    return outcomes


def _outcomes(
    checked: Checked,
    engine: str,
    feeds: Sequence[Feed],
    analyses: Sequence[Analysis],
    demands: Demands,
) -> list[Outcome]:
    problem, found = checked.problem, checked.assessment
    site, names = problem.site, problem.limit_names
    with np.errstate(all="ignore"):
        records = batches(site, feeds, analyses, checked.doses_kg, found, demands.level)
    stocks = problem.amount_origin + np.matvec(problem.amount_slope, checked.solution.x)
    binding = np.hstack([found.binding, stocks < 1e-7]).tolist()
    outcomes = []
    for row, (feed, analysis, batch) in enumerate(zip(feeds, analyses, records, strict=True)):
        if checked.passes[row] and batch.waste_loading >= demands.min_waste_loading:
            outcome = Outcome("optimal", engine, batch, tuple(compress(names, binding[row])))
        else:
            outcome = _refusal(checked, row, engine, demands)
        outcome.counted_as_others = analysis.counted_as_others
        outcome.taken_as_zero = analysis.taken_as_zero
        outcome.below_detection = feed.below_detection
        outcomes.append(outcome)
    return outcomes


def _refusal(checked: Checked, row: int, engine: str, demands: Demands) -> Outcome:
    solution, plant = checked.solution, checked.problem.site.plant
    if np.isinf(solution.shortfall[row]):
        return Outcome("failed", engine, message="the solver found no answer")
    if solution.is_feasible[row] and not checked.passes[row]:
        return Outcome("failed", engine, message="no recipe passed the independent check")

    in_the_way = list(compress(checked.problem.limit_names[:-1], solution.prices[row] > 1e-9))
    listed = ", ".join(in_the_way)
    if checked.passes[row]:
        nearest = float(checked.assessment.waste_loading[row])
        in_the_way.append(LEAST_LOADING)
        message = (
            f"the waste loading can reach {nearest:.2%}, not the {demands.min_waste_loading:.2%} "
            f"required, because of {listed}"
        )
    else:
        nearest, message = None, f"no waste loading meets all of {listed}"
    if missing := list(compress(plant.chemicals, demands.stock_kg == 0)):
        message += f", without {', '.join(missing)}"
    if checked.problem.rounding_kg[row].sum() * checked.problem.per_kg_origin[row] > COARSE:
        message += "; the steps of the scales are coarse for so small a batch"
    return Outcome(
        "infeasible",
        engine,
        None,
        tuple(in_the_way),
        message=message,
        nearest_waste_loading=nearest,
    )
