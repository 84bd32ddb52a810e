"""The melts that each method needs to gain the loading that 100 more random glasses give.

All glasses and measurements are simulated. Every arm starts from the same 100 glasses, retrains
with `train` after each round, and is judged by the recipes for the same feeds. To fit five minutes,
it runs the default method and the random baseline; `--methods` names others.
"""

import argparse
import time
from typing import NamedTuple, get_args

import numpy as np

from bench.common import begin_table, benchmark_feeds, optima, report, site_of, table_row
from models import simulation
from models.rebuild import train_models
from vitrify.formulation.site import Site
from vitrify.learning.experiments.request import ExperimentRequest, MethodName
from vitrify.learning.experiments.suggestion import suggest
from vitrify.learning.training import TrainingSettings

START, MORE, FEEDS = 100, 100, 20
DEFAULT = ExperimentRequest.model_fields["method"].default


class Campaign(NamedTuple):
    """One seed's data so far, and the recipes that they give."""

    seed: int
    glasses: np.ndarray
    values: dict
    site: Site
    loading: float
    safe: np.ndarray
    """For each recipe, whether its true properties are within the limits."""


def trained(seed, glasses, values, folds):
    site = site_of(train_models(glasses, values, TrainingSettings(folds=folds)))
    loadings, made = optima(site, benchmark_feeds(FEEDS, seed))
    safe = simulation.meets_every_limit(made)
    return Campaign(seed, glasses, values, site, np.mean(loadings), safe)


def at_random(seed, count, folds):
    glasses, values = simulation.draw_training_data(seed, START + MORE)
    return trained(seed, glasses[:count], {n: v[:count] for n, v in values.items()}, folds)


def after_a_round(campaign, method, count, folds):
    seed, done = campaign.seed, len(campaign.glasses)
    feeds = benchmark_feeds(FEEDS, seed)
    request = ExperimentRequest(feeds=feeds, count=count, method=method, seed=done)
    suggested = suggest(campaign.site, request).glasses
    melts = np.array([[g.composition[name] for name in simulation.COMPONENTS] for g in suggested])
    laboratory = np.random.default_rng([seed, done])
    values = {
        name: np.append(known, simulation.measure(name, melts, laboratory))
        for name, known in campaign.values.items()
    }
    return trained(seed, np.vstack([campaign.glasses, melts]), values, folds)


def show(what, campaigns, goal):
    """Returns how far the mean loading lies above the goal's."""
    lead = np.array(
        [own.loading - other.loading for own, other in zip(campaigns, goal, strict=True)]
    )
    safe = np.concatenate([own.safe for own in campaigns])
    figure = f"{100 * lead.mean():+.2f} ± {100 * lead.std(ddof=1) / len(lead) ** 0.5:.2f} wt%"
    table_row(what, f"{figure}; {safe.mean():.1%} truly within limits", "")
    return lead.mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a small run, to see that it works")
    parser.add_argument("--seed", type=int, default=7001, help="the first; none was tuned on")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--round", type=int, default=25, help="melts between trainings")
    parser.add_argument("--most", type=int, default=MORE // 2, help="melts before giving up")
    parser.add_argument("--folds", type=int, default=TrainingSettings().folds)
    parser.add_argument("--methods", nargs="+", choices=get_args(MethodName))
    asked = parser.parse_args()
    seeds = range(asked.seed, asked.seed + (2 if asked.quick else asked.seeds))
    methods = asked.methods or ([DEFAULT] if asked.quick else [DEFAULT, "random"])

    start = [at_random(seed, START, asked.folds) for seed in seeds]
    goal = [at_random(seed, START + MORE, asked.folds) for seed in seeds]
    begin_table("experiments")
    show(f"{START} random glasses", start, goal)
    show(f"{START + MORE} random glasses (the goal)", goal, goal)
    for method in methods:
        campaigns, needed = start, f"more than {asked.most}"
        for melts in range(asked.round, asked.most + 1, asked.round):
            campaigns = [after_a_round(own, method, asked.round, asked.folds) for own in campaigns]
            if show(f"{START}, and {melts} chosen by `{method}`", campaigns, goal) >= 0:
                needed = f"at most {melts}"
                break
        if method == DEFAULT:
            is_met = needed.startswith("at most") and melts <= MORE // 2
            report("Chosen melts that reach the goal", needed, f"at most {MORE // 2}", is_met)

    request = ExperimentRequest(feeds=benchmark_feeds(FEEDS, asked.seed), count=10)
    site = site_of({name: served.model for name, served in start[0].site.models.items()})
    began = time.perf_counter()
    suggest(site, request)
    seconds = time.perf_counter() - began
    report("Suggesting 10 glasses", f"{seconds:.1f} s", "30 s", seconds < 30)


if __name__ == "__main__":
    main()
