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

from bench.common import arguments, begin_table, report, table_row, timed
from models import simulation
from vitrify.learning.cross_validation import cross_validate, folds_of
from vitrify.learning.samples import sample_from_table
from vitrify.learning.training import TrainingSettings, train
from vitrify.surrogates.base import Sample
from vitrify.surrogates.gaussian_process import GaussianProcess
from vitrify.surrogates.mixture import PartialQuadraticMixture
from vitrify.surrogates.quadratic import Quadratic
from vitrify.tables.glasses import read_glass_table
from vitrify.tables.source import Source
from vitrify.uncertainty.delta import Delta
from vitrify.uncertainty.gaussian import Gaussian
from vitrify.uncertainty.scaled_conformal import ScaledConformal

MEASURED = Path(__file__).parents[1] / "tests" / "data" / "sciglass_conductivity.csv"
FOLD_SEEDS = (1, 2, 3)  # the alkali features were chosen with seed 0, on this same table
FOR_SILICATES = GaussianProcess(kernel="matern32 * dot + dot", alkali_features=True)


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
    sample = sample_from_table(
        read_glass_table(Source(MEASURED)), "conductivity", scale="log", group=False
    )
    if quick:
        sample = sample.take(np.arange(0, len(sample.values), 7))
    seeds = FOLD_SEEDS[: 1 if quick else None]
    own, silicate, mixture = (
        [cross_validate(sample, *pairing, 5, seed).regression_report() for seed in seeds]
        for pairing in (
            (GaussianProcess(), ScaledConformal()),
            (FOR_SILICATES, Gaussian()),  # only the errors of these two are shown
            (PartialQuadraticMixture(), Delta()),
        )
    )
    rmse, covers, rmsce = np.transpose([(r.rmse, r.coverage, r.rmsce) for r in own])
    mixture_rmse, theirs = [r.rmse for r in mixture], [peer_rmse(sample, seed) for seed in seeds]
    is_met = rmse.max() <= 0.30 and (rmse < mixture_rmse).all()
    report("SciGlass RMSE in ln units", span(rmse), "0.30; at least 0.32, and below PQM", is_met)
    table_row(
        "The same with `alkali_features` and its kernel", span([r.rmse for r in silicate]), ""
    )
    figure = f"PQM {span(mixture_rmse)}; scikit-learn's Matern plus linear {span(theirs)}"
    table_row("The same for the peers", figure, "")
    is_met = covers.min() >= 0.88 and covers.max() <= 0.93
    report("Its 90% interval covers", span(covers, ".1%"), "88 to 93%", is_met)
    report("Its RMSCE", span(rmsce), "0.03", rmsce.max() <= 0.03)


def span(figures, form=".3f"):
    return f"{min(figures):{form}} to {max(figures):{form}}"


def comparing(quick):
    command = [sys.executable, "-m", "vitrify.cli", "compare", MEASURED, "--target", "conductivity"]
    command += ["--log", *(["--model", "pqm", "--interval", "delta"] if quick else [])]
    _, seconds = timed(lambda: subprocess.run(command, check=True, capture_output=True))
    what = "One pairing" if quick else "Default `vitrify compare`"
    report(f"{what} on it", f"{seconds:.0f} s", "120 s", seconds <= 120)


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
    return "quadratics" if isinstance(model.predictor.mean, Quadratic) else "a local kernel"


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
    for rows, most_s in ((usual, 10), (large, 120)):
        for rippled in (False, True):
            sample = simulated(rows, seed, rippled)
            form, seconds, peak_mb = in_fresh_process(train_default, sample)
            figure = f"{seconds:.1f} s, {peak_mb:.0f} MB"
            if rows == usual:
                peer_s = in_fresh_process(fit_peer_once, sample)[1]
                figure += f"; {peer_s / seconds:.0f}x one fit by scikit-learn"
            what, is_met = (
                f"Training on {rows:,} rows{' with a ripple' * rippled}; served as {form}",
                seconds <= most_s and peak_mb < 1000,
            )
            report(what, figure, f"{most_s} s, 1,000 MB", is_met)


if __name__ == "__main__":
    options = arguments(__doc__)
    begin_table("models")
    with threadpool_limits(1):
        accuracy(options.quick)
    comparing(options.quick)
    training(options.quick, options.seed)
