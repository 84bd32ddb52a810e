"""SLSQP and CasADi + IPOPT on our own problem.

Each gets analytic derivatives, our check, and the quickest of several set-ups that
matches our quality. Whatever can be built once is built outside the timing.
"""

import time
from functools import partial

import casadi
import numpy as np
from scipy.optimize import Bounds, minimize

from bench.common import posed
from vitrify.engines.formulate import formulate
from vitrify.engines.sqp.starts import atlas_of
from vitrify.formulation.check import assess
from vitrify.formulation.margins import linear_margins, property_margins
from vitrify.formulation.request import Options

CLOSE = 5e-4  # 0.05 wt%
QUALITY = 0.99


def slsqp(problem, start, scale=10.0, tolerance=1e-5):
    """Written for one feed and quadratic models, and so leaner than our own general code."""
    site, limits, waste = problem.site, problem.site.property_limits, problem.oxides[0, 0]
    chemicals, slope, variance = (
        problem.oxides[0, 1:-1],
        problem.glass_slope[0],
        problem.analysis_variance[0],
    )
    at_zero = site.limit_stack.expand(np.zeros((1, len(waste))))
    constant, linear, hessians = (part[0] for part in at_zero)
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


class Ipopt:
    """For quadratic models, a fixed feed size and no heel: the benchmark's case."""

    def __init__(self, problem):
        site, limits = problem.site, problem.site.property_limits
        count, size = problem.most.shape[1], site.columns.size
        x, waste, variance = (casadi.SX.sym("v", n) for n in (count, size, size))
        per_kg = casadi.SX.sym("per_kg")
        chemicals, share = casadi.DM(problem.oxides[0, 1:-1]), 1 - casadi.sum1(x)
        leeway = (
            casadi.DM(site.dosing_tolerance) * x
            + casadi.DM(problem.rounding_kg[0]) * per_kg * share
        )
        glass = share * waste + chemicals.T @ x
        g, w, z = casadi.SX.sym("g", size), casadi.SX.sym("w"), problem.level.process
        own = [
            s.constant + casadi.dot(casadi.DM(s.linear) + casadi.DM(s.hessian) @ g / 2, g)
            for s in site.stack.surrogates
        ]
        margins = []
        for row, (mean, sign) in enumerate(zip(limits.property, limits.sign.tolist(), strict=True)):
            gap = own[mean] - float(limits.constant[row]) - casadi.dot(limits.weights[row], g)
            slope = casadi.gradient(gap, g)
            process = (z * w) ** 2 * casadi.dot(variance, (slope - casadi.dot(slope, g)) ** 2)
            model = float(problem.level.model[mean]) ** 2 * own[limits.variance[row]]
            margin = sign * gap - casadi.sqrt(model + process)
            slope = casadi.gradient(margin, g)
            effect = chemicals @ slope - casadi.dot(slope, g) - casadi.gradient(margin, w) * w
            dosed = margin - casadi.dot(leeway, casadi.fabs(effect))
            margins.append(
                casadi.substitute(dosed, casadi.vertcat(g, w), casadi.vertcat(glass, share))
            )
        for weights in map(casadi.DM, site.linear_limits.weights):
            process = z * share * casadi.sqrt(casadi.dot(variance, weights**2))
            margins.append(
                casadi.dot(weights, glass)
                - process
                - casadi.dot(leeway, casadi.fabs(chemicals @ weights))
            )
        tie_break = casadi.sumsqr(
            (glass - casadi.DM(site.centre)) * casadi.DM(site.tie_break_scale)
        ) + casadi.sumsqr(x)
        nlp = {
            "x": x,
            "p": casadi.vertcat(waste, variance, per_kg),
            "f": 5e-5 * tie_break - share,
            "g": casadi.vertcat(*margins),
        }
        ipopt = {
            "print_level": 0,
            "sb": "yes",
            "tol": 1e-6,
            "mu_init": 1e-5,
            "bound_push": 1e-6,
            "max_iter": 100,
        }
        self._solver = casadi.nlpsol("peer", "ipopt", nlp, {"ipopt": ipopt, "print_time": False})

    def __call__(self, problem, start):
        known = np.concatenate(
            [problem.oxides[0, 0], problem.analysis_variance[0], problem.per_kg_origin]
        )
        found = self._solver(x0=start, p=known, lbx=0, ubx=1, lbg=problem.site.cushions)
        return found["x"].full().ravel()


def checked_loading(site, feed, solver, starts_of):
    """The best loading among the solver's answers that pass the check, or 0."""
    problem, charge, demands = posed(site, [feed])
    answers = [solver(problem, start)[None] for start in starts_of(problem)]
    for x in sorted(answers, key=lambda x: -problem.worth(x)[0]):
        found = assess(site, charge, problem.doses_kg(x), demands.level)
        if found.passes[0]:
            return found.waste_loading[0]
    return 0.0


def _starts(source, count):
    """`fixed` starts are anyone's. `learnt` ones are our own engine's, the most promising first."""

    def starts_of(problem):
        if source == "fixed":
            return problem.scattered_starts(count)[0]
        starts = atlas_of(problem.site).starts(problem)[0][0]
        if count >= len(starts):
            return starts
        margins = property_margins(problem.take(np.zeros(len(starts), int)), starts).value
        return starts[np.argsort(-(margins / problem.site.typical_sd).min(axis=1))[:count]]

    return starts_of


def peer_seconds_per_feed(site, feeds, source):
    """The quickest set-up of either peer that is within 0.05 wt% of us on 99% of `feeds`."""
    ours = [
        o.batch.waste_loading if o.batch else 0
        for o in formulate(site, feeds, Options(engine="sqp"), 1e6)
    ]
    solvers = {
        f"SLSQP, objective times {scale}, tolerance {tolerance}": partial(
            slsqp, scale=scale, tolerance=tolerance
        )
        for tolerance in (1e-4, 3e-5, 1e-5)
        for scale in (1, 3, 10)
    } | {"CasADi + IPOPT": Ipopt(posed(site, feeds[:1])[0])}
    best, winner = np.inf, "none matched our quality"
    for name, solver in solvers.items():
        for count in (1, 2, 3) if source == "learnt" else (1, 2, 3, 4, 6, 8, 12):
            starts_of, misses, began = _starts(source, count), 0, time.perf_counter()
            for feed, own in zip(feeds, ours, strict=True):
                misses += own - checked_loading(site, feed, solver, starts_of) >= CLOSE
                seconds = (time.perf_counter() - began) / len(feeds)
                if misses > (1 - QUALITY) * len(feeds) or seconds > best:
                    break
            else:
                best, winner = seconds, f"{name}, {count} {source} start(s)"
            if seconds >= best:
                break
    print(f"  the quickest peer: {winner}, {best * 1e3:.2f} ms a feed", flush=True)
    return best
