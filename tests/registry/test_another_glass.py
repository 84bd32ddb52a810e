"""A simulated phosphate glass, whose table has no silica and no `Others`."""

import json

import numpy as np
import pytest

HEADER = "sample,P2O5,Fe2O3,Na2O,TL (°C)"
PLANT = """
name: phosphate
components: [P2O5, Fe2O3, Na2O, Others]
chemicals:
  acid: {formula: H3PO4}
  hematite: {formula: Fe2O3}
  frit: {assay: {P2O5: 0.7, Fe2O3: 0.29, SiO2: 0.01}}
properties:
  liquidus: {model: tl, unit: C, maximum: 950}
reference_feeds:
  - {unit: wt%, glass_mass_kg: 100, composition: {Na2O: 50, Fe2O3: 50}}
"""


@pytest.fixture
def run_on(vitrify, tmp_path):
    """Runs a command on a file with this text, once the model is promoted."""

    def run_on(text, *words, **options):
        (path := tmp_path / "file").write_text(text)
        return vitrify(*words, path, **options)

    rng = np.random.default_rng(0)
    rows = [
        f"IP-{row},{100 - iron - soda},{iron},{soda},{800 + 8 * iron + rng.normal(0, 5)}"
        for row, (iron, soda) in enumerate(rng.uniform((10, 5), (30, 25), (60, 2)))
    ]
    run_on("\n".join([HEADER, *rows]), "datasets", "add", "lab", "--origin", "simulated")
    vitrify("models", "train", "tl", "--dataset", "lab", "--target", "TL", "--family", "pqm")
    vitrify("models", "promote", "tl", 1)
    return run_on


def test_what_a_table_without_others_rules_out_is_explained(run_on):
    assert "frit can never be used: it brings Others" in run_on(PLANT, "plants", "create")
    with_trace = PLANT.replace("Fe2O3: 50}", "Fe2O3: 49.9, Rh2O3: 0.1}")
    assert "give the table a column Others" in run_on(with_trace, "plants", "create", exit_code=1)


def test_measurements_may_be_headed_as_the_training_table_was(run_on, vitrify):
    run_on(PLANT, "plants", "create")
    add = ("measurements", "add", "--plant", "phosphate")
    run_on(f"{HEADER}\nA,65,20,15,961", *add)
    (stored,) = json.loads(vitrify("measurements", "list", "--json"))
    assert (stored["property"], stored["value"]) == ("liquidus", 961)
    assert "two columns" in run_on(f"{HEADER},liquidus\nB,65,20,15,961,955", *add, exit_code=1)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("name: phosphate", "name: Phosphatglas für Öfen", "name: a name starts with an ASCII"),
        ("P2O5: 0.7,", "P2O5: '0,7',", "P2O5: Input should be a valid number, with no quotes"),
    ],
)
def test_a_slip_in_the_plant_file_is_named(vitrify, tmp_path, old, new, cause):
    (path := tmp_path / "plant.yaml").write_text(PLANT.replace(old, new))
    assert cause in vitrify("plants", "create", path, exit_code=1)
