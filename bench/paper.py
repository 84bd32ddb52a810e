"""Against the paper's way: `gekko.ML` on five RBF processes, with constant conformal widths."""

import contextlib
import io
import warnings
from dataclasses import replace

import numpy as np
import psutil
from gekko import GEKKO
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

from bench.common import (
    arguments,
    begin_table,
    benchmark_feeds,
    errorless_plant,
    report,
    running_service,
    site_of,
    starter_site,
    timed,
)
from bench.sites import posed
from models import simulation
from models.rebuild import SEED
from vitrify.engines.formulate import formulate
from vitrify.formulation.request import Options
from vitrify.surrogates.pipelines import from_estimator
from vitrify.surrogates.quadratic import Quadratic
from vitrify.uncertainty.predictor import ConformalMultiplier, Predictor

with contextlib.redirect_stdout(io.StringIO()):  # it lists the optional packages that it lacks
    from gekko.ML import Gekko_GPR

FITTED_ROWS = 453  # the rest of the 566 calibrate


def paper_models():
    """scikit-learn's processes, and a site that serves the very same ones."""
    glasses, values = simulation.draw_training_data(SEED)
    processes, models = {}, {}
    for name, served in starter_site().models.items():
        process = GaussianProcessRegressor(
            ConstantKernel() * RBF(0.5) + WhiteKernel(0.05), normalize_y=True
        )
        with warnings.catch_warnings(action="ignore"):
            processes[name] = process.fit(glasses[:FITTED_ROWS], values[name][:FITTED_ROWS])
        errors = np.abs(process.predict(glasses[FITTED_ROWS:]) - values[name][FITTED_ROWS:])
        mean, sd = from_estimator(process, glasses, np.eye(20)).mean, errors.std()
        predictor = Predictor(
            mean, Quadratic.flat(sd**2, 20), ConformalMultiplier(np.sort(errors) / sd)
        )
        models[name] = replace(served.model, predictor=predictor, region=None)
    # The paper has neither a region nor a limit on the chance.
    return processes, site_of(models, errorless_plant().model_copy(update={"min_chance": 0}))


def by_gekko_ml(processes, site, feed):
    """The loading, from the centre of the data, with Gekko's default solver."""
    problem, model = posed(site, [feed])[0], GEKKO(remote=False)
    try:
        x = [model.Var(start, 0, 1) for start in problem.scattered_starts(1)[0, 0]]
        glass = np.array(
            [
                model.Var(*bounds)
                for bounds in zip(site.centre, site.lowest, site.highest, strict=True)
            ],
            object,
        )
        for fraction, origin, slope in zip(
            glass, problem.glass_origin[0], problem.glass_slope[0].T, strict=True
        ):
            model.Equation(
                fraction == origin + sum(s * own for s, own in zip(slope.tolist(), x, strict=True))
            )
        predicted = [Gekko_GPR(process, model).predict(glass) for process in processes.values()]
        widths = [
            m.model.predictor.half_width(site.centre[None], 0.9)[0] for m in site.models.values()
        ]
        limits = site.property_limits
        for index, sign, constant, weights in zip(
            limits.property,
            limits.sign.tolist(),
            limits.constant.tolist(),
            limits.weights.tolist(),
            strict=True,
        ):
            limit = constant + sum(
                w * fraction for w, fraction in zip(weights, glass, strict=True) if w
            )
            model.Equation(sign * (predicted[index] - limit) >= widths[index])
        model.Minimize(sum(x))
        model.solve(disp=False, debug=0)
        return 1 - sum(own.value[0] for own in x) if model.options.APPSTATUS == 1 else np.nan
    finally:
        model.cleanup()


def over_http(feeds, long_run):
    """The median request's seconds, and each worker's memory after 200 and after all requests."""
    with running_service() as client:
        ready_s = client.ready_s
        report("Ready, from an empty database", f"{ready_s:.1f} s", "10 s", ready_s < 10)

        def ask(feed):
            reply = client.post(
                "/v1/optimize", json={"feed": feed.model_dump(exclude_defaults=True)}
            )
            return reply.raise_for_status().json()["engine"]

        def largest_worker_mb():
            return (
                max(
                    child.memory_info().rss
                    for child in psutil.Process(client.process.pid).children()
                )
                / 1e6
            )

        seconds = [timed(ask, feed)[1] for feed in feeds[:200]]
        early = largest_worker_mb()
        for feed in feeds[200:long_run]:
            ask(feed)
        late = largest_worker_mb()
        report(
            f"A worker's memory after 200 and {long_run:,} requests",
            f"{early:.0f} and {late:.0f} MB",
            "under 400 MB, flat",
            late < min(400, 1.1 * early),
        )
    return np.median(seconds), np.quantile(seconds, 0.95)


def main():
    asked = arguments(__doc__)
    feeds, (processes, site) = benchmark_feeds(5000, asked.seed), paper_models()
    few = feeds[: 1 if asked.quick else 4]
    theirs, their_s = np.transpose([timed(by_gekko_ml, processes, site, feed) for feed in few])
    formulate(site, feeds[-1:], Options(engine="gekko-full"), 600)
    full = [timed(formulate, site, [feed], Options(engine="gekko-full"), 600) for feed in few]
    assert all(outcome.engine == "gekko-full" for (outcome,), _ in full)
    gaps = 100 * (np.array([outcome.batch.waste_loading for (outcome,), _ in full]) - theirs)
    full_s, peer_s = np.median([seconds for _, seconds in full]), np.median(their_s)
    figure = f"{full_s:.2f} s, {peer_s / full_s:.0f}x `gekko.ML`'s {peer_s:.1f} s; "
    figure += f"loading within {np.abs(gaps).max():.3f} wt%"
    begin_table("paper")
    is_met = peer_s >= 15 * full_s and np.abs(gaps).max() < 0.05
    report("`gekko-full` on the same five processes", figure, "15x, same optimum", is_met)
    median_s, slow_s = over_http(feeds, 250 if asked.quick else 5000)
    figure = f"{median_s * 1e3:.0f} ms (p95 {slow_s * 1e3:.0f} ms), {peer_s / median_s:.0f}x"
    report("Default request over HTTP", figure, "200x", peer_s >= 200 * median_s)


if __name__ == "__main__":
    main()
