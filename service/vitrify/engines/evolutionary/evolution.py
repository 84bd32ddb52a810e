"""Running pymoo's algorithms in epochs, between which a search is nothing but a few arrays.

Every epoch starts a new algorithm from the last one's population, with a seed of its own. A search
that is stored after an epoch and taken up elsewhere therefore ends just as an unbroken one does.
"""

import time
from typing import Any, NamedTuple

import numpy as np

from vitrify.arrays import Floats
from vitrify.engines.evolutionary.fitness import LOWEST_GENE, Fitness
from vitrify.engines.task import Task
from vitrify.formulation.request import Algorithm

EPOCH = 50
POPULATION = 60
GENERATIONS, GENERATIONS_BEFORE_POLISH = 400, 50
OFFSPRING_OF_A_PARENT = 5  # in an evolution strategy


class Plan(NamedTuple):
    algorithm: Algorithm
    seed: int
    population: int
    generations: int

    @classmethod
    def of(cls, task: Task) -> "Plan":
        options, problem = task.options, task.problem
        polish_does_the_rest = problem.site.smooth and problem.discrete is None
        usual = GENERATIONS_BEFORE_POLISH if polish_does_the_rest else GENERATIONS
        return cls(
            options.algorithm or "de",
            options.seed or 0,
            options.population or POPULATION,
            options.generations or usual,
        )


class State(NamedTuple):
    generation: int
    genes: Floats
    step_sizes: Floats
    """Of an evolution strategy; empty for the other algorithms."""
    champion: Floats
    """(1, chemicals): the genes of the best recipe of any generation."""


def advance(task: Task, state: State | None, until: int) -> State:
    """Go on to generation `until`, or to the deadline. With no `state`, begin."""
    plan, fitness = Plan.of(task), Fitness(task)
    if state is None:
        shape = plan.population, task.problem.most.shape[1]
        genes = np.random.default_rng(plan.seed).uniform(LOWEST_GENE, 1, shape)
        state = State(0, genes, np.empty(0), genes[fitness.judge(genes).ranking()[:1]])
    while state.generation < until and time.monotonic() < task.deadline:
        state = _epoch(plan, fitness, state, min(EPOCH, until - state.generation), task.deadline)
    return state


def _epoch(plan: Plan, fitness: Fitness, state: State, length: int, deadline: float) -> State:
    from pymoo.core.problem import Problem
    from pymoo.core.termination import NoTermination

    algorithm, champion = _algorithm(plan, state), state.champion
    seed = int(np.random.SeedSequence([plan.seed, state.generation]).generate_state(1)[0])
    space = Problem(n_var=champion.shape[1], xl=LOWEST_GENE, xu=1.0)
    algorithm.setup(space, seed=seed, termination=NoTermination())
    penalty = fitness.judge(np.vstack([champion, state.genes])).least_penalty()
    for done in range(length + 1):  # the first round only judges the population handed in
        offspring = algorithm.ask()
        genes = np.vstack([champion, offspring.get("X")])
        judged = fitness.judge(genes)
        champion = genes[judged.ranking()[:1]]
        offspring.set("F", judged.loss(penalty)[1:, None])
        algorithm.tell(infills=offspring)
        if not done and state.step_sizes.size:
            offspring.set("sigma", state.step_sizes)
        if time.monotonic() >= deadline:
            break
    step_sizes = algorithm.pop.get("sigma") if plan.algorithm == "es" else state.step_sizes
    return State(state.generation + done, algorithm.pop.get("X"), step_sizes, champion)


def _algorithm(plan: Plan, state: State) -> Any:
    from pymoo.algorithms.soo.nonconvex import de, es, ga, pso

    size, genes = plan.population, state.genes
    match plan.algorithm:
        case "de":
            # Limits tie the doses together, so that most of them must move at once.
            return de.DE(size, sampling=genes, variant="DE/best/1/bin", F=0.65, CR=0.95)
        case "ga":
            return ga.GA(size, sampling=genes, eliminate_duplicates=False)
        case "es":
            return es.ES(size, size // OFFSPRING_OF_A_PARENT, sampling=genes)
        case "pso":
            # Clerc and Kennedy's constriction. An epoch begins at rest, from each one's best place.
            return pso.PSO(size, genes, 0.73, 1.5, 1.5, adaptive=False, initial_velocity="zero")
