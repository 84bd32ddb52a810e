"""What an engine is handed: some feeds, their problem, the request's options and a deadline."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from vitrify.arrays import Flags
from vitrify.chemistry.analysis import Analysis
from vitrify.chemistry.feed import Feed
from vitrify.engines.solution import Effort
from vitrify.formulation.charge import Charge
from vitrify.formulation.demands import Demands
from vitrify.formulation.posing import pose
from vitrify.formulation.problem import Problem
from vitrify.formulation.request import Options
from vitrify.formulation.site import Site
from vitrify.formulation.vessel import Vessel


class Brief(NamedTuple):
    """What holds for every feed of a request."""

    vessel: Vessel
    demands: Demands
    options: Options
    effort: Effort

    @classmethod
    def of(cls, site: Site, options: Options, effort: Effort = "full") -> "Brief":
        """Options that the plant cannot take raise `InvalidInputError`."""
        return cls(Vessel.of(site, options), Demands.of(site, options), options, effort)

    def task(self, feeds: Sequence[Feed], analyses: Sequence[Analysis], deadline: float) -> "Task":
        charge = self.vessel.charge(feeds, analyses)
        problem = pose(self.vessel.site, charge, self.demands)
        return Task(
            feeds, analyses, charge, problem, self.demands, self.options, deadline, self.effort
        )


@dataclass(frozen=True, eq=False)
class Task:
    feeds: Sequence[Feed]
    analyses: Sequence[Analysis]
    charge: Charge
    problem: Problem
    demands: Demands
    options: Options
    deadline: float
    """On `time.monotonic`."""
    effort: Effort
    may_bind: Flags | None = None
    """(feeds, the site's limits): set where a step of the scales is so coarse that nearly every
    limit lies within one."""
