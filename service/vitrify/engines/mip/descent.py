"""Recipes that pass the check, from small programmes about a point."""

from collections.abc import Iterator

import numpy as np

from vitrify.arrays import Floats
from vitrify.engines.mip.doses import write_choices
from vitrify.engines.mip.judging import Candidate, Judge
from vitrify.engines.mip.networks import ReluFormulation
from vitrify.engines.mip.programme import Programme, Terms, terms
from vitrify.engines.mip.properties import PropertyWriter, Purpose
from vitrify.formulation.margins import linear_margins
from vitrify.formulation.problem import PENALTY, TIE_BREAK_WEIGHT, Problem

SKETCH_RADII = (1.0, 1.0, 0.1, 0.05, 0.03, 0.02, 0.01)
FIRST_RADIUS, LAST_RADIUS = 4e-3, 2e-4
# A miss of this many standard deviations is a jump within reach of the process errors.
JUMP, WARY_RADIUS = 0.5, 0.05
MOST_ROUNDS = 12
GAP, MOST_NODES = 2e-4, 200
UNUSED = 1e-6


class Descent:
    def __init__(self, problem: Problem, relu: ReluFormulation, deadline: float) -> None:
        self.problem, self.relu, self.deadline = problem, relu, deadline
        self.judge = Judge(problem)

    def sketch(self, x: Floats) -> Iterator[Candidate]:
        """From anywhere to near the optimum of the trends."""
        for radius in SKETCH_RADII:
            if step := self._step(x, radius, "sketch", np.zeros_like(self.problem.site.cushions)):
                x = step[0].x
                yield step[0]

    def settle(self, x: Floats, radius: float = FIRST_RADIUS) -> Iterator[Candidate]:
        """With the models themselves. Each round aims inside a limit by the last one's miss."""
        site = self.problem.site
        missed, last = np.zeros_like(site.cushions), -np.inf
        jump = JUMP * np.array(self.problem.give[: len(missed)])
        purpose: Purpose = "recipe"
        for _ in range(MOST_ROUNDS):
            if not (step := self._step(x, radius, purpose, missed)):
                return
            found, expected = step
            yield found
            gain, last = found.score - last, found.score
            if abs(gain) < GAP and (not found.shortfall or (expected < -site.cushions).any()):
                return
            surprise = np.minimum(np.nan_to_num(found.margins - expected, posinf=0), 0)
            missed = np.where(found.margins < 0, np.minimum(1.2 * surprise, missed), surprise)
            if (expected >= 0).all():  # otherwise the radius is what holds it back
                radius = max(min(radius / 2, FIRST_RADIUS), LAST_RADIUS)
            if purpose == "recipe" and (found.margins < -jump).any() and (missed < -jump).any():
                purpose, radius, missed = "wary", WARY_RADIUS, 0 * missed
            x = found.x

    def _step(
        self, x: Floats, radius: float, purpose: Purpose, missed: Floats
    ) -> tuple[Candidate, Floats] | None:
        """The best point within `radius`, and the margins that the programme expects of it."""
        problem, site = self.problem, self.problem.site
        lower, upper = np.maximum(x - radius, 0), np.minimum(x + radius, problem.most[0])
        programme = Programme(np.minimum(lower, upper), upper, self.deadline)
        shortfall, linear = programme.variable(), linear_forms(problem, x)
        programme.require(terms(linear[-1]), -problem.slack[0, -1])
        extent = programme.relaxed_extent() if radius > 0.01 else programme.box_extent
        writer = PropertyWriter(programme, problem, x, extent, purpose, self.relu)
        margins = writer.margins(range(site.chance_row))
        margins += map(terms, linear)
        slack = problem.slack[0] + np.pad(missed, (0, len(margins) - len(missed)))
        for margin, give, own in zip(margins, problem.give, slack, strict=True):
            programme.require([*margin, (shortfall, give)], -own)
        write_choices(programme, problem, extent)
        aim = terms(problem.priced_at(x[None]).objective[0])
        objective = [*aim, (shortfall, -PENALTY), *self._tie_break(programme)]
        values = programme.maximise(objective, GAP, MOST_NODES).values
        if values is None:
            return None
        expected = [sum(values[column] * weight for column, weight in row) for row in margins]
        count = len(site.cushions)
        return self.judge(tidied(problem, values)), (
            (expected + problem.slack[0])[:count] + site.cushions
        )

    def _tie_break(self, programme: Programme) -> Terms:
        """Towards the centre of the data, by tangents to the squared distance in each column."""
        problem, site = self.problem, self.problem.site
        apart = np.vstack([problem.glass_slope[0], problem.glass_origin[0] - site.centre])
        costs = []
        for form in (apart * site.tie_break_scale).T:
            entry, square = programme.named(terms(form)), programme.variable()
            for at in (-0.6, -0.3, -0.1, 0.1, 0.3, 0.6):
                programme.require([(square, 1), (entry, -2 * at)], -(at**2))
            costs.append((square, -TIE_BREAK_WEIGHT / 2))
        return costs


def linear_forms(problem: Problem, x: Floats) -> Floats:
    """The tangent at x of every limit but those of the properties."""
    value, jacobian = (part[0] for part in linear_margins(problem, x[None]))
    return np.column_stack([jacobian, value - jacobian @ x])


def tidied(problem: Problem, values: Floats) -> Floats:
    """x, without the traces of a dose that a solver's tolerance leaves."""
    x = np.minimum(values[: problem.most.shape[1]], problem.most[0])
    return np.where(x < UNUSED, 0, x)
