"""Tables that must not train, beside like ones that must."""

import pytest

from tests.learning.tables import CASES, ROOT, table_in, table_with
from vitrify.errors import InvalidInputError
from vitrify.learning.plausibility import require_plausible
from vitrify.learning.samples import sample_from_table, sample_from_tables

Y = [1.1, 1.3, 2.0, 2.2, 3.1, 2.9]
UNLIKE = [5, 9, 5, 5, 7, 7]


def sample(table, target="y", **more):
    return sample_from_table(table, target, scale="linear", **more)


def test_a_missing_value_code_is_refused_with_its_lines():
    with pytest.raises(InvalidInputError, match="lines 5, 11: -999 looks like a code"):
        sample(table_in(CASES / "missing_code.csv"), "release")


@pytest.mark.parametrize(
    ("heading", "values", "cause"),
    [
        ("y (Pa.s)", [-1, *Y, -2], "lines 2, 9: -2 or -1 is impossible in Pa.s"),
        ("y (wt%)", [*Y, 101, -0.3, -1], "lines 8, 10: -1 or 101 is impossible"),
        ("y (C)", [-274, -20, *Y], "line 2: -274 is impossible"),
        ("y (g/L)", [-999, -1, *Y], "line 2: -999 looks .*; line 3: -1 is impossible"),
        ("y (g/L)", [-1] * 23, "20, 21 and 3 more"),
        ("y (C)", [800, 950, 999, 1100, 1250, 1400, 9999], "line 8: 9999 looks"),
        ("log y", [-1, *Y, -99, -999.9], "lines 9, 10: -999.9 or -99 looks"),
        ("y", [0.1, 5000, -999], "line 4: -999 looks"),
    ],
)
def test_what_cannot_be_a_measurement_is_refused(heading, values, cause):
    with pytest.raises(InvalidInputError, match=cause):
        require_plausible(table_with({heading: values}), heading, None)


@pytest.mark.parametrize(
    ("heading", "values"),
    [
        ("liquidus (C)", [900, 905, 910, 915, 920, 999]),
        ("log10 viscosity (Pa.s)", [-0.5, *Y]),
        ("mass change (wt%)", [-0.5, *Y]),
        ("viscosity (Pa.s)", [2, 5, 9, 20, 60, 99, ""]),
        ("vht (g/m2/d)", [*Y, ">999"]),
        ("Sample No.", [1, 2, 3, 4, 5, 9999]),
        ("remark", ["cracked", *Y, -999]),
    ],
)
def test_what_may_be_real_is_kept(heading, values):
    require_plausible(table_with({heading: values}), heading, None)


def test_the_unit_of_a_request_serves_where_the_heading_has_none():
    tables = {"lab": table_with({"leach test": [*Y, -0.2]})}
    sample_from_tables(tables, "leach test", scale="linear")
    with pytest.raises(InvalidInputError, match=r"lab: line 8: -0\.2 is impossible in g/L"):
        sample_from_tables(tables, "leach test", scale="linear", unit="g/L")


def test_three_temperatures_do_not_train_one_model():
    with pytest.raises(InvalidInputError, match=r"lines 2, 3, 4\. .*--ignore 'T \(C\)'"):
        sample(table_in(CASES / "temperature_column.csv"), "viscosity")


@pytest.mark.parametrize("heading", ["pressure (bar)", "S/V", "grain size (um)", "corrosion time"])
def test_a_glass_repeated_under_another_figure_is_refused(heading):
    sample(table_with({"y": Y, heading: UNLIKE}))
    with pytest.raises(InvalidInputError, match=r"one glass is repeated .* lines 2, 3\. "):
        sample(table_with({"y": Y, heading: UNLIKE}, repeats=2))


@pytest.mark.parametrize(
    "heading", ["pH", "Test temperature (K)", "T_C", "leach time (d)", "y_temp"]
)
def test_a_condition_may_not_vary_even_if_no_glass_repeats(heading):
    with pytest.raises(InvalidInputError, match=r"test condition.* lines 2, 3, 6\. "):
        sample(table_with({"y": Y, heading: UNLIKE}))
    sample(table_with({"y": [*Y[:5], ""], heading: [7, 7, "", 7, 7, 90]}))


def test_a_condition_in_words_counts_but_a_clock_or_a_furnaces_drift_does_not():
    with pytest.raises(InvalidInputError, match="test condition"):
        sample(table_with({"y": Y, "duration": ["7 d", "28 d"] * 3}))
    sample(table_with({"y": Y, "time": ["9:30", "14:05"] * 3, "T (C)": [1149.7, 1150.2] * 3}))


def test_pooled_tables_are_at_one_condition():
    one, same, other = (table_with({"y": Y, "T (C)": [own] * 6}) for own in (1150, 1150, 1250))
    sample_from_tables({"a": one, "b": same}, "y", scale="linear")
    with pytest.raises(InvalidInputError, match="1150 in a, but 1250 in b"):
        sample_from_tables({"a": one, "b": other}, "y", scale="linear")


def test_true_replicates_train():
    labels = ["id", "Replicate", "date tested", "first_number", "study", "furnace"]
    results = ["liquidus temperature (C)", "Tg", "T_L (C)", "T13", "density", "B (g/L)", "final pH"]
    columns = dict.fromkeys([*labels, *results], UNLIKE)
    columns |= {"n": range(6), "clear": ["pass", "fail"] * 3, "remark": list("abcdef")}
    assert len(sample(table_with({"y": Y, **columns}, repeats=2), group="furnace").values) == 6


@pytest.mark.parametrize(
    "path",
    [
        "tests/data/waste_glasses.csv",
        "tests/data/sciglass_conductivity.csv",
        "models/demo-law/training.csv",
        "examples/own-data/glasses.csv",
    ],
)
def test_every_property_of_a_sound_table_trains(path):
    table = table_in(ROOT / path)
    for target in set(table.columns) - {"id", "study", "glass"}:
        sample(table, target)
