"""CasADi and IPOPT on our own problem, built once."""

import casadi
import numpy as np

from vitrify.formulation.chance import LOG_ODDS_PER_SD


class Ipopt:
    """For quadratic models, a fixed feed size and no heel: the benchmark's case."""

    def __init__(self, problem):
        site, limits = problem.site, problem.site.modelled_limits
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

        def dosed(margin):
            slope = casadi.gradient(margin, g)
            effect = chemicals @ slope - casadi.dot(slope, g) - casadi.gradient(margin, w) * w
            worst = margin - casadi.dot(leeway, casadi.fabs(effect))
            return casadi.substitute(worst, casadi.vertcat(g, w), casadi.vertcat(glass, share))

        margins, against = [], 1
        for row, (mean, sign) in enumerate(zip(limits.property, limits.sign.tolist(), strict=True)):
            gap = own[mean] - float(limits.constant[row]) - casadi.dot(limits.weights[row], g)
            slope = casadi.gradient(gap, g)
            process = w**2 * casadi.dot(variance, (slope - casadi.dot(slope, g)) ** 2)
            total, noise = own[limits.variance[row]], own[limits.noise[row]]
            model = float(problem.level.reach[row]) ** 2 * total
            margins.append(dosed(sign * gap - casadi.sqrt(model + z**2 * process + 1e-24)))
            if scale := float(site.error_scale[row]):
                room = dosed(sign * gap / casadi.sqrt(scale * total - noise + process))
                against *= 1 + casadi.exp(-LOG_ODDS_PER_SD * room)
        margins.append(-casadi.log(against - 1) - problem.level.least_log_odds)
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
