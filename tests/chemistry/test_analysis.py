import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from vitrify.chemistry.analysis import FeedReader, FeedRules
from vitrify.chemistry.chemical import Chemical
from vitrify.chemistry.components import component_name, glass_fractions
from vitrify.chemistry.feed import Feed
from vitrify.chemistry.species import ANALYTE_NAMES, find_analyte
from vitrify.errors import InvalidInputError

SOURCES = Path(__file__).parents[2] / "models/demo-law/sources"
COMPONENTS = tuple((SOURCES / "law_glasses.csv").read_text().splitlines()[0].split(",")[1:])
RULES = FeedRules(required_analytes=("Na", "S"), plausible_mol_per_l={"Na": (1, 15)}, rsd=0.03)
READER = FeedReader(COMPONENTS, RULES)
BASE = {"Na": 5.0, "SO4": 0.1}


def read(composition, unit="mol/L", reader=READER, **more):
    return reader.read(Feed(unit=unit, composition=composition, glass_mass_kg=1, **more))


def test_the_published_an102_batch_is_reproduced():
    batch = json.loads((SOURCES / "an102_batch.json").read_text())
    formulas = {
        "kyanite": "Al2SiO5", "boric_acid": "H3BO3", "wollastonite": "CaSiO3",
        "hematite": "Fe2O3", "lithium_carbonate": "Li2CO3", "olivine": "Mg2SiO4",
        "silica": "SiO2", "rutile": "TiO2", "zincite": "ZnO", "zircon": "ZrSiO4",
    }  # fmt: skip
    analysis = READER.read(Feed(**batch["feed"]))
    waste = analysis.oxides * analysis.oxide_kg_per_l * 1000
    glass = waste + sum(
        Chemical(formula=formulas[name]).oxides(COMPONENTS) * kg
        for name, kg in batch["additions_kg"].items()
    )
    assert waste.sum() / glass.sum() == pytest.approx(batch["published_loading"], abs=0.001)
    for oxide, percent in batch["published_glass_wt_percent"].items():
        assert 100 * glass[COMPONENTS.index(oxide)] / glass.sum() == pytest.approx(percent, abs=0.6)
    assert analysis.counted_as_others == ("Ni", "Pb")
    assert "Li2O" in analysis.taken_as_zero and "Na2O" not in analysis.taken_as_zero
    assert analysis.nitrogen_mol_per_l == pytest.approx(1.829 + 0.9392)


def test_oxides_and_errors_match_figures_computed_by_hand():
    analysis = read(BASE | {"Ni": 0.01, "Pb": 0.01}, rsd={"ni": 0.1, "S": 0})
    grams = 154.947 + 8.006 + 0.7469 + 2.232
    assert analysis.oxide_kg_per_l == pytest.approx(grams / 1000, rel=1e-4)
    sd = dict(zip(COMPONENTS, analysis.oxide_sd * grams, strict=True))
    assert sd["Na2O"] == pytest.approx(0.03 * 154.947, rel=1e-4)
    assert sd["Others"] == pytest.approx(np.hypot(0.07469, 0.03 * 2.232), rel=1e-4)
    assert sd["SO3"] == 0


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.floats(1.1, 14), st.floats(0, 1), st.floats(0, 1), st.floats(0, 1))
def test_every_unit_gives_the_same_oxides(sodium, sulfate, aluminium, chloride):
    moles = {"Na": sodium, "SO4": sulfate, "Al": aluminium, "Cl": chloride}
    weights = {"Na": 22.98977, "SO4": 96.063, "Al": 26.98154, "Cl": 35.453}
    oxides = {"Na2O": sodium * 30.98947, "SO3": sulfate * 80.063}
    oxides |= {"Al2O3": aluminium * 50.98064, "Cl": chloride * 35.453}
    total = sum(oxides.values())
    expected = [oxides.get(name, 0) / total for name in COMPONENTS]
    for unit, composition in [
        ("mol/L", moles),
        ("G/L", {name: moles[name] * weights[name] for name in moles}),
        ("mg/l", {name: 1000 * moles[name] * weights[name] for name in moles}),
        ("g/L", oxides),
        ("wt%", {name: 101 * grams / total for name, grams in oxides.items()}),
        ("mass_fraction", {name: grams / total for name, grams in oxides.items()}),
    ]:
        np.testing.assert_allclose(read(composition, unit).oxides, expected, rtol=2e-4, atol=1e-12)


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("SO4", ["so4", "SO42-", "SO4-2", "SO4 2-", "SO4^2-", "SO₄²⁻", "SO4--", "SO4(2-)"]),
        ("NO2", ["no2", "NO2-", "Nitrite"]),
        ("Co", ["Co", "Co3+", "cobalt"]),
        ("CO3", ["co3", "CO32-", "CO3="]),
        ("NH4", ["NH4+"]),
        ("Al(OH)4", ["al(oh)4-"]),
        ("Si", ["SI"]),
        ("Ni", ["NI", "Ni+2"]),
        (None, ["CO", "TC", "NO", "Na20", "Cs-137", ""]),
    ],
)
def test_spellings(name, spellings):
    assert [find_analyte(text) for text in spellings] == [name] * len(spellings)


def test_every_known_analyte_can_be_read():
    reader = FeedReader(COMPONENTS, FeedRules())
    for name in set(ANALYTE_NAMES.values()) - {"Others", "Ln2O3"}:
        filler = "K" if name.startswith("Na") else "Na"
        assert read({name: 0.1, filler: 1}, reader=reader).oxides.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("composition", "unit", "field", "words"),
    [
        ({"Na20": 99, "SO3": 1}, "wt%", ".Na20", "did you mean Na2O"),
        (BASE | {"S": 0.1}, "mol/L", ".S", "twice"),
        (BASE | {"NO3": 1, "no3": 1}, "mol/L", ".no3", "twice"),
        (BASE | {"CO": 0.1}, "mol/L", ".CO", "ambiguous"),
        ({"Na": 5}, "mol/L", ".S", "requires S"),
        ({"Na": 0, "S": 0, "NO3": 1}, "mol/L", "", "zero"),
        ({"Na": 124, "S": 2}, "mol/L", ".Na", "look like g/L"),
        ({"Na": 124000, "S": 2000}, "g/L", ".Na", "look like mg/L"),
        ({"Na": 5400, "S": 50}, "mol/L", ".Na", "mmol/L"),
        (BASE, "mg/L", ".Na", "look like mol/L"),
        (BASE | {"Al": 9000}, "mol/L", "", "implausibly high"),
        ({"Na2O": 0.9, "SO3": 0.1}, "wt%", "", "look like mass_fraction"),
        ({"Na2O": 90, "SO3": 10}, "mass_fraction", "", "look like wt%"),
        ({"Na2O": 90, "SO3": 7}, "wt%", "", "sum to 97"),
        ({"Na": 90, "SO3": 10}, "wt%", ".Na", "give it as Na2O"),
    ],
)
def test_a_bad_feed_is_refused_with_field_and_cause(composition, unit, field, words):
    with pytest.raises(InvalidInputError, match=words) as caught:
        read(composition, unit)
    assert caught.value.field == f"feed.composition{field}"


@pytest.mark.parametrize(
    "change",
    [
        {"composition": {"Na": float("nan")}},
        {"composition": {"Na": -1}},
        {"composition": {"Na": True}},
        {"volume_l": None},
        {"glass_mass_kg": 1},
        {"volume_l": 1e300},
        {"unit": "wt%"},
        {"rsd": 3},
        {"id": "a\0"},
        {"id": "\ud800"},
        {"below_detection": ["K"]},
    ],
)
def test_a_malformed_feed_is_refused(change):
    with pytest.raises(ValidationError):
        Feed(**{"unit": "mol/L", "composition": BASE, "volume_l": 1} | change)


@pytest.mark.parametrize(
    ("carbon", "expected"),
    [
        ({"TOC": 1.0, "C2O4": 0.2, "CO3": 0.5}, 1.0),
        ({"oxalate": 0.2, "formate": 0.1, "acetate": 0.1, "TIC": 0.5}, 0.7),
        ({"C": 1.0, "TIC": 0.4, "CO3": 0.4}, 0.6),
    ],
)
def test_organic_carbon_counts_once(carbon, expected):
    assert read(BASE | carbon).organic_carbon_mol_per_l == pytest.approx(expected)


def test_a_plants_own_oxide_is_the_one_used():
    reader = pickle.loads(pickle.dumps(FeedReader(("FeO", "UO3", "Others"), FeedRules())))
    analysis = read({"Fe": 1, "U": 1}, reader=reader)
    masses = analysis.oxides * analysis.oxide_kg_per_l
    np.testing.assert_allclose(masses, [0.071844, 0.28603, 0], rtol=1e-4)


def test_typed_glasses():
    components = ("Na2O", "SiO2", "Others")
    glass = glass_fractions({"na₂o": 0.2, "SIO2": 0.7, "NiO": 0.11}, components, "glass")
    np.testing.assert_allclose(glass, np.array([0.2, 0.7, 0.11]) / 1.01)
    with pytest.raises(InvalidInputError, match="wt%"):
        glass_fractions({"Na2O": 30, "SiO2": 70}, components, "glass")
    with pytest.raises(InvalidInputError, match="did you mean Al2O3"):
        component_name("A1203", "glass")
