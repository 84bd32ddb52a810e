"""Discrete choices as rows of a programme. A dose is x / (glass per kg · per_kg(x))."""

import math

import numpy as np

from vitrify.engines.mip.programme import Extent, Programme, terms
from vitrify.formulation.problem import Problem

# More bags than this are as good as a weighed dose, and are rounded afterwards.
MOST_BAG_BITS = 12


def write_choices(programme: Programme, problem: Problem, extent: Extent) -> None:
    if (discrete := problem.discrete) is None:
        return
    # Relative to its value with no doses, 1 / (glass mass) is of the size of the shares.
    scale = np.append(problem.per_kg_slope[0] / problem.per_kg_origin[0], 1)
    share_per_kg = problem.glass_per_kg[0] * problem.per_kg_origin[0]
    (least_scale, most_scale), hoppers = extent(scale), []
    for chemical, own in enumerate(np.eye(len(scale))[:-1]):
        most_share = max(extent(own)[1], 0)
        used = programme.variable(0, 1, whole=True)
        programme.require([(used, most_share), (chemical, -1)])
        if discrete.counted[chemical]:
            hoppers.append((used, 1.0))
        if least := discrete.least_dose_kg[chemical] * share_per_kg[chemical]:
            unless = least * most_scale
            programme.require([*terms(own - least * scale), (used, -unless)], -unless)
        if bag := discrete.bag_kg[chemical] * share_per_kg[chemical]:
            bits = math.floor(most_share / bag / max(least_scale, 1e-9) + 1e-6).bit_length()
            if bits <= MOST_BAG_BITS:
                digits = [programme.variable(0, 1, whole=True) for _ in range(bits)]
                bags = [
                    (programme.product([(digit, 1)], scale, extent), bag * 2**place)
                    for place, digit in enumerate(digits)
                ]
                programme.require([*bags, (chemical, -1)], 0, 0)
    if discrete.max_chemicals is not None:
        programme.require(hoppers, 0, discrete.max_chemicals)
