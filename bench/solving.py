"""The quality and speed of one feed's solve, in process."""

import numpy as np

from bench.common import arguments, benchmark_feeds, posed, report, starter_site, timed
from bench.peers import CLOSE, checked_loading, peer_seconds_per_feed, slsqp
from vitrify.engines.formulate import formulate
from vitrify.engines.gekko import engine as gekko
from vitrify.engines.solution import Solution
from vitrify.engines.sqp.descent import descend
from vitrify.formulation.request import Options

SQP = Options(engine="sqp")
RANDOM_STARTS = 20


def loadings(outcomes):
    return np.array([outcome.batch.waste_loading if outcome.batch else 0 for outcome in outcomes])


def one_by_one(site, feeds, options):
    return [formulate(site, [feed], options, 30)[0] for feed in feeds]


def speed(site, feeds, many):
    one_by_one(site, feeds[:5], SQP)
    single = timed(one_by_one, site, feeds, SQP)[1] / len(feeds)
    together = timed(formulate, site, many, SQP, 1e6)[1] / len(many)
    for source in ("fixed", "learnt"):
        peer = peer_seconds_per_feed(site, feeds, source)
        against = f"against the peer with {source} starts"
        report(f"sqp, one feed, {against}", f"{single * 1e3:.2f} ms, {peer / single:.1f}x", "2x")
        report(
            f"sqp, in lock step, {against}",
            f"{together * 1e3:.3f} ms, {peer / together:.0f}x",
            "10x",
        )
    exact = [feed.model_copy(update={"rsd": 0.0}) for feed in feeds]
    for options in (SQP, Options()):
        with_error, without = (
            timed(one_by_one, site, own[:100], options)[1] for own in (feeds, exact)
        )
        report(
            f"{options.engine or 'gekko'}, with process uncertainty",
            f"{with_error / without:.2f}x the time without",
            "1.5x at most",
        )


def quality(site, feeds, few, seed):
    ours, problem = loadings(formulate(site, feeds, SQP, 1e6)), posed(site, feeds)[0]
    best = np.zeros(len(feeds))
    for start in range(1, RANDOM_STARTS + 1):  # one at a time, so that none is dropped early
        found = descend(problem, problem.scattered_starts(2, seed + start)[:, 1:])
        best = np.maximum(best, np.where(found.is_feasible, problem.loading(found.x), 0))
    wrongly = np.sum((ours == 0) & (best >= site.plant.min_waste_loading))
    figure = f"{np.mean(best - ours < CLOSE):.1%} of {len(feeds)} within 0.05 wt%, "
    figure += f"worst {100 * np.max(best - ours):.3f}; {wrongly} wrongly infeasible"
    report("loading against the best of 20 random starts", figure, "99%; none")

    rng = np.random.default_rng(seed)

    def random_starts(own):
        return own.scattered_starts(RANDOM_STARTS + 1, rng.integers(1 << 30))[0, 1:]

    theirs = [checked_loading(site, feed, slsqp, random_starts) for feed in feeds[:few]]
    report(
        "the same, with SLSQP from those starts",
        f"{np.mean(theirs - ours[:few] < CLOSE):.1%} of {few}",
        "99%",
    )

    answers = one_by_one(site, feeds, Options())
    agreed = [o.engine == "gekko" and abs(o.engine_gap) < 1e-4 for o in answers]
    report(
        "answered by Gekko, within 0.01 wt% of sqp", f"{np.mean(agreed):.1%} of {len(feeds)}", "99%"
    )
    some = problem.take(np.arange(few))
    alone = gekko.solve(some, Solution.failed(some), np.inf)
    close = alone.is_feasible & (ours[:few] - some.loading(alone.x) < CLOSE)
    report("Gekko alone, within 0.05 wt%", f"{close.mean():.1%} of {few}", "90%")


if __name__ == "__main__":
    asked, starter = arguments(__doc__), starter_site()
    fresh = benchmark_feeds(100 if asked.quick else 5000, asked.seed)
    speed(starter, fresh[: 20 if asked.quick else 200], fresh)
    quality(starter, fresh[:1000], 5 if asked.quick else 100, asked.seed)
