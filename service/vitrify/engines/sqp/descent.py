"""Local searches from several starts a feed, all in lock step. Each feed keeps its best."""

import numpy as np

from vitrify.arrays import Flags, Floats, Integers
from vitrify.engines.solution import Solution
from vitrify.engines.sqp.care import THOROUGH, Care
from vitrify.engines.sqp.step import Stepper
from vitrify.engines.trust import next_radius
from vitrify.formulation.problem import PENALTY, Problem

MOST_STEPS = 80
SETTLED = 1e-4  # a step this short leaves an error inside the limits' cushions
CLOSING = 1.5e-3  # so does one this short, if it is under a tenth of the step before
AT_A_SADDLE = 1e-5  # steps away from a saddle start short, and grow
NOT_WORTH_IT = 1e-4  # a search that can hope for no greater lead is given up


def descend(
    problem: Problem, starts: Floats, guessed_prices: Floats | None = None, care: Care = THOROUGH
) -> Solution:
    """Search from `starts` (feeds, starts, chemicals). A feed's answer depends on no other feed.

    After a feed's first, a start of NaN is left out. `guessed_prices` (feeds, starts, first limits)
    says which limits will bind, and saves steps.
    """
    feeds, width, size = starts.shape
    found, place = Solution.failed(problem), np.flatnonzero(~np.isnan(starts[:, :, 0]))
    race = Race(feeds, width, size, care, is_open=len(place) > feeds)
    stepper = Stepper.at(problem, np.minimum(starts[:, 0], problem.most))
    if race.is_open:
        problem, stepper = problem.take(place // width), stepper.take(place // width)
    x = np.minimum(starts.reshape(-1, size)[place], problem.most)
    if race.is_open and problem.has_curved_limits:
        stepper.renew_linear(problem, x)
    if guessed_prices is not None:
        stepper.expect(problem, x, guessed_prices.reshape(feeds * width, -1)[place])
    radius, last_step, last_length = np.ones(len(x)), np.zeros_like(x), np.zeros(len(x))
    for count in range(1, MOST_STEPS + 1):
        held = stepper.prices > 0
        steps, concave = stepper.step(problem, x, radius[:, None])
        step, shortfall = steps[:, :size], steps[:, size]
        x, length = x + step, np.abs(step).max(axis=1)
        short = np.minimum(np.maximum(last_length / 10, SETTLED), CLOSING)
        short[concave] = AT_A_SADDLE
        ended = done = length < short
        if count == MOST_STEPS:
            done[:] = True
        elif count < MOST_STEPS / 2 and done.any():
            # A step off a constraint is short only because of the spring that held it there.
            done &= ~(held & (stepper.prices == 0)).any(axis=1) | np.isinf(shortfall)
        best = done
        if race.is_open:
            best, out = race.report(place, x, problem.worth(x), shortfall, length, done)
            ended = done | out
        if best.any():
            feed, prices = place[best] // width, stepper.prices[best, size + 1 :]
            found.x[feed], found.shortfall[feed], found.prices[feed] = (
                x[best],
                shortfall[best],
                prices,
            )
        if ended.all():
            break
        if count > 1:
            radius = next_radius(radius, step, last_step)
        last_step, last_length = step, length
        if ended.any():
            rows = np.flatnonzero(~ended)
            problem, stepper = problem.take(rows), stepper.take(rows)
            place, x, radius = place[rows], x.take(rows, axis=0), radius[rows]
            last_step, last_length = step.take(rows, axis=0), length[rows]
        if problem.has_curved_limits:
            stepper.renew_linear(problem, x)
    found.x[found.x < 1e-10] = 0
    return found


class Race:
    """Ends the searches that trail another of the same feed for good, or have joined it."""

    def __init__(self, feeds: int, width: int, size: int, care: Care, *, is_open: bool) -> None:
        self._care = care
        self.is_open = is_open
        """False once no search that is still running has a rival."""
        self._assured, self._finished = np.full((2, feeds, width), -np.inf)
        self._x = np.zeros((feeds, width, size))

    def report(
        self,
        place: Integers,
        x: Floats,
        worth: Floats,
        shortfall: Floats,
        length: Floats,
        done: Flags,
    ) -> tuple[Flags, Flags]:
        """Note where they stand. Which have finished as their feed's best, and which are out?"""
        feed, start = np.divmod(place, self._assured.shape[1])
        score, doubt = worth - PENALTY * shortfall, self._care.promise * length
        self._assured[feed, start], self._x[feed, start] = score - doubt, x
        leader = self._assured[feed].argmax(axis=1)
        # A shortfall on a tangent far from the goal may well vanish, so it is not held against it.
        hope = score + doubt + PENALTY * np.minimum(shortfall, 100 * length)
        out = hope < self._assured[feed, leader] + NOT_WORTH_IT
        out |= np.abs(x - self._x[feed, leader]).max(axis=1) < self._care.same_basin
        out &= (leader != start) & ~done
        self._assured.ravel()[place[out]] = -np.inf
        running = feed[~(out | done)]
        self.is_open = int(np.count_nonzero(self._assured[running] > -np.inf)) > len(running)
        if not done.any():
            return done, out
        self._finished.ravel()[place[done]] = score[done]
        return done & (self._finished[feed].argmax(axis=1) == start), out
