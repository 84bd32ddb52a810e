"""Local searches from several starts a feed, all in lock step. Each feed keeps its best."""

from dataclasses import dataclass

import numpy as np

from vitrify.arrays import Flags, Floats, Integers
from vitrify.engines.solution import Solution
from vitrify.engines.sqp.step import take_steps
from vitrify.engines.trust import next_radius
from vitrify.formulation.charge import ByFeed
from vitrify.formulation.margins import Tangent, linear_margins, property_margins
from vitrify.formulation.problem import PENALTY, Problem

MOST_STEPS = 80
SETTLED = 2e-4  # a step this short leaves an error inside the limits' cushions
PROMISE = 0.05  # the objective that a search may yet gain or lose, for each unit of its last step
SAME_BASIN = 0.02


@dataclass(frozen=True, eq=False)
class Searches(ByFeed):
    """The searches still running."""

    place: Integers
    """Feed · starts + start."""
    x: Floats
    prices: Floats
    radius: Floats
    last_step: Floats
    linear_value: Floats
    linear_jacobian: Floats


def descend(problem: Problem, starts: Floats, guessed_prices: Floats | None = None) -> Solution:
    """Search from `starts` (feeds, starts, chemicals). A feed's answer depends on no other feed.

    `guessed_prices` (feeds, starts, first limits) says which limits will bind, and saves steps.
    """
    feeds, width, size = starts.shape
    if width > 1:
        problem = problem.take(np.repeat(np.arange(feeds), width))
    found, race = Solution.failed(problem), Race(feeds, width, size)
    now = _begin(problem, np.minimum(starts.reshape(-1, size), problem.most), guessed_prices)
    for remaining in reversed(range(MOST_STEPS)):
        linear = Tangent(now.linear_value, now.linear_jacobian)
        properties = property_margins(problem, now.x)
        steps, prices, solved = take_steps(
            problem, now.x, properties, linear, now.prices, now.radius
        )
        step = steps[:, :size]
        reached = Solution(
            now.x + step, np.where(solved, steps[:, size], np.inf), prices[:, size + 1 :]
        )
        length = np.abs(step).max(axis=1)
        done = (length < SETTLED) | (remaining == 0)
        if done.any():
            # A step off a constraint is short only because of the spring that held it there.
            if remaining > MOST_STEPS / 2:
                done &= ~(((now.prices > 0) & (prices == 0)).any(axis=1) & solved)
            found.put(now.place[done], reached.take(done))
        ended = done
        if width > 1:
            ended = done | race.report(now.place, reached, reached.score(problem), length, done)
        if ended.all():
            break
        if problem.site.has_curved_limits:
            linear = linear_margins(problem, reached.x)
        else:
            linear = Tangent(linear.value + np.matvec(linear.jacobian, step), linear.jacobian)
        radius = next_radius(now.radius, step, now.last_step)
        now = Searches(now.place, reached.x, prices, radius, step, *linear)
        if ended.any():
            running = np.flatnonzero(~ended)
            problem, now = problem.take(running), now.take(running)
    found.x[found.x < 1e-10] = 0
    return found.take(np.arange(feeds) * width + race.scores.argmax(axis=1))


def _begin(problem: Problem, x: Floats, guessed_prices: Floats | None) -> Searches:
    count, size = x.shape
    prices = np.zeros((count, size + 1 + problem.slack.shape[1]))
    if guessed_prices is not None:
        guessed = guessed_prices.shape[-1]
        applies = np.isfinite(problem.slack[:, :guessed])
        prices[:, size + 1 : size + 1 + guessed] = guessed_prices.reshape(count, -1) * applies
        prices[:, :size], prices[:, size] = x < 1e-9, 1
    linear = linear_margins(problem, x)
    return Searches(np.arange(count), x, prices, np.ones(count), np.zeros_like(x), *linear)


class Race:
    """Ends the searches that trail another of the same feed for good, or have joined it."""

    def __init__(self, feeds: int, width: int, size: int) -> None:
        self.scores = np.full((feeds, width), -np.inf)
        self._assured = self.scores.copy()
        self._x = np.zeros((feeds, width, size))

    def report(
        self, place: Integers, reached: Solution, score: Floats, length: Floats, done: Flags
    ) -> Flags:
        """Note where these searches stand, and say which of them are out."""
        feed, start = np.divmod(place, self.scores.shape[1])
        doubt = PROMISE * length
        self._assured[feed, start], self._x[feed, start] = score - doubt, reached.x
        leader = self._assured[feed].argmax(axis=1)
        # A shortfall on a tangent far from the goal may well vanish, so it is not held against it.
        hope = score + doubt + PENALTY * np.minimum(reached.shortfall, 100 * length)
        trails = hope < self._assured[feed, leader]
        joined = np.abs(reached.x - self._x[feed, leader]).max(axis=1) < SAME_BASIN
        out: Flags = (trails | joined) & (leader != start) & ~done
        self._assured[feed[out], start[out]] = -np.inf
        self.scores[feed[done], start[done]] = score[done]
        return out
