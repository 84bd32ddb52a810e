"""A programme that admits every recipe that the check passes, and so bounds them all."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vitrify.arrays import Floats, Integers
from vitrify.engines.mip.descent import linear_forms, tidied
from vitrify.engines.mip.doses import write_choices
from vitrify.engines.mip.networks import ReluFormulation
from vitrify.engines.mip.programme import EmptyRegionError, Programme, terms
from vitrify.engines.mip.properties import PropertyWriter
from vitrify.formulation.limits import CAPACITY, STOCK
from vitrify.formulation.problem import Problem

TIGHTENINGS = 2


class Relaxed(NamedTuple):
    bound: float
    """On objective · x, for recipes above the floor. Infinite if nothing is proven."""
    x: Floats | None


def relax(
    problem: Problem,
    near: Floats,
    rows: Integers,
    floor: float,
    gap: float,
    relu: ReluFormulation,
    deadline: float,
) -> Iterator[Relaxed]:
    """Ever tighter bounds on recipes whose objective is `floor` or more, and last the best point.

    Of the modelled limits, only `rows` are written. Each programme gives the next one the extent of
    every input, which removes most splits.
    """
    site, objective = problem.site, np.append(problem.objective[0], 0)
    count, modelled = len(site.cushions), site.first_linear
    # Cushions come off the slack, and as much again stands for second-order effects of dosing.
    slack = problem.slack[0] + np.pad(2 * site.cushions, (0, len(problem.give) - count))
    linear = linear_forms(replace(problem, rounding_kg=0 * problem.rounding_kg), near)
    per_kg = np.append(problem.per_kg_slope[0], problem.per_kg_origin[0])
    for name, rounding_kg in zip(site.plant.chemicals, problem.rounding_kg[0], strict=True):
        if (stock := f"{STOCK}.{name}") in problem.limit_names:
            linear[problem.limit_names.index(stock) - modelled] += rounding_kg * per_kg
    if CAPACITY in problem.limit_names:
        row = problem.limit_names.index(CAPACITY)
        linear[row - modelled] += (
            np.abs(problem.amount_slope[0, row - count]) @ problem.rounding_kg[0] * per_kg
        )
        slack[row] = 0

    def outline() -> Programme:
        programme = Programme(np.zeros_like(near), problem.most[0], deadline)
        programme.require(terms(objective), floor)
        for form, own in zip(linear, slack[modelled:], strict=True):
            programme.require(terms(form), -own)
        return programme

    programme, is_exact = outline(), False
    try:
        for _ in range(TIGHTENINGS + 1):
            extent, programme = programme.relaxed_extent(), outline()
            if (bound := extent(objective)[1]) and is_exact:
                yield Relaxed(bound, None)
            writer = PropertyWriter(programme, problem, near, extent, "bound", relu)
            written = [*rows.tolist(), site.chance_row]
            for margin, own in zip(writer.margins(written[:-1]), slack[written], strict=True):
                programme.require(margin, -own)
            write_choices(programme, problem, extent)
            is_exact = writer.is_exact
        values, bound = programme.maximise(terms(objective), gap)
    except EmptyRegionError:
        values, bound = None, -np.inf
    yield Relaxed(
        bound if is_exact else np.inf, None if values is None else tidied(problem, values)
    )
