"""Trees and ReLU networks: their embedding, the gap of `mip`, and whether recipes truly hold."""

import time
import warnings

import numpy as np
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bench.common import arguments, begin_table, benchmark_feeds, report, site_of, timed
from bench.sites import posed
from models import simulation
from models.rebuild import train_models
from vitrify.engines.formulate import formulate
from vitrify.engines.mip.descent import Descent
from vitrify.engines.mip.networks import write_network
from vitrify.engines.mip.programme import Programme, scaled
from vitrify.engines.mip.trees import Input, Splits, write_trees
from vitrify.formulation.request import Options
from vitrify.learning.training import TrainingSettings
from vitrify.surrogates.base import Sample
from vitrify.surrogates.pipelines import from_estimator
from vitrify.surrogates.tree_learners import LinearTree
from vitrify.surrogates.trees import Trees

FAMILIES = {
    "gbt": {"family": "gbt"},
    "forest": {"family": "forest"},
    "linear_tree": {"family": "linear_tree"},
    "relu": {"family": "mlp", "activation": "relu"},
}
EMBEDDED = ("gbt", "forest", "linear_tree", "big-m", "partition")
FEEDS = 4


def embedded_range(model, glass, relu):
    """The least and greatest value that the rows allow, once further rows fix the inputs."""
    programme = Programme(np.zeros_like(glass), np.ones_like(glass), time.monotonic() + 60)
    forms = np.vstack([model.matrix, model.shift]).T
    inputs, extent = np.vstack([forms, np.eye(len(glass) + 1)[-1]]), programme.box_extent
    if isinstance(model.pieces, Trees):
        splits, near = Splits(programme, extent), forms @ np.append(glass, 1)
        tested = [(Input(form, *extent(form)),) * 2 for form in forms]
        value = write_trees(splits, model.pieces, tested.__getitem__, near, 1, inputs).value
        splits.link()
    else:
        value = write_network(programme, extent, model.pieces, inputs, relu)
    for column, fraction in enumerate(glass):
        programme.require([(column, 1)], fraction, fraction)
    ends = [sign * programme.maximise(scaled(value, sign), 0).bound for sign in (-1, 1)]
    return model.constant + model.linear @ glass + np.array(ends)


def embedding_error(name, count):
    """The largest difference from scikit-learn's own prediction, over `count` fresh glasses."""
    glasses, values = simulation.draw_training_data(0, 300)
    values, fresh = values["pct"], simulation.draw_glasses(count, np.random.default_rng(1))
    if name == "linear_tree":  # scikit-learn has none, so each leaf is read back by its regression
        sample = Sample(simulation.COMPONENTS, glasses, values, np.arange(len(values)))
        model = LinearTree(least_leaf_rows=40).fit(sample, 0).mean
        leaves, own = (model.pieces.leaves(rows)[:, 0] for rows in (glasses, fresh))
        expected = [
            LinearRegression(tol=1e-12).fit(rows, model.predict(rows)).predict([glass])[0]
            for glass, rows in zip(fresh, (glasses[leaves == leaf] for leaf in own), strict=True)
        ]
    else:
        network = MLPRegressor(hidden_layer_sizes=(12, 6), max_iter=50, random_state=0)
        estimator = {
            "gbt": GradientBoostingRegressor(n_estimators=30, random_state=0),
            "forest": RandomForestRegressor(10, max_depth=4, random_state=0),
        }.get(name, make_pipeline(StandardScaler(), network))
        with warnings.catch_warnings(action="ignore"):
            expected = estimator.fit(glasses, values).predict(fresh)
        model = from_estimator(estimator, glasses, np.eye(glasses.shape[1])).mean
    found = np.array([embedded_range(model, glass, name) for glass in fresh])
    return np.abs(found.T - expected).max()


def trained_site(family, seed):
    settings = TrainingSettings(surrogate=FAMILIES[family])
    return site_of(train_models(*simulation.draw_training_data(seed), settings))


def gaps(seed, count):
    site, found, seconds, leads = trained_site("gbt", seed), [], [], []
    for feed in benchmark_feeds(count, seed):
        (exact,), taken_s = timed(formulate, site, [feed], Options(engine="mip"), 60)
        (evolved,) = formulate(site, [feed], Options(engine="evolutionary"), 60)
        bound = exact.loading_bound or np.inf  # there is none if time ran out early
        found.append(bound / exact.batch.waste_loading - 1)
        leads.append(evolved.batch.waste_loading - np.array([bound, exact.batch.waste_loading]))
        seconds.append(taken_s)
    report(
        f"`mip` on five ensembles of 100 trees, {count} feeds",
        f"worst gap {max(found):.2%}, longest {max(seconds):.0f} s",
        "1% in 60 s",
        max(found) < 0.01 and max(seconds) <= 60,
    )
    over_bound, over_recipe = 100 * np.max(leads, axis=0)
    report(
        "`evolutionary` less that bound, at most",
        f"{over_bound:+.3f} wt% (less the recipe of mip: {over_recipe:+.3f})",
        "0 or less",
        over_bound <= 0,
    )


def honesty(family, seeds):
    """On the recipes of the local search of `mip`: the bound would take ten times as long."""
    safe, asked = [], FEEDS * len(seeds)
    for seed in seeds:
        site = trained_site(family, seed)
        for feed in benchmark_feeds(FEEDS, seed):
            problem = posed(site, [feed])[0]
            descent = Descent(problem, "big-m", np.inf)
            *_, sketch = descent.sketch(problem.scattered_starts(1)[0, 0])
            if passed := [found for found in descent.settle(sketch.x) if not found.shortfall]:
                best = max(passed, key=lambda found: found.score)
                safe += [*simulation.meets_every_limit(problem.glass(best.x[None]))]
    report(
        f"Truly within limits, `{family}`, {len(seeds)} draws",
        f"{np.mean(safe):.1%} of {len(safe)} recipes, for {asked} feeds",
        "97%",
        np.mean(safe) >= 0.97,
    )


def main():
    asked = arguments(__doc__)
    error = max(embedding_error(name, 2 if asked.quick else 10) for name in EMBEDDED)
    begin_table("trees")
    report("Embedded models against scikit-learn", f"{error:.0e}", "1e-6", error <= 1e-6)
    gaps(asked.seed, 1 if asked.quick else 3)
    for family in FAMILIES:
        honesty(family, range(asked.seed, asked.seed + (1 if asked.quick else 10)))


if __name__ == "__main__":
    main()
