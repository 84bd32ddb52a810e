"""The chance that a glass truly meets every property limit at once.

    room = (distance from the prediction to a limit) / sqrt(model error² + process error²)
    chance = Π over properties of F(room to its minimum) - F(-room to its maximum)

Measurement noise is no part of it. F is the logistic distribution with a variance of 1: it is the
normal one near 95%, and has the heavier tails of an error whose size is itself an estimate.
"""

import math
from typing import NamedTuple

import numpy as np

from vitrify.arrays import Floats, Integers

LOG_ODDS_PER_SD = math.pi / math.sqrt(3)


class Chance(NamedTuple):
    chance: Floats
    """(feeds,)"""
    log_odds: Floats
    """Of that chance. It is close to linear in the least room, however large or small that is."""
    weights: Floats
    """(feeds, limits): the change in `log_odds` with each limit's own."""


def chance_of_all(log_odds: Floats, both_sides: Integers) -> Chance:
    """From the `log_odds` (feeds, limits) that each limit holds.

    `both_sides` are the minima whose property's maximum comes next.
    """
    log_chance = -np.logaddexp(0, -log_odds).sum(axis=1)
    if both_sides.size:
        # F(a) - F(-b) = F(a) F(b) (1 - exp(-a - b)). The last factor hardly moves with the glass.
        between = np.maximum(log_odds[:, both_sides] + log_odds[:, both_sides + 1], 1e-9)
        log_chance += np.log1p(-np.exp(-between)).sum(axis=1)
    risk = np.maximum(-np.expm1(log_chance), 1e-100)
    weights = np.exp(-np.logaddexp(0, log_odds)) / risk[:, None]
    return Chance(np.exp(log_chance), log_chance - np.log(risk), weights)


def log_odds_of(chance: float) -> float:
    return math.log(chance / (1 - chance)) if chance else -math.inf
