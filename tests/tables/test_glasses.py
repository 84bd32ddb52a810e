from pathlib import Path

import numpy as np
import pytest

from vitrify.errors import InvalidInputError
from vitrify.tables.glasses import read_glass_table
from vitrify.tables.measurements import read_measurement_table
from vitrify.tables.source import Source

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "file", ["tests/data/sciglass_conductivity.csv", "models/demo-law/sources/law_glasses.csv"]
)
def test_the_shipped_tables_agree_with_numpy(file):
    table = read_glass_table(Source(ROOT / file))
    plain = np.loadtxt(ROOT / file, delimiter=",", quotechar='"', skiprows=1, usecols=range(1, 21))
    np.testing.assert_allclose(table.glasses, plain / plain.sum(axis=1, keepdims=True))
    assert table.components[-1] == "Others"


@pytest.mark.parametrize(
    "content",
    [
        "id,SiO2,Na2O,F,viscosity (Pa.s),VHT\n007,0.7,0.3,,4.5,pass\nb,0.75,0.24,0.01,,FAIL\n",
        "Melts\n\nID;SiO₂ (wt%);NA2O (wt%);F;Viscosity [Pa.s];vht\n007;70;30;-;4,5;yes\n"
        "b;75%;24;1,0;n/a;no\nMean;72,5;27;0,5;4,5;\nMeasured in May\n",
        {"S": [["id", "SiO2", "Na2O", "F", "viscosity", "VHT"], ["", "wt%", "wt%", "wt%", "Pa.s"],
               ["007", 70, 30, "", 4.5, True], ["b", 75, 24, 1, "", False]]},
    ],
)  # fmt: skip
def test_every_way_to_save_glasses_reads_the_same(saved, content):
    table = read_glass_table(Source(saved(content)))
    assert table.components == ("SiO2", "Na2O", "F")
    np.testing.assert_allclose(table.glasses, [[0.7, 0.3, 0], [0.75, 0.24, 0.01]])
    np.testing.assert_equal(table.numbers("VISCOSITY"), [4.5, np.nan])
    assert table.numbers("vht").tolist() == [1, 0]
    assert (table.texts("id"), table.unit("viscosity")) == (["007", "b"], "Pa.s")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("SiO2,Na2O\n70,30\n70,20\n70,30\n", "line 3: the oxides sum to 90"),
        ("SiO2,Na2O\n70,30\n0.7,0.3\n70,30\n", "line 3: the oxides sum to 1"),
        ("SiO2,Na2O\n101,-1\n", "line 2: Na2O cannot be -1"),
        ("SiO2,Na2O\n70,x\n", "line 2: Na2O: 'x' is not a number"),
        ("SiO2,Na2O\n70,inf\n", "line 2"),
        ("SiO2,Na2O,Li20\n70,29,1\n", "=Li2O"),
        ("SiO2,Na2O,Al2O2\n70,29,1\n", "looks like an oxide"),
        ("SiO2 (mol%),Na2O (wt%)\n70,30\n", "one unit"),
        ("Glasses in mol%\nSiO2 (wt%),Na2O\n70,30\n", "one unit"),
        ("Batched in mol% and analysed in wt%\n\nSiO2,Na2O\n70,30\n", "title mentions"),
        ("Glasses in mol%\nSiO2,Others\n70,30\n", "line 3: Others has no molar mass"),
        ("SiO2,Na2O\n70,30\nNa2O,SiO2\n30,70\n", "line 3 gives other headings"),
        ("SiO2,Na2O\n", "no glasses"),
    ],
)
def test_a_bad_table_is_refused_with_line_and_cause(saved, content, words):
    with pytest.raises(InvalidInputError, match=words):
        read_glass_table(Source(saved(content)))


def test_measurements_that_are_not_plain_numbers(saved):
    table = read_glass_table(Source(saved("SiO2,pct,k3\n100,<0.01,1\n100,2,broke\n")))
    assert (table.numbers("pct").tolist(), list(table.bounds("pct"))) == ([0.01, 2], [-1, 0])
    with pytest.raises(InvalidInputError, match="line 3: k3"):
        table.numbers("k3")
    with pytest.raises(InvalidInputError, match="pct, k3"):
        table.numbers("viscosity")


@pytest.mark.parametrize(
    "content",
    [
        "SiO2 (mol%),Li2O (mol%)\n50,50\n",
        "SiO2 mol%,Li2O_mol%,Others (mol%)\n50,50,0\n",
        "SiO2,Li2O\nmol %,mol %\n50,50\n",
        "Composition in mol%\nSiO2,Li2O\n50,50\n",
        "Glass,Mole fraction,\n,SiO2,Li2O\nA,0.5,0.5\n",
        "Table 2. Glass compositions (mol%)\n\nSiO2 (%),Li2O (%)\n50,50\n",
        "Units:,mol%\nid,SiO2,Li2O\nA,50,50\n",
        "Oxide (mol%),A\nSiO2,50\nLi2O,50\n",
    ],
)
def test_moles_become_masses(saved, content):
    silica = 60.084 / (60.084 + 29.881)
    glass = read_glass_table(Source(saved(content))).glasses[0]
    assert glass[:2] == pytest.approx([silica, 1 - silica], abs=1e-4)


@pytest.mark.parametrize(
    "content",
    [
        "Compositions (converted from mol%)\nid,SiO2,Li2O\nA,50,50\n",
        "Series with 5 mol% steps\nid,SiO2,Li2O\nA,50,50\n",
        "Li2O varied in mol%\nid,SiO2,Li2O\nA,50,50\n",
        ",,,mol%\nid,SiO2,Li2O,alkali\nA,50,50,67\n",
        "id,SiO2,Li2O,F (mol%)\nA,50,49,1\n",
        "mol%,SiO2,Li2O\nA,50,50\n",
        "Glass (mol%),SiO2,Li2O\nA,50,50\n",
        "id,unit,SiO2,Li2O\nA,mol%,50,50\n",
        "id,unit,SiO2 (wt%),Li2O (wt%)\nA,mol%,50,50\n",
        "id,SiO2,Li2O\nA,50,50\nNote: all oxides in mol%\n",
        "id,SiO2,Li2O\nA,50,50\n# mol%\n",
        "id,SiO2 (wt%),Li2O (wt%)\nA,50,50\nIn mol%\nB,50,50\n",
        "id,SiO2 (mol%),Li2O (mol%)\nA,50,50\nIn wt%\nB,50,50\n",
        "Oxide,A (mol%),B\nSiO2,50,50\nLi2O,50,50\n",
    ],
)
def test_a_mere_mention_of_another_basis_is_refused(saved, content):
    with pytest.raises(InvalidInputError, match=r"mentions (mol|wt)%"):
        read_glass_table(Source(saved(content)))


def test_a_remark_does_not_overrule_the_headings(saved):
    table = read_glass_table(Source(saved("SiO2 (wt%),Li2O (wt%),note\n60,40,2 mol% more Li2O\n")))
    assert table.glasses.tolist() == [[0.6, 0.4]]


@pytest.mark.parametrize(
    ("last", "is_glass"),
    [
        ("SD,61,39", True),
        ("Max,62,38", True),
        ("SD,0.7,0.7", False),
        ("RSD,1.2,#DIV/0!", False),
        ("Max,61,40", False),
        ("Min,60,39", False),
        ("Mean,60.5,39.5", False),
    ],
)
def test_a_row_named_as_a_statistic_is_skipped_if_it_is_one(saved, last, is_glass):
    table = read_glass_table(Source(saved(f"id,SiO2,Li2O\nSA,60,40\nSB,61,39\n{last}\n")))
    assert table.texts("id") == ["SA", "SB", last.split(",")[0]][: 2 + is_glass]
    assert len(table.glasses) == len(table.lines) == 2 + is_glass


def test_the_table_that_trained_the_models_serves_as_measurements(saved):
    path = saved("Glass ID,Lab,SiO2,Na2O,Sum,pct\nG1,North,70,30,100,0.5\n")
    (row,) = read_measurement_table(Source(path), ["pct"], 10).rows.values()
    assert (row["sample"], row["source"], row["values"]["pct"]["value"]) == ("G1", "North", 0.5)


def test_the_example_in_the_manual(saved):
    text = (ROOT / "docs/files.md").read_text(encoding="utf-8").split("```csv\n")[-1]
    table = read_glass_table(Source(saved(text.split("```")[0])))
    np.testing.assert_allclose(table.glasses, [[0.6, 0.15, 0.25], [0.62, 0, 0.38]])
    assert table.numbers("vht").tolist() == [1, 0]
