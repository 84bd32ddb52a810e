"""The default model's accuracy on measured data, and the time of comparing and of training."""

import multiprocessing
import resource
import subprocess
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from bench.common import arguments, report, timed
from models import simulation
from vitrify.learning.cross_validation import cross_validate, folds_of
from vitrify.learning.samples import sample_from_table
from vitrify.learning.training import TrainingSettings, train
from vitrify.surrogates.base import Sample
from vitrify.surrogates.gaussian_process import GaussianProcess
from vitrify.surrogates.mixture import PartialQuadraticMixture
from vitrify.surrogates.quadratic import Quadratic
from vitrify.tables.glasses import read_glass_table
from vitrify.uncertainty.scaled_conformal import ScaledConformal

MEASURED = Path(__file__).parents[1] / "tests" / "data" / "sciglass_conductivity.csv"
FOLD_SEEDS = (1, 2, 3)  # the default's form was chosen with seed 0, on this same table


def fit_peer(sample):
    """scikit-learn's Matern plus linear process, with a length scale for each oxide."""
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    matern = kernels.Matern(np.full(len(sample.components), 5.0), (0.1, 1e3), nu=2.5)
    kernel = 1.0 * matern + 0.1 * kernels.DotProduct() + kernels.WhiteKernel(0.05)
    peer = make_pipeline(StandardScaler(), GaussianProcessRegressor(kernel, normalize_y=True))
    with warnings.catch_warnings(action="ignore"):
        return peer.fit(sample.glasses, sample.values)


def peer_rmse(sample, seed):
    errors = []
    for test in folds_of(sample, GaussianProcess(), 5, seed):
        peer = fit_peer(sample.take(np.setdiff1d(np.arange(len(sample.values)), test)))
        errors += list(peer.predict(sample.glasses[test]) - sample.values[test])
    return np.sqrt(np.mean(np.square(errors)))


def accuracy(quick):
    sample = sample_from_table(read_glass_table(MEASURED), "conductivity", scale="log")
    if quick:
        sample = sample.take(np.arange(0, len(sample.values), 7))
    for seed in FOLD_SEEDS[: 1 if quick else None]:
        own, mixture = (
            cross_validate(sample, learner, ScaledConformal(), 5, seed).regression_report()
            for learner in (GaussianProcess(), PartialQuadraticMixture())
        )
        what = f"SciGlass, {len(sample.values)} rows, fold seed {seed}"
        peers = f"PQM {mixture.rmse:.3f}, scikit-learn {peer_rmse(sample, seed):.3f}"
        report(f"{what}, RMSE", f"{own.rmse:.3f} ({peers})", "0.32, better 0.30, and below PQM")
        report(f"{what}, 90% interval covers", f"{own.coverage:.1%}", "88 to 93%")
        report(f"{what}, RMSCE", f"{own.rmsce:.3f}", "at most 0.03")


def comparing(quick):
    command = [sys.executable, "-m", "vitrify.cli", "compare", MEASURED, "--target", "conductivity"]
    command += ["--log", *(["--model", "pqm", "--interval", "delta"] if quick else [])]
    _, seconds = timed(lambda: subprocess.run(command, check=True, capture_output=True))
    report(
        "`vitrify compare`, " + ("one pairing" if quick else "default"), f"{seconds:.1f} s", "120 s"
    )


def simulated(rows, seed, rippled):
    """Simulated viscosities. A ripple, which no quadratic follows, calls for a local kernel."""
    rng = np.random.default_rng(seed)
    glasses = simulation.draw_glasses(rows, rng)
    oxide = dict(zip(simulation.COMPONENTS, glasses.T, strict=True))
    ripple = 0.4 * np.sin(60 * oxide["Na2O"] + 40 * oxide["B2O3"])
    values = simulation.measure("viscosity", glasses, rng) + rippled * ripple
    return Sample(simulation.COMPONENTS, glasses, values, np.arange(rows))


def train_default(sample):
    settings = TrainingSettings()
    model = train(sample, settings, unit="Pa.s", scale="log", origin="simulated", data={})
    return "products" if isinstance(model.predictor.mean, Quadratic) else "a local kernel"


def fit_peer_once(sample):
    fit_peer(sample)


def measured(work, sample):
    """On one core, as in a worker."""
    work(sample.take(np.arange(30)))  # loads the libraries, whose threads can then be limited
    with threadpool_limits(1):
        result, seconds = timed(work, sample)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return result, seconds, peak / (1e6 if sys.platform == "darwin" else 1e3)


def in_fresh_process(work, sample):
    # A child inherits its parent's peak of memory, so it is forked from a small server.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(measured, work, sample).result()


def training(quick, seed):
    usual, large = (120, 350) if quick else (566, 20_000)
    for rows, target in ((usual, "15 s"), (large, "300 s and 2,000 MB")):
        for rippled in (False, True):
            sample = simulated(rows, seed, rippled)
            form, seconds, peak_mb = in_fresh_process(train_default, sample)
            figure = f"{seconds:.1f} s, {peak_mb:.0f} MB, chose {form}"
            if rows == usual:
                _, peer_s, peer_mb = in_fresh_process(fit_peer_once, sample)
                figure += (
                    f"; all six fits are {peer_s / seconds:.1f}x as quick as scikit-learn's one"
                    f" ({peer_s:.1f} s, {peer_mb:.0f} MB)"
                )
            kind = "rippled" if rippled else "plain"
            report(f"training on {rows:,} {kind} simulated rows", figure, target)


if __name__ == "__main__":
    options = arguments(__doc__)
    training(options.quick, options.seed)
    comparing(options.quick)
    with threadpool_limits(1):
        accuracy(options.quick)
