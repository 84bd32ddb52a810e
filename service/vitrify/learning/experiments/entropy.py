"""Method `entropy`: the glass of which it is least sure whether it passes every test."""

import numpy as np

from vitrify.arrays import Floats
from vitrify.learning.experiments.candidates import Candidates, chance_of_passing
from vitrify.learning.experiments.frontier import Frontier


class Entropy:
    """A pass/fail property's classifier gives its chance, and any other property's interval."""

    def __init__(self, frontier: Frontier, pool: Candidates, rng: np.random.Generator) -> None:
        self._site = frontier.problem.site

    def score(self, candidates: Candidates) -> Floats:
        from scipy.special import entr

        chance = chance_of_passing(self._site, candidates)
        entropy: Floats = entr(chance) + entr(1 - chance)
        return entropy

    def note(self, pick: Candidates) -> None:
        """Nothing changes until the result is known. Picks are kept apart by distance alone."""
