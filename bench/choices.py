"""A limit on the chemicals against trying every subset, and `evolutionary` against `sqp`."""

from dataclasses import replace
from itertools import combinations
from typing import get_args

import numpy as np

from bench.common import arguments, begin_table, benchmark_feeds, report, starter_site, timed
from bench.sites import posed
from vitrify.engines.formulate import formulate
from vitrify.engines.sqp.descent import descend
from vitrify.engines.sqp.starts import atlas_of
from vitrify.formulation.request import Algorithm, Options

HOPPERS = 7
CLOSE = 5e-4  # 0.05 wt%
SUBSETS_AT_ONCE = 128


def best_of_every_subset(site, feed, count, *, thorough):
    """By the lock-step solver: from one known optimum a subset or, if `thorough`, from six."""
    problem, size = posed(site, [feed])[0], len(site.plant.chemicals)
    allowed = np.eye(size)[list(combinations(range(size), count))].sum(axis=1)
    starts = atlas_of(site).starts(problem)[0]
    starts = np.hstack([starts, problem.scattered_starts(3)]) if thorough else starts[:, :1]
    best = 0.0
    for some in np.split(allowed, range(SUBSETS_AT_ONCE, len(allowed), SUBSETS_AT_ONCE)):
        each = replace(problem.take(np.zeros(len(some), np.intp)), most=some, is_plain=False)
        found = descend(each, starts.repeat(len(some), axis=0))
        best = each.loading(found.x)[found.is_feasible].max(initial=best)
    return best


def loading_and_time(site, feed, options):
    (outcome,), seconds = timed(formulate, site, [feed], options, 600)
    return outcome.batch.waste_loading if outcome.batch else 0.0, seconds


def hoppers(site, feeds):
    options = Options(engine="sqp", max_chemicals=HOPPERS)
    ours, ours_s = np.transpose([loading_and_time(site, feed, options) for feed in feeds])
    best = [best_of_every_subset(site, feed, HOPPERS, thorough=True) for feed in feeds]
    # The peer is timed at its fastest, and judged at its most thorough.
    every_s = sum(
        timed(lambda own: best_of_every_subset(site, own, HOPPERS, thorough=False), feed)[1]
        for feed in feeds
    )
    what = f"`max_chemicals` of {HOPPERS} against every subset, {len(feeds)} feeds"
    loss, ratio = (best - ours).max(), every_s / ours_s.sum()
    figure = f"{100 * max(loss, 0):.3f} wt% lost at most, {ratio:.0f}x"
    report(what, figure, "0.05 wt%, 20x", loss <= CLOSE and ratio >= 20)


def evolution(site, feeds):
    direct = np.array([loading_and_time(site, feed, Options(engine="sqp"))[0] for feed in feeds])
    for algorithm in get_args(Algorithm):
        options = Options(algorithm=algorithm)
        found, seconds = np.transpose([loading_and_time(site, feed, options) for feed in feeds])
        close = np.mean(found > direct - CLOSE)
        what = f"`evolutionary` (`{algorithm}`) within 0.05 wt% of `sqp`, {len(feeds)} feeds"
        figure = f"{close:.0%}, the slowest in {seconds.max():.1f} s"
        report(what, figure, "95%, 5 s", close >= 0.95 and seconds.max() < 5)


def main():
    given, site = arguments(__doc__), starter_site()
    formulate(site, site.plant.reference_feeds[:1], Options(engine="sqp"), 600)  # fills the caches
    begin_table("choices")
    hoppers(site, benchmark_feeds(2 if given.quick else 20, given.seed))
    evolution(site, benchmark_feeds(3 if given.quick else 100, given.seed))


if __name__ == "__main__":
    main()
