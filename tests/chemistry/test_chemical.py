import numpy as np
import pytest
from pydantic import ValidationError

from vitrify.chemistry.chemical import Chemical

COMPONENTS = ("Na2O", "B2O3", "SiO2", "Others")


@pytest.mark.parametrize(
    ("chemical", "expected"),
    [
        ({"formula": "H3BO3"}, [0, 0.5630, 0, 0]),
        ({"formula": "Na2CO3"}, [0.5848, 0, 0, 0]),
        ({"formula": "Na2B4O7.10H2O"}, [0.1625, 0.3651, 0, 0]),
        ({"formula": "Na₂B₄O₇ · 5H₂O"}, [0.2128, 0.4780, 0, 0]),
        ({"formula": "CaSO4.0.5H2O"}, [0, 0, 0, 0.9379]),
        ({"formula": "Al(OH)3"}, [0, 0, 0, 0.6536]),
        ({"formula": "Na3PO4"}, [0.5671, 0, 0, 0.4329]),
        ({"assay": {"sio2": 0.97, "Fe2O3": 0.01, "TiO2": 0.005}}, [0, 0, 0.97, 0.015]),
    ],
)
def test_oxides_of_a_kilogram(chemical, expected):
    np.testing.assert_allclose(Chemical(**chemical).oxides(COMPONENTS), expected, atol=1e-4)


@pytest.mark.parametrize(
    "formula",
    ["SIO2", "CaSIO3", "SNO2", "PBO", "CO3O4", "TIO2", "sio2", "Na20", "Si02", "Fe203", "NaCO3",
     "H2O", "C12H22O11", "Al(OH3", "MeOH", "Mg1.8Fe0.2SiO4", "SiO2.", "0SiO2"],
)  # fmt: skip
def test_a_slip_is_not_taken_for_a_compound(formula):
    with pytest.raises(ValidationError):
        Chemical(formula=formula)


@pytest.mark.parametrize(
    ("chemical", "words"),
    [
        ({}, "exactly one"),
        ({"formula": "SiO2", "assay": {"SiO2": 1}}, "exactly one"),
        ({"assay": {"SiO2": 99}}, "wt%"),
        ({"assay": {"SiO2": 0.9, "Na2O": 0.12}}, "above 1"),
        ({"assay": {"SiO2": 0}}, "nothing"),
        ({"assay": {"Si02": 1}}, "did you mean SiO2"),
    ],
)
def test_a_bad_chemical_is_refused(chemical, words):
    with pytest.raises(ValidationError, match=words):
        Chemical(**chemical)
