"""SciPy's SLSQP on our own problem, with analytic derivatives and our check."""

from functools import partial

import numpy as np
from scipy.optimize import Bounds, minimize

from bench.sites import posed
from vitrify.formulation.chance import LOG_ODDS_PER_SD, chance_of_all
from vitrify.formulation.check import assess
from vitrify.formulation.margins import linear_margins, property_margins


def slsqp(problem, start, scale=10.0, tolerance=1e-5):
    """Written for one feed and quadratic models, and so leaner than our own general code."""
    site, limits, waste = problem.site, problem.site.modelled_limits, problem.oxides[0, 0]
    chemicals, slope, variance = (
        problem.oxides[0, 1:-1],
        problem.glass_slope[0],
        problem.analysis_variance[0],
    )
    # For each limit: the mean, then the squared half width, then the variance of the error.
    count, sign = len(limits.sign), np.tile(limits.sign, 2)[:, None]
    mixes = problem.level.to_limits * np.repeat([1, 2, 2], count)[:, None]
    (constant,), (linear,), (hessians, _) = site.stack.expand(np.zeros((1, len(waste))))
    constant, linear, hessians = mixes @ constant, mixes @ linear, np.tensordot(mixes, hessians, 1)
    constant[:count] -= limits.constant
    linear[:count] -= limits.weights
    twice, process = np.tile(np.arange(count), 2), np.repeat([problem.level.process**2, 1], count)
    counts, least = site.error_scale > 0, problem.level.least_log_odds
    rounding = problem.rounding_kg[0] * problem.per_kg_origin[0]
    rows = linear_margins(problem, start[None])
    offset, slack = rows.value[0] - rows.jacobian[0] @ start, problem.slack[0]
    jacobian = np.vstack([np.zeros((count + 1, len(start))), rows.jacobian[0]])
    tie_break, pull = (
        problem.tie_break_hessian[0],
        problem.tie_break_slope[0] - problem.objective[0],
    )
    last = {}

    def evaluate(x):
        if last.get("x") == x.tobytes():
            return last
        share = 1 - x.sum()
        glass = waste + x @ slope
        gradient = linear + hessians @ glass
        value = constant + (gradient + linear) @ glass / 2
        gradient -= (gradient @ glass)[:, None]
        shift = gradient[:count] * variance * share**2
        spread = np.vecdot(shift, gradient[:count])[twice] * process
        width = np.sqrt(value[count:] + spread + 1e-24)
        gain = shift.sum(axis=1)[:, None]
        turn = np.matvec(hessians[:count], shift - gain * glass) - gain * gradient[:count]
        distance, per_width = limits.sign * value[:count], 1 / width
        per_width[count:] *= distance / width[count:] * counts
        widening = gradient[count:] / 2 + turn[twice] * process[:, None]
        by_glass = sign * gradient[twice] - widening * per_width[:, None]
        effect = by_glass @ chemicals.T + (spread * per_width - by_glass @ glass)[:, None]
        leeway = site.dosing_tolerance * x + rounding * share
        dosed = distance[twice] - np.abs(effect) @ leeway
        per_sd = LOG_ODDS_PER_SD / width[count:]
        odds = np.where(counts, dosed[count:] * per_sd, np.inf)
        chance = chance_of_all(odds[None], limits.both_sides)
        margins = dosed[:count] - width[:count], chance.log_odds - least
        others = offset + jacobian[count + 1 :] @ x
        last.update(x=x.tobytes(), value=np.concatenate([*margins, others]) + slack)
        last["rest"] = glass, by_glass, effect, leeway, per_width, spread * per_width / share
        last["weights"] = chance.weights[0] * per_sd
        return last

    def differentiate(x):
        glass, by_glass, effect, leeway, per_width, by_share = evaluate(x)["rest"]
        worst = np.sign(effect) * leeway
        moved = worst @ chemicals - worst.sum(axis=1)[:, None] * glass
        bend = sign * np.matvec(hessians[twice], moved)
        bend -= per_width[:, None] / 2 * np.matvec(hessians[count:], moved)
        total = (by_glass * (1 + worst.sum(axis=1))[:, None] - bend) @ slope.T + by_share[:, None]
        total += (np.abs(effect) @ rounding)[:, None] - np.abs(effect) * site.dosing_tolerance
        jacobian[:count], jacobian[count] = total[:count], last["weights"] @ total[count:]
        return jacobian

    def cost(x):
        bent = tie_break @ x
        return scale * (pull + bent / 2) @ x, scale * (pull + bent)

    constraints = {"type": "ineq", "fun": lambda x: evaluate(x)["value"], "jac": differentiate}
    options = {"ftol": tolerance * scale, "maxiter": 100}
    return minimize(
        cost,
        start,
        jac=True,
        method="SLSQP",
        bounds=Bounds(0, problem.most[0]),
        constraints=constraints,
        options=options,
    ).x


def slsqp_for_any_models(problem, start):
    """On our own margins and their gradients."""
    last, linear = {}, linear_margins(problem, start[None])

    def margins(x):
        if last.get("x") != x.tobytes():
            modelled = property_margins(problem, x[None])
            others = linear.value[0] + linear.jacobian[0] @ (x - start)
            value = np.concatenate([modelled.value[0], others]) + problem.slack[0]
            jacobian = np.vstack([modelled.jacobian[0], linear.jacobian[0]])
            last.update(x=x.tobytes(), value=value, jacobian=jacobian)
        return last

    def cost(x):
        slope = problem.tie_break_slope[0] + problem.tie_break_hessian[0] @ x - problem.objective[0]
        return -3 * problem.worth(x[None])[0], 3 * slope

    constraints = {
        "type": "ineq",
        "fun": lambda x: margins(x)["value"],
        "jac": lambda x: margins(x)["jacobian"],
    }
    bounds, options = Bounds(0, problem.most[0]), {"ftol": 3e-5, "maxiter": 100}
    return minimize(
        cost,
        start,
        jac=True,
        method="SLSQP",
        bounds=bounds,
        constraints=constraints,
        options=options,
    ).x


def checked_recipe(site, feed, solver, starts_of):
    """The doses and the assessment of the solver's best answer that passes the check, or None."""
    problem, charge, demands = posed(site, [feed])
    answers = [solver(problem, start)[None] for start in starts_of(problem)]
    for x in sorted(answers, key=lambda x: -problem.worth(x)[0]):
        found = assess(site, charge, doses_kg := problem.doses_kg(x), demands.level)
        if found.passes[0]:
            return doses_kg, found
    return None


def checked_loading(site, feed, solver, starts_of):
    recipe = checked_recipe(site, feed, solver, starts_of)
    return recipe[1].waste_loading[0] if recipe else 0.0


def recipe_from_one_start(site, feed):
    """A result as flat fields. One start is the least work, whatever loading it may lose."""
    solver = _TUNED if site.stack.is_quadratic else slsqp_for_any_models
    recipe = checked_recipe(site, feed, solver, lambda problem: problem.scattered_starts(1)[0])
    return {"id": feed.id} | (figures(site, *recipe) if recipe else {})


def figures(site, doses_kg, found):
    half_width = found.model_half_width[0]
    return {
        "waste_loading": float(found.waste_loading[0]),
        **dict(zip(site.plant.chemicals, doses_kg[0].tolist(), strict=True)),
        **dict(zip(site.columns.names, found.glass[0].tolist(), strict=True)),
        **{
            f"{name}.{end}": value
            for end, side in (("low", -1), ("value", 0), ("high", 1))
            for name, value in zip(
                site.models, (found.mean[0] + side * half_width).tolist(), strict=True
            )
        },
    }


_TUNED = partial(slsqp, scale=3, tolerance=3e-5)
