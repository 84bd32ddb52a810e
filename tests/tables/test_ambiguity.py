"""Layouts that invite a wrong guess. Each gives the right numbers or a refusal, never others."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from xlsxwriter import Workbook

from tests.tables.test_feeds import read
from tests.tables.test_untidy import FEEDS, HEADER, MILLI, ROWS, assert_clean, sheet
from vitrify.errors import InvalidInputError

NAMES = "Tank,Na,Al,SO4,Cl\n"
TOP = "Analyte,AP-107,AN-102\nNa,5.4,6.1\nAl,0.3,0.4\n"
REST = "SO4,0.05,0.11\nCl,0.07,0.09\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (NAMES + ",mol/L,mol/L,mmol/L,\n" + ROWS, "'Cl'.*whether mmol/L"),
        (NAMES + ",mol/L,,mmol/L,\n" + MILLI, "whether mmol/L"),
        ("In mol/L\n" + NAMES + ",mg/L,,,\n" + ROWS, "whether mg/L"),
        ("Tank,Cations (mol/L),,Anions (mmol/L),\n,Na,Al,SO4,Cl\n" + MILLI, "whether mmol/L"),
        ("Report,R1,,Basis,mg/L\n" + NAMES + ROWS, "whether mg/L"),
        ("Site,East,Basis,mg/L\nTank,Na (M),Al (M),SO4,Cl (M)\n" + ROWS, "whether mg/L"),
        ("Dissolved solids in mg/L\n\n" + NAMES + ROWS, "mg/L, but mol/L"),
        ("Cations in mol/L and anions in mg/L\n\n" + NAMES + ROWS, "mol/L and mg/L"),
        (NAMES + ROWS + "Note: all results in mg/L\n", "line 4': it changes the unit"),
        (HEADER + ROWS + "# mg/L from here on\nX,5,1,2,3\n", "line 4': it changes the unit"),
        (HEADER + ROWS + "Results in mg/L\nX,5,1,2,3\n", "line 4': it changes the unit"),
        (NAMES + ROWS + "Tank,Cr,,,\nX,5,,,\n", "line 4 gives other"),
        (TOP + "\nAnalyte,AN-102,AP-107\n" + REST, "line 5 gives other"),
        (TOP + "Anions,AW-101,AW-102\n" + REST, "line 4 gives other"),
        ("Analyte,101,102\nNa,5,6\nAl,1,1\nAnions,102,101\n" + REST, "line 4 gives other"),
        (TOP + "Anions in mg/L\n" + REST, "line 4': it changes the unit"),
        (TOP + "Anions,mg/L,mg/L\n" + REST, "line 4': it changes the unit"),
        (TOP + REST + "* Cl as mg/L\n", "line 6': it changes the unit"),
        ("Analyte,Fe,Cr\nNa,5,6\nAl,1,1\nSO4,1,1\n", "a row or a column"),
        ("Analyte,B,C\nNa,5,6\nAl,1,1\n", "a row or a column"),
    ],
)
def test_an_ambiguous_table_is_refused(saved, text, words):
    with pytest.raises(InvalidInputError, match=words):
        read(saved(text))


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        ("Units:,,mol/L\n" + NAMES + ROWS, None),
        ("Tank,AP-101,Units,mol/L\n" + NAMES + ROWS, None),
        ("Units,mol/L,mol/L,mmol/L,mmol/L\n" + NAMES + MILLI, None),
        ("All results in mol/L\nSolids (wt%) were negligible\n" + NAMES + ROWS, None),
        ("Analyst,MM\n" + NAMES + ROWS, "mol/L"),
        ("Sample,Solids (wt%)\n" + NAMES + ROWS, "mol/L"),
        ("Tank analyses with RSD (wt%) checks\n" + NAMES + ROWS, "mol/L"),
        (NAMES + ",,mol/L,,\n" + ROWS, "mol/L"),
        (NAMES + ROWS.replace("\n", "\n# all in mol/L\n"), "mol/L"),
        (NAMES + ROWS + "* density in g/L, solids 5 wt%\n", "mol/L"),
        ("Sample,Solids (wt%)\n" + TOP + REST, "mol/L"),
        ("Site,East,Lab\n" + TOP + REST, "mol/L"),
        (",AP-107,AN-102\n" + TOP.replace("AP-107,AN-102", "mol/L,mol/L") + REST, None),
        (TOP + "Analyte,AP-107,AN-102\nAnions\n" + REST, "mol/L"),
    ],
)
def test_a_clear_table_is_read(saved, text, unit):
    assert_clean(read(saved(text), unit))


@pytest.mark.parametrize("is_above", [True, False])
def test_merged_units_hold_for_their_columns(tmp_path, is_above):
    with Workbook(tmp_path / "merged.xlsx") as workbook:
        page, row = workbook.add_worksheet(), 2 if is_above else 3
        page.write_row(5 - row, 2, sheet(NAMES)[0])
        page.merge_range(row, 3, row, 4, "mol/L")
        page.merge_range(row, 5, row, 6, "mmol/L")
        for line, cells in enumerate(sheet(MILLI), 4):
            page.write_row(line, 2, cells)
    assert_clean(read(tmp_path / "merged.xlsx", None))


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("id,Na,K,limiting\nA,5,1,SO3\nB,5,1,Na2O\nC,5,1,Cl\n", ["A", "B", "C"]),
        ("id,Na,K\nAl,5,1\nCr,5,1\nFe,5,1\n", ["Al", "Cr", "Fe"]),
        ("id,kind,Na,K\n,Total,5,1\n,Dissolved,5,1\n", ["1", "2"]),
        ("id,Na,K\nnominal,5,1\nMax,5,1\n", ["nominal", "Max"]),
    ],
)
def test_names_in_rows_are_only_names(saved, text, ids):
    rows = [(row.id, row.feed.composition) for row in read(saved(text))]
    assert rows == [(name, {"Na": 5, "K": 1}) for name in ids]


@pytest.mark.parametrize(
    "headings", ["A1,MW", "A1,Uncertainty", "A1,± 2s", "A1,MDL", "A1,", "A1,Mean"]
)
def test_a_column_that_is_no_sample_gets_no_recipe(saved, headings):
    feed, other = read(saved(f"Analyte,{headings}\nNa,5,23\nAl,1,27\n"))
    assert feed.feed.composition == {"Na": 5, "Al": 1}
    assert other.feed is None and "give it" in other.error


def test_each_sample_of_a_turned_table_has_its_unit(saved):
    rows = read(saved("Analyte,A1,A2\n,mol/L,mmol/L\nNa,5,5000\nAl,1,1000\n"), None)
    assert [row.feed.composition for row in rows] == [{"Na": 5, "Al": 1}] * 2


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("blend of the two tanks,,,,,,", "no value"),
        ("B,,,,,C,N", "no value"),
        ("B,,,,,to come in mg/L,N", "no value"),
    ],
)
def test_a_line_without_figures_is_reported(saved, line, words):
    first, other, last = read(
        saved(HEADER.replace("\n", ",farm,approved\n") + ROWS.replace("\n", f"\n{line}\n", 1))
    )
    assert_clean([first, last])
    assert (other.line, other.feed) == (3, None) and words in other.error


def test_a_sheet_of_constants_is_passed_over(saved):
    constants = sheet("el,MW,oxide factor\nNa,22.99,1.35\nAl,26.98,1.89\nCl,35.45,1\n")
    assert_clean(read(saved({"Constants": constants, "Data": sheet(HEADER + ROWS)})))


ABOVE = [
    "Report 12",
    "Analyst,MM",
    "Sample,Solids (wt%)",
    "Site,East,Basis,mg/L",
    "Na check,Ba",
    "",
]
BETWEEN = ["", "---", "# checked", "* by IC", "Note: converted from mg/L", "to be sampled again"]
BESIDE = [["limiting", "SO3", "Cl"], ["note", "Total", "in mg/L at first"], ["approved", "Y", "N"]]


@st.composite
def dressed(draw):
    """The clean feeds, each analyte in mol/L or mmol/L. Units that go unsaid are mol/L."""
    names = draw(st.permutations(list(FEEDS["AP-107"])))
    units = [draw(st.sampled_from(["mol/L", "mmol/L"])) for _ in names]
    said = [unit if unit != "mol/L" or draw(st.booleans()) else "" for unit in units]
    columns = [["Tank", "", *FEEDS]]
    for name, unit, text in zip(names, units, said, strict=True):
        values = (feed[name] * (1 if unit == "mol/L" else 1000) for feed in FEEDS.values())
        columns.append([name, text, *(f"{value:g}" for value in values)])
    place = draw(st.sampled_from(["heading", "above", "below", "turned"]))
    if place != "turned":
        beside = draw(st.lists(st.sampled_from(BESIDE), unique_by=str))
        columns += [[heading, "", *cells] for heading, *cells in beside]
    head, unit_row, *body = map(list, zip(*columns, strict=True))
    if place == "turned":
        columns[0][:2] = ["Analyte", "Unit"]
        top, body = columns[:1], columns[1:]
    elif place == "heading":
        top = [[f"{a} ({b})" if b else a for a, b in zip(head, unit_row, strict=True)]]
    else:
        top = [unit_row, head] if place == "above" else [head, unit_row]
    for line in draw(st.lists(st.sampled_from([*BETWEEN, ",".join(top[0])]), max_size=2)):
        body.insert(draw(st.integers(1, len(body))), line.split(","))
    above = [line.split(",") for line in draw(st.lists(st.sampled_from(ABOVE), max_size=2))]
    margin = [""] * draw(st.integers(0, 2))
    text = "".join(",".join(margin + cells) + "\n" for cells in above + top + body)
    return draw(st.sampled_from([text, text.replace(",", ";"), {"Data": sheet(text)}]))


def test_harmless_untidiness_never_changes_a_number(saved):
    outcomes = []

    @settings(
        derandomize=True, max_examples=400, deadline=None, suppress_health_check=list(HealthCheck)
    )
    @given(dressed())
    def check(content):
        try:
            rows = read(saved(content))
        except InvalidInputError:
            outcomes.append(False)
        else:
            assert_clean([row for row in rows if row.feed or row.id in FEEDS])
            outcomes.append(True)

    check()
    assert sum(outcomes) > len(outcomes) / 3  # refusing everything would be safe, and useless
