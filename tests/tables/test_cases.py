"""The forms that laboratories send. Each is read rightly, or refused with the way to settle it."""

import json
from pathlib import Path

import numpy as np
import pytest
from molmass import Formula
from xlsxwriter import Workbook

from tests.tables.test_feeds import opened, read
from vitrify.errors import InvalidInputError
from vitrify.tables.account import UnsettledError
from vitrify.tables.glasses import read_glass_table
from vitrify.tables.mapping import FileMapping
from vitrify.tables.measurements import read_measurement_table
from vitrify.tables.source import Source

DATA = Path(__file__).parents[1] / "data"
CASES = DATA / "cases"
MG = {"Na": 124000, "Al": 9120, "K": 3970, "SO4": 4700, "Cl": 2600}
MOL = {"Na": 5.392, "Al": 0.3381, "K": 0.1015, "SO4": 0.04893, "Cl": 0.07307}
TRACES = {"Tc-99": "Bq"}


def grams(formula):
    return Formula(formula).mass


def about(value, **leeway):
    return value if isinstance(value, str | tuple) else pytest.approx(value, **leeway)


def glasses(path, **mapping):
    return read_glass_table(Source(path, None, FileMapping(**mapping)))


@pytest.mark.parametrize(
    ("name", "unit", "mapping", "wanted"),
    [
        ("trace_bq_per_ml.csv", "mol/L", {}, {"traces": {"Tc-99": 9e6}}),
        ("rsd_percent_cells.xlsx", None, {}, {"rsd": 0.05, "volume_rsd": 0.02}),
        ("nuclide_mg.csv", None, {}, {"composition": MG | {"Cr": 4500, "U": 9000}}),
        ("isotope_headings.csv", None, {}, {"composition": MG | {"Cr": 4000, "P": 3000}}),
        ("orthophosphate.csv", "mol/L", {}, {"composition": MOL | {"PO4": 0.3}}),
        ("transfer_volume.csv", "M", {"columns": {"transfer VOLUME": "volume_l"}},
         {"volume_l": 4000}),
        ("dilution_factor.csv", None, {"columns": {"Dilution Factor": "multiplier"}},
         {"composition": MG}),
        ("dilution_factor.csv", None, {"ignore": ["Dilution Factor"]},
         {"composition": {name: x / 2 for name, x in MG.items()}}),
        ("typed_lines.txt", "mg/L", {"ignore": ["line 6", "line 7"]}, {"composition": MG}),
        ("long_form.csv", None, {}, {"id": "T1", "unit": "mg/L", "composition": MG}),
        ("lims_one.csv", None, {}, {"id": "A", "composition": MG, "below_detection": ("Cl",)}),
        ("long_form_inventory.csv", None, {}, {"id": "T1", "unit": "g/L", "volume_l": 4000,
         "composition": {"Na": 124, "Al": 9, "K": 4, "SO4": 4.75, "Cl": 2.5}}),
        ("wavelength_headings.csv", None, {},
         {"composition": {"Na": 124000, "Al": 9120, "K": 3970, "S": 1570, "Cl": 2600}}),
        ("tic_as_carbonate.csv", "mg/L", {},
         {"composition": MG | {"TIC": 31000 * grams("C") / grams("CO3")}}),
        ("nd_in_volatile.csv", "mg/L", {}, {"composition": MG | {"NH4": 0}}),
        ("windows_1252.csv", None, {"encoding": "windows-1252"}, {"composition": MG | {"Cr": 450}}),
    ],
)  # fmt: skip
def test_a_case_gives_its_feed(name, unit, mapping, wanted):
    feed = read(CASES / name, unit, traces=TRACES, **mapping)[0].feed
    for field, value in wanted.items():
        assert getattr(feed, field) == about(value)


@pytest.mark.parametrize(
    ("name", "unit", "ways_out"),
    [
        ("transfer_volume.csv", "mol/L", ["--column 'Transfer volume=NEW'", "volume (L)"]),
        ("dilution_factor.csv", None, ["multiplier", "--ignore 'Dilution Factor'"]),
        ("typed_lines.txt", "mg/L", ["'PO4 9000'", "--ignore 'line 6'", "--ignore 'line 7'"]),
        ("windows_1252.csv", None, ["--encoding windows-1252"]),
    ],
)
def test_a_case_is_refused_with_its_way_out(name, unit, ways_out):
    with pytest.raises(InvalidInputError) as refusal:
        opened(CASES / name, unit)
    assert all(words in refusal.value.cause for words in ways_out)


def test_a_row_without_the_size_that_others_have_fails(saved):
    feeds = [{"unit": "mol/L", "composition": MOL, "volume_l": own} for own in (4000, None, 4000)]
    for path in (CASES / "blank_volume.csv", saved(json.dumps(feeds))):
        first, blank, last = read(path)
        assert first.feed.volume_l == last.feed.volume_l == 4000 and "no size" in blank.error


def test_what_is_hidden_is_said(tmp_path):
    hidden, shown = read(CASES / "hidden.xlsx", None)
    assert (hidden.notes, shown.notes) == (("it is hidden in the sheet",), ())
    with Workbook(tmp_path / "book.xlsx") as book:
        book.add_worksheet("Settings").write_row(0, 0, ["volume", 4000])
        page = book.add_worksheet("Data")
        page.write_row(1, 1, ["Na2O", "SO3"])
        page.write_row(2, 1, [0.975, 0.025], book.add_format({"num_format": '0.0%;"none"'}))
        page.set_column(2, 2, None, None, {"hidden": True})
    (row,) = read(tmp_path / "book.xlsx", "wt%")
    assert row.feed.composition == {"Na2O": 97.5, "SO3": 2.5}
    assert row.notes[:2] == ("sheets not read: Settings", "hidden columns, read like the others: 3")


def test_the_published_tables_load_as_they_are():
    layers = read(DATA / "hlw_layers_wt_percent.csv", None, basis="wt%")
    assert len(layers) == 38 and all(row.feed for row in layers)
    assert (layers[0].feed.oxide_mass_kg, layers[0].feed.composition["Ln2O3"]) == (866562, 0.019)
    table = glasses(DATA / "waste_glasses.csv")
    assert len(table.lines) == 322
    assert table.glasses[0, table.components.index("Ln2O3")] == pytest.approx(0.081587, rel=1e-4)


NA2O, FE2O3 = grams("Na2O") / grams("Na2"), grams("Fe2O3") / grams("Fe2")
SLUDGE = {"Na2O": 10 * NA2O, "Fe2O3": 20 * FE2O3}
AS_OXIDES = {name: 100 * x / sum(SLUDGE.values()) for name, x in SLUDGE.items()}


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("Na (ppm),Al (mg/kg),Density (g/mL),feed_mass_kg\n1e5,8000,1.25,2500",
         {"unit": "mg/L", "composition": {"Na": 125000, "Al": 10000}, "volume_l": 2000}),
        ("Na (mol/kg),Al (M),SpG,Tc-99 (uCi/g)\n4,0.3,1.25,2",
         {"composition": {"Na": 5, "Al": 0.3}, "traces": {"Tc-99": 2 * 37e3 * 1250}}),
        ("Na (wt%),Fe (mg/kg),NO3 (wt%),Feed mass (t),Tc-99 (MBq/kg)\n10,2e5,5,2,3",
         {"composition": AS_OXIDES, "oxide_mass_kg": 20 * sum(SLUDGE.values()),
          "traces": {"Tc-99": 3e8 / sum(SLUDGE.values())}}),
        ("Na (kg),Fe (kg),Fe rsd,Tc-99 (Ci)\n10,<20,0.1,1",
         {"composition": AS_OXIDES, "oxide_mass_kg": sum(SLUDGE.values()), "rsd": {"Fe2O3": 0.1},
          "below_detection": ("Fe2O3",), "traces": {"Tc-99": 3.7e10 / sum(SLUDGE.values())}}),
        ("Na2O (wt%),RE2O3 (wt%),LOI (wt%)\n72,8,20", {"composition": {"Na2O": 90, "Ln2O3": 10}}),
        ("Na2O (mol%),SiO2 (mol%)\n50,50",
         {"composition": {"Na2O": 6197.9 / 122.063, "SiO2": 6008.4 / 122.063}}),
        ("23Na (g/L),Al-27 (g/L)\n100,9", {"composition": {"Na": 100, "Al": 9}}),
        ("Analyte,A1,Q\nNa (M),5,\nAl (M),1,U", {"below_detection": ("Al",)}),
        ("Na2O (mol%),F (mol%)\n100%,0%", {"composition": {"Na2O": 100, "F": 0}}),
        ("Na (M),NO3-N (mg/L),Nitrite as N (mM)\n5,14006.7,500",
         {"composition": {"Na": 5, "NO3": 1, "NO2": 0.5}}),
        ("Na,Na units,Na flag,Al (g/L),Volume,Volume unit\n9000,mg/L,U,500 mg/L,2,m3",
         {"composition": {"Na": 9 / grams("Na"), "Al": 0.5 / grams("Al")}, "volume_l": 2000,
          "below_detection": ("Na",)}),
    ],
)  # fmt: skip
def test_units_are_converted(saved, text, wanted):
    (row,) = read(saved(text), None, traces=TRACES)
    for field, value in wanted.items():
        assert getattr(row.feed, field) == about(value, rel=1e-4)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Na (M),Tc-99 (mg/L)\n5,1", "cannot be converted to the plant's Bq"),
        ("Na (M),Tc-99 (Bq/g)\n5,1", "density"),
        ("Na (M),Tc-99 (Bq),volume_l\n5,1,1000", "per litre"),
        ("Na2O (wt%),Tc-99 (Bq/L)\n100,1", "per kg"),
        ("Na (M),U-238 (Ci/L)\n5,1e-6", "its mass may count"),
        ("Na (M),Cs-137\n5,1e9", "states no unit"),
        ("Na (M),52Cr (mg/L),53Cr (mg/L)\n5,40,41", "is Cr too"),
        ("Na (ppm)\n1e5", "density"),
        ("Na (mg/kg),volume_l\n1e5,1000", "density"),
        ("Na (mg/kg),density\n1e5,1.2", "states no unit"),
        ("Na (mg/kg),density (kg/m3)\n1e5,1.2", "implausible"),
        ("Na (wt%),Fe (wt%)\n50,50", "would be 138.9% of the sample"),
        ("Na2O (wt%),S (wt%)\n60,1", "off 100"),
        ("Na (M),Na flag\n5,R", "qualifier 'R'"),
        ("Na (M),multiplier\n5,", "multiplier is empty"),
        ("Sample,Analyte,Result,Unit\nA,Na,5,M\nA,Na,6,M", "line 3: it is given twice"),
        ("Sample,Analyte,Result,Unit,volume_l\nA,Na,5,M,900\nA,K,1,M,800", "differs between"),
        ("Sample,Analyte,Result,Unit\nA,Na,5,M\n,K,1,M", "lacks a sample"),
        ("Sample,Analyte,Result,Unit\nA,Na,5,M\nA,K,5,", "unit of K is not stated"),
        ("Sample,Analyte,Result,Unit\nA,U,5,mM\nA,U-238,4,mM", "U is given twice"),
        ("Sample,Analyte,Result,Unit,Basis\nA,Na,5,wt%,wet\nA,K,1,wt%,dry", "Basis differs"),
        ("Sample,Analyte,Result,Unit,Lab flag,Final flag\nA,Na,5,M,J,R", "qualifier 'J R'"),
        ("Site,Analyte,Result,Unit\nEast,Na,5,M\nWest,Al,1,M", "Site=id"),
        ("Na (M),Batch (L)\n5,4000", "no known"),
        ("Tank (gal),Na (M)\n4000,5", "no known"),
        ("Na (M),Dilution\n5,1:10", "no known"),
        ("Na (M),PO4 (as P)\n5,1", "=NEW"),
        ("Na (M),Glass mass (Mg)\n5,2", "one unit of mass"),
        ("Samples diluted 1:10\nNa (M)\n5", "line 1"),
        ("Na (M)\n5\n* not corrected for dilution (x2)", "line 3"),
        ("Chromium: 2010\nNa (M)\n5", "line 1"),
        ("Analyte,A1,Flag\nNa (M),5,\nAl (M),1,R", "'1 R' is not a number"),
        ("Volume: 4000\nNa (M)\n5", "line 1"),
        ('{"hello": 1}', "no feeds"),
        ("[1, 2]", "no header"),
        ("id,Na (M)\nA,soon", "no feeds"),
    ],
)
def test_what_cannot_be_converted_is_refused(saved, text, words):
    with pytest.raises(InvalidInputError, match=words):
        (row,) = read(saved(text), None, traces=TRACES)
        raise InvalidInputError(str(row.error))


def test_a_long_table_keeps_each_samples_units_and_phases(saved):
    lines = [
        "Tank;Phase;Parameter;Wert;Unit;Qualifier;MDL;RSD (%);Date",
        "T1;liquid;Na;5,5;mol/L;;0,1;4;1.3.2024",
        "T1;sludge;Na;10;wt%;;0,1;;1.3.2024",
        "T1;liquid;Cl;ND;mmol/L;U;20;;2.3.2024",
        "T1;sludge;Fe;200;mg/g;J;0,1;;2.3.2024",
        "T1;sludge;pH;13;;;;;2.3.2024",
    ]
    liquid, sludge = read(saved("\n".join(lines)), None, columns={"Wert": "result"})
    assert (liquid.id, liquid.feed.composition) == ("T1 liquid", {"Na": 5.5, "Cl": 0.02})
    assert (liquid.feed.rsd, liquid.feed.below_detection) == ({"Na": 0.04}, ("Cl",))
    assert (sludge.id, sludge.feed.composition) == ("T1 sludge", pytest.approx(AS_OXIDES))


def test_a_refusal_lists_all_and_a_mapping_settles_each(saved):
    path = saved("id,Natrium [M],U-235 (mM),U-238 (mM),Charge (gal),,K (M)\nA,5,1,9,1000,7,0.1\n")
    with pytest.raises(UnsettledError) as refusal:
        opened(path, None)
    assert list(refusal.value.places) == ["Natrium [M]", "U-238 (mM)", "Charge (gal)", "column 6"]
    columns = {"Natrium": "Na", "U-235": "U", "U-238": "U", "Charge": "volume"}
    (row,) = read(path, None, columns=columns, ignore=["column 6"])
    assert row.feed.composition == pytest.approx({"Na": 5, "U": 0.01, "K": 0.1})
    assert row.feed.volume_l == pytest.approx(3785.411784)
    assert row.notes == ("columns not read: column 6", "two columns are added up to give U")


def test_a_basis_is_stated_or_said_to_be_assumed():
    path = CASES / "unmarked_mol_percent.csv"
    assert glasses(path).notes[0].startswith("the oxides were read as wt%, since the file does not")
    table = glasses(path, basis="mol%")
    assert table.notes == ("the oxides were read as mol%",)
    assert table.glasses[1, 2] == pytest.approx(grams("PbO") / grams("PbSiO3"))


def test_water_leaves_a_glass_and_elements_need_a_basis():
    wet = glasses(CASES / "water_column.csv")
    np.testing.assert_allclose(wet.glasses[1], np.array([60, 18, 21.9]) / 99.9)
    assert "without H2O" in wet.notes[1]
    with pytest.raises(InvalidInputError, match=r"'Co': it names an element.*--basis mol%"):
        glasses(CASES / "element_headings_cobalt.csv")
    table = glasses(CASES / "element_headings_cobalt.csv", basis="mol%")
    masses = np.array([0, 0.25 * grams("SiO2"), 0.07 * grams("Na2O"), 0.01 * grams("CoO"), 0, 0])
    np.testing.assert_allclose(table.glasses[1], masses / masses.sum())
    assert list(table.numbers("Tl")) == [1150, 1170]


def test_a_sheet_is_chosen_and_a_bound_is_kept():
    with pytest.raises(InvalidInputError, match=r"final, draft each hold.*--sheet"):
        glasses(CASES / "two_sheets.xlsx")
    with pytest.raises(InvalidInputError, match="has only final, draft"):
        glasses(CASES / "two_sheets.xlsx", sheet="fin")
    assert len(glasses(CASES / "two_sheets.xlsx", sheet="Final").lines) == 2
    table = glasses(CASES / "above_limit.csv")
    assert (list(table.numbers("vht")), list(table.bounds("vht"))) == ([12, 100], [0, 1])


def test_glasses_and_measurements_may_be_long_too(saved):
    text = "Glass,Parameter,Value,Unit\nA,SiO2,70,wt%\nA,Na2O,30,wt%\nA,viscosity,45,P\n"
    table = glasses(saved(text))
    assert (table.glasses.tolist(), table.unit("viscosity")) == ([[0.7, 0.3]], "P")
    (row,) = read_measurement_table(Source(saved(text)), ["viscosity"], 9).rows.values()
    assert (row["sample"], row["values"]["viscosity"]["unit"]) == ("A", "P")
    mixed = glasses(saved(text + "B,SiO2,1,g/g\nB,viscosity,4,Pa.s\n"))
    assert (mixed.glasses[1, 0], list(mixed.numbers("viscosity"))) == (1, [45, 40])
    for unsettled in ("id,viscosity,viscosity unit\nA,4,P", "id,viscosity,flag\nA,4,U"):
        with pytest.raises(UnsettledError):
            read_measurement_table(Source(saved(unsettled)), ["viscosity"], 9)
    with pytest.raises(UnsettledError, match="the title names poise"):
        read_measurement_table(Source(saved("All in poise\nid,viscosity\nA,4")), ["viscosity"], 9)


def test_a_mapping_keeps_units_and_counts_the_files_own_columns(saved):
    path = saved("Na (M),Uncertainty (%),Sulphate total_g_L\n5,0.4,96.06")
    (row,) = read(path, None, columns={"Uncertainty (%)": "rsd", "Sulphate total_g_L": "SO4"})
    assert (row.feed.rsd, row.feed.composition["SO4"]) == pytest.approx((0.004, 1), rel=1e-4)
    roles = dict(
        zip([f"column {at}" for at in (2, 3, 4)], ["id", "analyte", "result"], strict=True)
    )
    (row,) = read(saved({"S": [["", "Probe", "Stoff", "Wert"], ["", "A", "Na", 5]]}), columns=roles)
    assert (row.id, row.feed.composition) == ("A", {"Na": 5})
    (row,) = read(saved("Analyte,A1,A2\nNa,5,6\nAl,1,2"), ignore=["column 3"])
    assert (row.id, row.feed.composition) == ("A1", {"Na": 5, "Al": 1})


def test_each_sample_of_a_long_table_has_its_own_kind_of_unit(saved):
    lines = ["Sample,Analyte,Result,Unit", "A,U,10,mg/L", "A,U-238,0.1,uCi/mL", "B,U-238,9,g/L"]
    assert [row.feed.composition for row in read(saved("\n".join(lines)), None)] == [
        {"U": 10},
        {"U": 9},
    ]


def test_a_halogen_in_ppm_joins_bare_oxides(saved):
    table = glasses(saved("SiO2,Na2O,F (ppm)\n70,29.5,5000"))
    np.testing.assert_allclose(table.glasses, [[0.7, 0.295, 0.005]])
