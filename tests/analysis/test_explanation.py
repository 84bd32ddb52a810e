"""Prices, sensitivities and conflicts, against solving again."""

from dataclasses import replace

import numpy as np
import pytest

from models import simulation
from tests import plants
from tests.plants import AP107, changed, solve
from vitrify.analysis.case import Case
from vitrify.analysis.conflict import smallest_conflict
from vitrify.analysis.explanation import explain
from vitrify.formulation.request import OptimizeRequest

FINE = {"resolution_kg": 0}
PROPERTIES = plants.starter().plant.model_dump()["properties"]


def _explained(site, feed=AP107, **options):
    return explain(Case.of(site, OptimizeRequest(feed=feed, **options)))


def _price(explanation, limit):
    return next(price for price in explanation.prices if price.limit == limit)


def _gain(explanation, site, feed=AP107, **options):
    return solve(site, feed, **options).batch.waste_loading - explanation.waste_loading


@pytest.mark.parametrize("name", ["conductivity", "viscosity", "k3_corrosion"])
def test_the_price_of_a_property_limit(name):
    explanation, limits = _explained(plants.site_with(chemical=FINE)), PROPERTIES[name]
    price, step = _price(explanation, f"{name}.maximum"), 0.003 * limits["maximum"]
    eased, removed = (
        plants.site_with(
            chemical=FINE, properties=PROPERTIES | {name: limits | {"maximum": maximum}}
        )
        for maximum in (limits["maximum"] + step, None)
    )
    assert (price.unit, price.loading_per_unit) == (
        limits["unit"],
        pytest.approx(_gain(explanation, eased) / step, rel=0.05),
    )
    assert price.gain_if_removed == pytest.approx(_gain(explanation, removed), abs=1e-4)


def test_the_prices_of_a_range_a_rule_and_a_stock():
    def site(most=0.22, models=None):
        return plants.site_with(
            models, FINE, rules={"alkali": {"weights": {"Na2O": 1, "K2O": 0.66}, "maximum": most}}
        )

    explanation = _explained(site())
    assert _price(explanation, "alkali.maximum").loading_per_unit == pytest.approx(
        _gain(explanation, site(0.221)) / 0.001, rel=0.05
    )

    explanation = _explained(site(0.5), stock_kg={"silica": 120})
    gain = _gain(explanation, site(0.5), stock_kg={"silica": 121})
    assert _price(explanation, "stock.silica").loading_per_unit == pytest.approx(gain, rel=0.05)

    more = 2e-5 * (np.array(simulation.COMPONENTS) == "Cr2O3")
    wider = {
        name: replace(m, highest=m.highest + more) for name, m in plants.starter_models().items()
    }
    explanation = _explained(site(0.5))
    assert _price(explanation, "range.Cr2O3.maximum").loading_per_unit == pytest.approx(
        _gain(explanation, site(0.5, wider)) / 2e-5, rel=0.05
    )


@pytest.mark.parametrize("analyte", ["Na", "Al", "K", "SO4"])
def test_sensitivities(analyte):
    site = plants.site_with(chemical=FINE)
    explanation = _explained(site)
    richer = changed(
        AP107, composition=AP107.composition | {analyte: 1.002 * AP107.composition[analyte]}
    )
    assert explanation.sensitivities[analyte] == pytest.approx(
        5 * _gain(explanation, site, richer), rel=0.05
    )


@pytest.mark.parametrize(
    ("changes", "options", "conflict"),
    [
        ({}, {"min_waste_loading": 0.5}, {"range.Na2O.maximum", "min_waste_loading"}),
        ({}, {"unavailable": ["zincite"]}, {"range.ZnO.minimum"}),
        (
            {"properties": PROPERTIES | {"viscosity": PROPERTIES["viscosity"] | {"minimum": 7.0}}},
            {},
            {"viscosity.minimum", "viscosity.maximum"},
        ),
        (
            {
                "rules": {
                    "much": {"weights": {"B2O3": 1}, "minimum": 0.11},
                    "little": {"weights": {"B2O3": 1, "CaO": 1}, "maximum": 0.1},
                }
            },
            {},
            {"much.minimum", "little.maximum"},
        ),
    ],
)
def test_the_smallest_conflict(changes, options, conflict):
    site = plants.site_with(**changes)
    assert solve(site, AP107, **options).status == "infeasible"
    assert set(smallest_conflict(Case.of(site, OptimizeRequest(feed=AP107, **options)))) == conflict


def test_a_conflict_among_properties_goes_when_its_limit_is_dropped():
    explanation = _explained(plants.starter(), min_waste_loading=0.3)
    assert explanation.smallest_conflict == ("range", "conductivity.maximum", "min_waste_loading")
    eased = PROPERTIES | {"conductivity": PROPERTIES["conductivity"] | {"maximum": None}}
    assert (
        solve(plants.site_with(properties=eased), AP107, min_waste_loading=0.3).status == "optimal"
    )
