"""Why the loading is what it is."""

from dataclasses import replace

import numpy as np

from vitrify.analysis.case import Case, best_loadings, nearby_loadings
from vitrify.analysis.conflict import smallest_conflict
from vitrify.analysis.neighbours import TrainingGlass, nearest_training_glasses
from vitrify.engines.solution import AGREEMENT
from vitrify.engines.whole_steps import without_rounding
from vitrify.errors import ConflictError
from vitrify.formulation.discrete import MAX_CHEMICALS, Discrete
from vitrify.formulation.limits import CAPACITY, STOCK
from vitrify.formulation.margins import limits_that_hold
from vitrify.formulation.recipe import Sourced, describe_source
from vitrify.spec import Spec

_NUDGE = 1e-4


class LimitPrice(Spec):
    """What a binding limit costs."""

    limit: str
    loading_per_unit: float | None
    """The loading gained for each `unit` by which the limit is eased, for a small change that
    leaves the discrete choices as they are. Null for a least dose or for bags."""
    unit: str
    gain_if_removed: float
    """The loading gained with no such limit. Past a `range` limit the models only extrapolate."""


class Explanation(Sourced):
    """The reasons for a formulation's answer. Loadings are mass fractions."""

    waste_loading: float | None
    """The highest that can be reached; null if no loading meets the limits."""
    prices: list[LimitPrice]
    """The limits that hold the loading there, the dearest first."""
    sensitivities: dict[str, float]
    """The change in loading for 1% more of each analyte, with the recipe solved anew on the
    same discrete choices."""
    nearest_glasses: dict[str, list[TrainingGlass]]
    """For each property, the training glasses nearest to the glass of that loading. Empty for a
    model that keeps none, and if no loading meets the limits."""
    smallest_conflict: tuple[str, ...] | None
    """With no feasible recipe: the fewest limits that cannot all be met. Null also if the
    time limit is too short to find them."""


def explain(case: Case, deadline: float = np.inf) -> Explanation:
    if not case.site.smooth:
        raise ConflictError(
            "an explanation needs smooth models, and this formulation rests on trees or ReLU "
            "networks; its binding limits and its flexibility are still given"
        )
    loading = (
        float(case.problem.loading(case.solution.x)[0]) if case.solution.is_feasible[0] else None
    )
    conflicts = loading is None or loading < case.demands.min_waste_loading
    own = {
        "waste_loading": loading,
        "prices": []
        if loading is None
        else sorted(
            [*_prices(case, loading), *_prices_of_choices(case, loading)],
            key=lambda price: -price.gain_if_removed,
        ),
        "sensitivities": {} if loading is None else _sensitivities(case),
        "nearest_glasses": {}
        if loading is None
        else nearest_training_glasses(case.site, case.problem.glass(case.solution.x)[0]),
        "smallest_conflict": smallest_conflict(case, deadline) if conflicts else None,
    }
    return Explanation.model_validate(describe_source(case.site) | own)


def _prices(case: Case, loading: float) -> list[LimitPrice]:
    """By solving again, with each binding limit a little eased and with it removed.

    A small easing leaves the discrete choices as they are. A removal makes them anew.
    """
    problem = case.problem
    holds = limits_that_hold(problem, case.solution.x, case.solution.prices)
    binding = np.flatnonzero((holds | (case.relaxed.prices[0] > 0))[:-1])
    if not binding.size:
        return []
    nudges = np.maximum(np.take(problem.give, binding) / 1000, 1e-5)
    each, many = np.eye(len(holds))[binding], problem.take(np.zeros(len(binding), np.intp))
    eased, without = many.eased(each * nudges[:, None]), many.eased(np.where(each, np.inf, 0))
    prices = np.maximum(nearby_loadings(case, eased) - nearby_loadings(case, problem), 0)
    prices /= nudges
    gains = np.maximum(best_loadings(without) - loading, 0)
    easing = _margin_per_unit(case)
    return [
        LimitPrice(
            limit=without.limit_names[row],
            loading_per_unit=float(price * easing[row][0]),
            unit=easing[row][1],
            gain_if_removed=gain,
        )
        for row, price, gain in zip(binding.tolist(), prices, gains.tolist(), strict=True)
        if holds[row] or gain > AGREEMENT
    ]


def _prices_of_choices(case: Case, loading: float) -> list[LimitPrice]:
    """The discrete limits without which the loading would be higher."""
    if (discrete := case.problem.discrete) is None:
        return []

    def gain(eased: Discrete | None) -> float:
        return max(float(best_loadings(replace(case.problem, discrete=eased))[0]) - loading, 0)

    applied, found = discrete.applied(case.site), []
    for name in applied:
        removed = gain(discrete.keeping(case.site, [own for own in applied if own != name]))
        if removed > AGREEMENT:
            per_unit, unit = None, "kg"
            if name == MAX_CHEMICALS:
                one_more = discrete._replace(max_chemicals=(discrete.max_chemicals or 0) + 1)
                per_unit, unit = gain(one_more), "chemical"
            found.append(
                LimitPrice(
                    limit=name, loading_per_unit=per_unit, unit=unit, gain_if_removed=removed
                )
            )
    return found


def _margin_per_unit(case: Case) -> list[tuple[float, str]]:
    """For each limit, the margin gained by easing it by one of its units, and that unit."""
    site, problem, x = case.site, case.problem, case.solution.x
    plant, limits, glass = site.plant, site.property_limits, problem.glass(x)
    units = [definition.unit for definition in plant.properties.values()]
    easing = []
    for index, limit in zip(limits.property, limits.at(glass[:, None])[0][0], strict=True):
        slopes = {"linear": 1.0, "log": np.exp(-limit), "logit": 2 + 2 * np.cosh(limit)}
        easing.append((float(slopes[site.scales[index]]), units[index]))
    least = case.demands.level.min_chance
    easing += [(2.0, "unusualness")] * len(site.regions)  # the margin is of its square
    easing.append((1 / (least * (1 - least) or 1), "probability"))
    for name, slope in zip(
        site.linear_limits.names, site.linear_limits.easing @ glass[0], strict=True
    ):
        trace = plant.traces.get(name.rpartition(".")[0])
        easing.append((slope, f"{trace.unit}/kg" if trace else "mass fraction"))
    per_kg = problem.per_kg_origin[0] + problem.per_kg_slope[0] @ x[0]
    stock_slopes = per_kg * problem.glass_per_kg[0] / (1 + site.dosing_tolerance)
    for name, slope in zip(plant.chemicals, stock_slopes, strict=True):
        if f"{STOCK}.{name}" in problem.limit_names:
            easing.append((slope, "kg"))
    if CAPACITY in problem.limit_names:
        easing.append((per_kg, "L"))
    return easing


def _sensitivities(case: Case) -> dict[str, float]:
    nudges = _NUDGE * np.eye(len(case.analytes))
    drifted = case.drifted(1 + np.vstack([nudges, -nudges]))
    more, less = np.split(
        nearby_loadings(case, without_rounding(case.site, drifted, case.demands)), 2
    )
    # At the very edge of feasibility one side has no recipe, and there is no slope to give.
    per_percent = np.where(np.minimum(more, less) > 0, (more - less) / (200 * _NUDGE), np.nan)
    order = np.argsort(-np.abs(per_percent), kind="stable")
    return {case.analytes[i]: float(per_percent[i]) for i in order if np.isfinite(per_percent[i])}
