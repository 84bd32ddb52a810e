"""Where each feed's recipe stands today, and what holds it there."""

from dataclasses import dataclass

import daqp
import numpy as np

from vitrify.arrays import Flags, Floats
from vitrify.chemistry.feed import Feed
from vitrify.engines.formulate import formulate
from vitrify.errors import VitrifyError
from vitrify.formulation.demands import Demands
from vitrify.formulation.limits import RANGE
from vitrify.formulation.margins import Tangent, linear_margins
from vitrify.formulation.posing import pose
from vitrify.formulation.problem import Problem
from vitrify.formulation.request import Options
from vitrify.formulation.site import Site
from vitrify.learning.experiments.candidates import Candidates, spans
from vitrify.learning.experiments.request import charge_of

REACH = 0.15  # how far an experiment may lie outside the models' range, as a share of its width
USUAL_PRICE = 0.002  # the loading that a standard deviation of room is worth, where not known
_SECANT = 0.005  # wide enough to see the trend of a model that moves in steps
_SPRING = 0.5  # keeps a step where the tangents hold
_TIME_LIMIT_S = 600


@dataclass(frozen=True, eq=False)
class Frontier:
    problem: Problem
    recipes: Candidates
    """For a feed with no recipe, a glass aimed at the centre of the data."""
    has_recipe: Flags
    loading: Floats
    """The loading to beat: today's, or with no recipe the plant's least."""
    linear: Tangent
    """The margins of rules, range and stocks, at `recipes`."""
    reach: Floats
    """For each of those, how far an experiment may break it: zero but for the range."""
    prices: Floats
    """(feeds, property limits): the loading gained for a unit more of room."""
    range_prices: Floats
    """The same for the site's linear limits; zero but for the range."""
    range_wanted: Floats
    """How far past each of them a feed would go, before something else stopped it."""

    @classmethod
    def of(cls, site: Site, feeds: list[Feed]) -> "Frontier":
        problem = pose(site, charge_of(site, feeds), Demands.of(site, Options()))
        outcomes = formulate(site, feeds, Options(), _TIME_LIMIT_S, "local")
        x = problem.scattered_starts(1)[:, 0]
        loading = np.full(len(feeds), site.plant.min_waste_loading, float)
        for row, outcome in enumerate(outcomes):
            if outcome.status == "failed":  # which is not to say that it has no recipe
                raise VitrifyError(f"feeds.{row} could not be formulated: {outcome.message}")
            if batch := outcome.batch:
                x[row] = problem.glass_per_kg[row] * batch.additions_kg / batch.glass_mass_kg
                loading[row] = batch.waste_loading
        has_recipe = np.array([outcome.batch is not None for outcome in outcomes])
        recipes = Candidates.at(problem, np.arange(len(feeds)), x)
        linear = linear_margins(problem, x)
        reach = np.zeros(linear.value.shape[1])
        reach[: len(site.linear_limits.names)] = _reach(site)

        modelled, ranged = len(site.typical_sd), slice(len(site.linear_limits.names))
        binding = [[name in own.limits for name in site.property_limits.names] for own in outcomes]
        margins, slopes = _property_tangent(problem, recipes)
        margins = np.hstack([np.where(binding, 0, margins), linear.value]).clip(0)
        slopes = np.concatenate([slopes, linear.jacobian], axis=1)
        _, prices = _best_steps(problem, x, Tangent(margins, slopes))
        eased = Tangent(margins + np.pad(reach, (modelled, 0)), slopes)
        steps, prices_once_eased = _best_steps(problem, x, eased)
        wanted = -linear.value - np.matvec(linear.jacobian, steps)
        # A limit that binds only once the range has grown is worth learning about too.
        own_prices = np.maximum(prices, prices_once_eased)[:, :modelled]
        return cls(
            problem,
            recipes,
            has_recipe,
            loading,
            linear,
            reach,
            np.where(has_recipe[:, None], own_prices, USUAL_PRICE / site.typical_sd),
            (prices[:, modelled:] * (reach > 0) * has_recipe[:, None])[:, ranged],
            wanted.clip(0)[:, ranged],
        )


def _reach(site: Site) -> Floats:
    limits, span = site.linear_limits, np.nan_to_num(spans(site), posinf=0)
    reach = np.zeros(len(limits.names))
    for row, name in enumerate(limits.names):
        if name.startswith(f"{RANGE}."):
            members = name.removeprefix(f"{RANGE}.").rpartition(".")[0].split("+")
            width = span @ site.columns.vector(dict.fromkeys(members, 1))
            reach[row] = REACH * width * limits.easing[row].max()
    return reach


def _property_tangent(problem: Problem, recipes: Candidates) -> Tangent:
    """The room that each interval leaves, and its slopes by secants."""
    count, size = recipes.x.shape
    moved = (recipes.x[:, None] + _SECANT * np.eye(size)).reshape(-1, size)
    near = Candidates.at(problem, np.repeat(recipes.feed, size), moved)
    here, there = (own.room - problem.level.process * own.sd for own in (recipes, near))
    return Tangent(here, (there.reshape(count, size, -1) - here[:, None]).mT / _SECANT)


def _best_steps(problem: Problem, x: Floats, margins: Tangent) -> tuple[Floats, Floats]:
    """The step that gains most loading on these tangents, and the prices of the limits."""
    size = x.shape[1]
    steps, prices = np.zeros_like(x), np.zeros_like(margins.value)
    lower = np.hstack([-x, -margins.value])
    upper = np.hstack([problem.most - x, np.full(prices.shape, np.inf)])
    for row, slopes in enumerate(np.ascontiguousarray(margins.jacobian)):
        step, _, flag, info = daqp.solve(
            _SPRING * np.eye(size), -problem.objective[row], slopes, upper[row], lower[row]
        )
        if flag > 0:
            steps[row], prices[row] = step, np.maximum(-info["lam"][size:], 0)
    return steps, prices
