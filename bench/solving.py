"""The quality and speed of one feed's solve, in process."""

from functools import partial

import numpy as np

from bench.common import (
    arguments,
    begin_table,
    benchmark_feeds,
    in_turn_s,
    report,
    site_of,
    starter_site,
)
from bench.peers.slsqp import checked_loading, slsqp
from bench.peers.tuned import CLOSE, quickest_peer
from bench.sites import posed
from models import simulation
from models.rebuild import train_models
from vitrify.engines.formulate import formulate
from vitrify.engines.gekko import engine as gekko
from vitrify.engines.solution import Solution
from vitrify.engines.sqp.descent import descend
from vitrify.formulation.request import Options
from vitrify.learning.training import TrainingSettings

SQP = Options(engine="sqp")
RANDOM_STARTS = 20


def loadings(outcomes):
    return np.array([outcome.batch.waste_loading if outcome.batch else 0 for outcome in outcomes])


def one_by_one(site, feeds, options):
    return [formulate(site, [feed], options, 30)[0] for feed in feeds]


def speed(site, feeds, many):
    peer, single, together = in_turn_s(
        quickest_peer(site, feeds),
        partial(one_by_one, site, feeds, SQP),
        partial(formulate, site, many, SQP, 1e6),
    )
    peer, single, together = peer / len(feeds), single / len(feeds), together / len(many)
    figure = f"{single * 1e3:.2f} ms, {peer / single:.1f}x the peer's {peer * 1e3:.2f} ms"
    report("`sqp` in process, one feed", figure, "2x", peer >= 2 * single)
    figure = f"{together * 1e3:.2f} ms a feed, {peer / together:.1f}x"
    report("`sqp` in lock step, solve and check", figure, "10x", peer >= 10 * together)
    exact = [feed.model_copy(update={"rsd": 0.0}) for feed in feeds]
    for options in (SQP, Options(engine="gekko")):
        with_error, without = in_turn_s(
            *(partial(one_by_one, site, own[:50], options) for own in (feeds, exact)), rounds=3
        )
        what, ratio = f"`{options.engine}` with process uncertainty", with_error / without
        report(what, f"{ratio:.2f}x the time without", "1.5x at most", ratio <= 1.5)


def report_share(what, flags, target):
    report(
        f"{what}, {len(flags):,} feeds",
        f"{np.mean(flags):.1%}",
        f"{target:.0%}",
        np.mean(flags) >= target,
    )


def best_of_random_starts(problem, seed):
    best = np.zeros(len(problem))
    for start in range(1, RANDOM_STARTS + 1):  # one at a time, so that none is dropped early
        found = descend(problem, problem.scattered_starts(2, seed + start)[:, 1:])
        best = np.maximum(best, np.where(found.is_feasible, problem.loading(found.x), 0))
    return best


def losses(site, feeds, seed, options=SQP):
    """For each feed, how far `sqp` ends below the best of many random starts."""
    best = best_of_random_starts(posed(site, feeds, options)[0], seed)
    best[best < site.plant.min_waste_loading] = 0
    return best - loadings(formulate(site, feeds, options, 1e6))


def other_plants(site, feeds, seed):
    without = Options(engine="sqp", unavailable=["soda_ash", "kyanite"])
    report_share(
        "`sqp` against the 20 starts, without two chemicals",
        losses(site, feeds, seed, without) < CLOSE,
        0.99,
    )
    for name, family, rows in (
        ("120 glasses", "gpr", 120),
        ("`svr`", "svr", 566),
        ("`mlp`", "mlp", 566),
    ):
        settings = TrainingSettings(surrogate={"family": family})
        own = site_of(train_models(*simulation.draw_training_data(seed, rows), settings))
        report_share(f"The same, with models of {name}", losses(own, feeds, seed) < CLOSE, 0.99)


def quality(site, feeds, few, seed):
    ours, problem = loadings(formulate(site, feeds, SQP, 1e6)), posed(site, feeds)[0]
    best = best_of_random_starts(problem, seed)
    wrongly = np.sum((ours == 0) & (best >= site.plant.min_waste_loading))
    report_share("Within 0.05 wt% of the best of 20 random starts", best - ours < CLOSE, 0.99)
    figure = f"{wrongly}; the worst loss is {100 * np.max(best - ours):.2f} wt%"
    report("Of those, wrongly infeasible", figure, "none", not wrongly)

    rng = np.random.default_rng(seed)

    def random_starts(own):
        return own.scattered_starts(RANDOM_STARTS + 1, rng.integers(1 << 30))[0, 1:]

    theirs = [checked_loading(site, feed, slsqp, random_starts) for feed in feeds[:few]]
    report_share("The same with SLSQP from those starts", theirs - ours[:few] < CLOSE, 0.99)

    answers = one_by_one(site, feeds, Options())
    agreed = [o.engine == "gekko" and abs(o.engine_gap) < 1e-4 for o in answers]
    report_share("Answered by Gekko, within 0.01 wt% of `sqp`", agreed, 0.99)
    some = problem.take(np.arange(few))
    alone = gekko.solve(some, Solution.failed(some), np.inf)
    close = alone.is_feasible & (ours[:few] - some.loading(alone.x) < CLOSE)
    report_share("Gekko alone from three fixed starts, within 0.05 wt%", close, 0.9)


if __name__ == "__main__":
    asked, starter = arguments(__doc__), starter_site()
    fresh = benchmark_feeds(100 if asked.quick else 5000, asked.seed)
    begin_table("solving")
    speed(starter, fresh[: 20 if asked.quick else 200], fresh)
    quality(starter, fresh[:1000], 5 if asked.quick else 100, asked.seed)
    other_plants(starter, fresh[:300], asked.seed)
