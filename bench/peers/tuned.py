"""The quickest of several set-ups of SLSQP and IPOPT that matches our quality.

Whatever can be built once is built outside the timing.
"""

import time
from functools import partial
from itertools import product

import numpy as np

from bench.peers.ipopt import Ipopt
from bench.peers.slsqp import checked_loading, slsqp
from bench.sites import posed
from vitrify.engines.formulate import formulate
from vitrify.engines.sqp.starts import atlas_of
from vitrify.formulation.margins import property_margins
from vitrify.formulation.request import Options

CLOSE = 5e-4  # 0.05 wt%
QUALITY = 0.99


def _starts(source, count):
    """`fixed` starts are anyone's. `learnt` ones are our own engine's, the most promising first."""

    def starts_of(problem):
        if source == "fixed":
            return problem.scattered_starts(count)[0]
        starts = atlas_of(problem.site).starts(problem)[0][0]
        starts = starts[~np.isnan(starts[:, 0])]
        if count >= len(starts):
            return starts
        margins = property_margins(problem.take(np.zeros(len(starts), int)), starts).value
        return starts[np.argsort(-(margins / problem.give[: margins.shape[1]]).min(axis=1))[:count]]

    return starts_of


def quickest_peer(site, feeds, sources=("fixed", "learnt")):
    """The quickest set-up of either peer that is within 0.05 wt% of us on 99% of `feeds`.

    It is returned as a function that solves them all, for the caller to time.
    """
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
    best, winner = np.inf, None
    for source, (name, solver) in product(sources, solvers.items()):
        for count in (1, 2, 3) if source == "learnt" else (1, 2, 3, 4, 6, 8, 12):
            starts_of, misses, began = _starts(source, count), 0, time.perf_counter()
            for feed, own in zip(feeds, ours, strict=True):
                misses += own - checked_loading(site, feed, solver, starts_of) >= CLOSE
                seconds = (time.perf_counter() - began) / len(feeds)
                if misses > (1 - QUALITY) * len(feeds) or seconds > best:
                    break
            else:
                best, winner = seconds, (f"{name}, {count} {source} start(s)", solver, starts_of)
            if seconds >= best:
                break
    name, solver, starts_of = winner
    print(f"  the quickest peer: {name}", flush=True)
    return lambda: [checked_loading(site, feed, solver, starts_of) for feed in feeds]
