"""SciPy's SLSQP on our own problem, with analytic derivatives and our check."""

from functools import partial

import numpy as np
from scipy.optimize import Bounds, minimize

from bench.sites import posed
from vitrify.formulation.check import assess
from vitrify.formulation.margins import linear_margins, property_margins


def slsqp(problem, start, scale=10.0, tolerance=1e-5):
    """Written for one feed and quadratic models, and so leaner than our own general code."""
    site, limits, waste = problem.site, problem.site.property_limits, problem.oxides[0, 0]
    chemicals, slope, variance = (
        problem.oxides[0, 1:-1],
        problem.glass_slope[0],
        problem.analysis_variance[0],
    )
    (constant,), (linear,), (hessians, _) = site.limit_stack.expand(np.zeros((1, len(waste))))
    count, sign = len(limits.sign), limits.sign[:, None]
    constant[:count] -= limits.constant
    linear[:count] -= limits.weights
    model, process = problem.level.model[limits.property] ** 2, problem.level.process**2
    rounding = problem.rounding_kg[0] * problem.per_kg_origin[0]
    rows = linear_margins(problem, start[None])
    offset, slack = rows.value[0] - rows.jacobian[0] @ start, problem.slack[0]
    jacobian = np.vstack([np.zeros((count, len(start))), rows.jacobian[0]])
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
        shift = gradient[:count] * variance * (process * share**2)
        spread = np.vecdot(shift, gradient[:count])
        width = np.sqrt(model * value[count:] + spread)
        gain = shift.sum(axis=1)[:, None]
        turn = np.matvec(hessians[:count], shift - gain * glass) - gain * gradient[:count]
        by_glass = (
            sign * gradient[:count]
            - (model[:, None] * gradient[count:] / 2 + turn) / width[:, None]
        )
        effect = by_glass @ chemicals.T + (spread / width - by_glass @ glass)[:, None]
        leeway = site.dosing_tolerance * x + rounding * share
        margins = limits.sign * value[:count] - width - np.abs(effect) @ leeway
        last.update(
            x=x.tobytes(), value=np.concatenate([margins, offset + jacobian[count:] @ x]) + slack
        )
        last["rest"] = glass, by_glass, effect, leeway, width, spread / (width * share)
        return last

    def differentiate(x):
        glass, by_glass, effect, leeway, width, by_share = evaluate(x)["rest"]
        worst = np.sign(effect) * leeway
        moved = worst @ chemicals - worst.sum(axis=1)[:, None] * glass
        bend = sign * np.matvec(hessians[:count], moved) - (model / (2 * width))[
            :, None
        ] * np.matvec(hessians[count:], moved)
        total = (by_glass * (1 + worst.sum(axis=1))[:, None] - bend) @ slope.T + by_share[:, None]
        jacobian[:count] = (
            total - np.abs(effect) * site.dosing_tolerance + (np.abs(effect) @ rounding)[:, None]
        )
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
