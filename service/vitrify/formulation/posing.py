"""From what goes into the vessel, and what is asked of it, to the problem's arrays."""

from dataclasses import replace

import numpy as np

from vitrify.formulation.charge import CHEMICALS, HEEL, WASTE, WASTE_AND_HEEL, Charge, HeelErrors
from vitrify.formulation.demands import Demands
from vitrify.formulation.limits import CAPACITY, LEAST_LOADING, STOCK
from vitrify.formulation.problem import TIE_BREAK_WEIGHT, Problem
from vitrify.formulation.site import LINEAR_CUSHION, LINEAR_GIVE, Site

LOADING_CUSHION = 1e-6


def pose(site: Site, charge: Charge, demands: Demands) -> Problem:
    """The problem of the highest waste loading, or of the least cost."""
    problem = _highest_loading(site, charge, demands)
    return _least_cost(problem, demands) if demands.least_cost else problem


def _least_cost(problem: Problem, demands: Demands) -> Problem:
    # The last limit now holds the loading itself, however the doses are rounded.
    rounding_kg = problem.rounding_kg.sum(axis=1)
    spare = problem.loading(np.zeros_like(problem.most)) - demands.min_waste_loading
    problem.amount_origin[:, -1] = spare - rounding_kg * problem.per_kg_origin - LOADING_CUSHION
    problem.amount_slope[:, -1] = problem.objective - rounding_kg[:, None] * problem.per_kg_slope
    # Relative to the mean price, costs are of the size of loadings, which the solvers expect.
    prices = np.nan_to_num(demands.price_per_kg) * problem.most
    unit_cost = prices / np.maximum(prices.mean(axis=1), 1e-300)[:, None] / problem.glass_per_kg
    return replace(problem, objective=-unit_cost, unit_cost=unit_cost, is_plain=False)


def _highest_loading(site: Site, charge: Charge, demands: Demands) -> Problem:
    count, chemicals = len(charge.size), len(demands.stock_kg)
    glass_per_kg = charge.sources @ site.columns.mass
    divisor = np.where(glass_per_kg > 0, glass_per_kg, 1)  # there may be no heel
    oxides = charge.sources / divisor[:, :, None]

    # The size makes 1 / (glass mass) linear in the shares, and the shares sum to 1.
    room = charge.size - np.vecdot(charge.size_per_kg, charge.inventory_kg)
    per_kg = charge.size_per_kg / divisor / room[:, None]
    inventory_glass_kg = charge.inventory_kg * glass_per_kg
    weight = 1 + per_kg * inventory_glass_kg.sum(axis=1, keepdims=True)
    waste_origin = 1 / weight[:, WASTE]
    waste_slope = -weight[:, CHEMICALS] * waste_origin[:, None]
    per_kg_origin = per_kg[:, WASTE] * waste_origin
    per_kg_slope = per_kg[:, CHEMICALS] + per_kg[:, :1] * waste_slope
    shares_origin = inventory_glass_kg * per_kg_origin[:, None]
    shares_origin[:, WASTE] = waste_origin
    shares_slope = per_kg_slope[:, :, None] * inventory_glass_kg[:, None]
    shares_slope[:, :, WASTE] = waste_slope
    shares_slope[:, :, CHEMICALS] += np.eye(chemicals)
    glass_origin, glass_slope = np.vecmat(shares_origin, oxides), shares_slope @ oxides

    usable = (demands.stock_kg > 0) & site.usable_chemicals
    stocked = np.flatnonzero(usable & np.isfinite(demands.stock_kg))
    capacity = (CAPACITY,) if charge.room else ()
    amount_origin = np.empty((count, len(stocked) + len(capacity) + 1))
    amount_slope = np.empty((*amount_origin.shape, chemicals))
    for row, chemical in enumerate(stocked):
        # Even the top of the dosing interval, rounded up, must be in stock.
        most_kg = demands.stock_kg[chemical] / (1 + site.dosing_tolerance[chemical])
        most_kg = max(most_kg - site.resolution_kg[chemical] / 2, 0)
        most_glass_kg = most_kg * glass_per_kg[:, CHEMICALS][:, chemical]
        amount_origin[:, row] = most_glass_kg * per_kg_origin
        amount_slope[:, row] = most_glass_kg[:, None] * per_kg_slope
        amount_slope[:, row, chemical] -= 1
    if charge.room:  # the litres left, for each kg of glass
        litres_per_kg = charge.room.litres_per_kg
        spare_l = charge.room.spare_l - np.abs(litres_per_kg) @ (usable * site.resolution_kg / 2)
        amount_origin[:, -2] = spare_l * per_kg_origin
        amount_slope[:, -2] = (
            spare_l[:, None] * per_kg_slope - litres_per_kg / divisor[:, CHEMICALS]
        )
    # Only a little waste is demanded here, so that a feed that cannot reach the least loading
    # still learns what it can reach.
    amount_origin[:, -1], amount_slope[:, -1] = waste_origin - 1e-4, waste_slope

    names = list(site.plant.chemicals)
    limit_names = (
        *site.limit_names,
        *(f"{STOCK}.{names[chemical]}" for chemical in stocked),
        *capacity,
        LEAST_LOADING,
    )
    slack = np.zeros((count, len(limit_names)))
    slack[:, : len(site.cushions)] = -site.cushions
    if demands.margin_sd:
        slack[:, : len(site.typical_sd)] -= demands.margin_sd * site.typical_sd
    if charge.room:
        slack[:, -2] = -LINEAR_CUSHION
    heel_errors, bounded_errors = charge.heel_errors, charge.bounded_errors
    if heel_errors:
        per_heel = 1 / divisor[:, HEEL, None]
        heel_errors = HeelErrors(
            heel_errors.analysis_sd * per_heel, heel_errors.shifts * per_heel[:, None]
        )
    if bounded_errors is not None:
        bounded_errors = bounded_errors / divisor[:, WASTE_AND_HEEL, None, None]
    scaled = glass_slope * site.tie_break_scale
    offset = (glass_origin - site.centre) * site.tie_break_scale
    return Problem(
        site=site,
        level=demands.level,
        limit_names=limit_names,
        give=(*site.give, *[0.0] * len(stocked), *[LINEAR_GIVE] * len(capacity), 0.0),
        is_plain=not (charge.inventory_kg.any() or demands.margin_sd)
        and demands.level.min_chance == site.plant.min_chance
        and np.array_equal(demands.stock_kg, site.stock_kg),
        slack=slack,
        easing=np.zeros((count, site.chance_row)),
        most=np.repeat(usable[None].astype(float), count, axis=0),
        objective=np.matvec(shares_slope, charge.waste_share),
        # The identity keeps it strictly convex when two chemicals make the same glass.
        tie_break_hessian=TIE_BREAK_WEIGHT * (scaled @ scaled.mT + np.eye(chemicals)),
        tie_break_slope=TIE_BREAK_WEIGHT * np.matvec(scaled, offset),
        oxides=oxides,
        shares_origin=shares_origin,
        shares_slope=shares_slope,
        glass_origin=glass_origin,
        glass_slope=glass_slope,
        waste_share=charge.waste_share,
        per_kg_origin=per_kg_origin,
        per_kg_slope=per_kg_slope,
        glass_per_kg=glass_per_kg[:, CHEMICALS],
        waste_displaced=per_kg[:, CHEMICALS] / per_kg[:, :1],
        amount_origin=amount_origin,
        amount_slope=amount_slope,
        rounding_kg=glass_per_kg[:, CHEMICALS] * (usable * site.resolution_kg / 2),
        has_process_error=bool(
            site.retention_varies
            or heel_errors
            or charge.analysis_sd.any()
            or charge.source_rsd.any()
        ),
        analysis_variance=(charge.analysis_sd / divisor[:, :1]) ** 2,
        source_variance=charge.source_rsd**2,
        heel_errors=heel_errors,
        bounded_errors=bounded_errors,
        discrete=demands.discrete,
    )
