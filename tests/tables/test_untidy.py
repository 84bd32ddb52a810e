"""Tables as planners keep them. Each gives the clean table's feeds, or says why it cannot."""

import csv
import datetime
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name

from tests.tables.test_feeds import read
from vitrify.errors import InvalidInputError
from vitrify.tables.workbook_size import _news

HEADER = "Tank,Na (mol/L),Al (mol/L),SO4 (mol/L),Cl (mol/L)\n"
ROWS = "AP-107,5.4,0.3,0.05,0.07\nAN-102,6.1,0.4,0.11,0.09\n"
MILLI = "AP-107,5.4,0.3,50,70\nAN-102,6.1,0.4,110,90\n"
FEEDS = {
    "AP-107": {"Na": 5.4, "Al": 0.3, "SO4": 0.05, "Cl": 0.07},
    "AN-102": {"Na": 6.1, "Al": 0.4, "SO4": 0.11, "Cl": 0.09},
}
TURNED = (
    "Report 12, in duplicate\n\nAnalyte,AP-107,AN-102,Unit\n"
    "Na,5.4,6.1,mol/L\nAl,0.3,0.4,mol/L\nSO4,50,110,mmol/L\nCl,70,90,mmol/L\n* by IC\n"
)


def sheet(text):
    def typed(cell):
        return float(cell) if cell.replace(".", "").isdigit() else cell

    return [list(map(typed, cells)) for cells in csv.reader(io.StringIO(text))]


@pytest.fixture(params=["csv", "xlsx"])
def kept(request, saved):
    return lambda text: saved(text if request.param == "csv" else {"Data": sheet(text)})


def assert_clean(rows):
    assert [(row.id, row.error) for row in rows] == [(name, None) for name in FEEDS]
    for row in rows:
        assert row.feed.unit == "mol/L"
        assert row.feed.composition == pytest.approx(FEEDS[row.id])


@pytest.mark.parametrize(
    "text",
    [
        "Tank,Concentration (mol/L),,,\n,Na,Al,SO4,Cl\n" + ROWS,
        ",mol/L,mol/L,mM,mM\nTank,Na,Al,SO4,Cl\n" + MILLI,
        "Tank,Na,Al,SO4,Cl\n,mol/L,,,\n" + ROWS,
        "Analyses (mol/L)\n\nTank,Na,Al,SO4,Cl\n" + ROWS,
        "Waste stream,[Na] (M),Al conc. (M),Sulfur as SO4 (M),Conc. Cl (M)\n" + ROWS,
        HEADER.removeprefix("Tank") + ROWS,
        HEADER + ROWS + "\n* Cl was analysed again\nSource: report 12, table 3\n",
        "".join(f",,{line}\n" for line in (HEADER + ROWS + "Total,11.5,0.7,0.16,0.16").split("\n")),
        HEADER + ROWS.replace("\n", "\n" + HEADER, 1),
        TURNED,
        "No.,Group,Unit,AP-107,Analyte,AN-102,Remarks\n1,Cations,M,5.4,Na,6.1,\n"
        "2,,M,0.3,Al,0.4,ICP\n3,Anions,mM,50,SO4,110,\n4,,mM,70,Cl,90,\n",
        "In mol/L\n,AP-107,AN-102\nNa,5.4,6.1\nAl,0.3,0.4\nSO4,0.05,0.11\nCl,0.07,0.09\n",
    ],
)
def test_an_untidy_table_gives_the_clean_feeds(kept, text):
    assert_clean(read(kept(text), unit=None))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (HEADER + ROWS + "Tank,Na (M),Al (M),Cl (M),SO4 (M)\nX,5,1,2,3\n", "line 4 gives other"),
        (HEADER + ROWS + HEADER + ",M,M,mM,mM\nX,5,1,2,3\n", "line 5 gives other"),
        ("Tank,Na,Al,SO4,Cl\n" + ROWS + "Units: g/L\nX,5,1,2,3\n", "line 4': it changes the unit"),
        ("Tank,Na,Al,SO4,Cl\n,,,mmol/L,\n" + MILLI, "whether mmol/L holds"),
        ("Analyses (mg/L)\n\nTank,Na,Al,SO4,Cl\n" + ROWS, "mg/L, but mol/L"),
        ("Oxides in mol%\n\nTank,Na2O,SO3\nA,90,10\n", "mol%"),
        ("Tank,Oxides mol%,\n,Na2O,SO3\nA,90,10\n", "mol%"),
        ("Tank,Na,Batch size (L)\nA,5,900\n", "\\(L\\)=NEW"),
        ("Tank,Na,Cr, mg/L\nA,5,9,1\n", "'mg/L': it is no known"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(kept, text, words):
    with pytest.raises(InvalidInputError, match=words):
        read(kept(text))


@pytest.mark.parametrize(
    ("last", "words"),
    [
        ("Average,5.75,0.35,0.08,0.08", "names a statistic"),
        ("Std. dev.,0.5,0.07,0.04,0.01", "names a statistic"),
        (",11.5,0.7,0.16,0.16", "like a row of totals"),
        ("AW-101,,,,", "no value"),
        ("AW-101,NA,ND,NA,ND", "detection limit"),
    ],
)
def test_a_row_that_is_no_feed_gets_no_recipe(kept, last, words):
    *feeds, other = read(kept(HEADER + ROWS + last))
    assert_clean(feeds)
    assert other.feed is None and words in other.error


def test_notes_and_limits_on_other_sheets_are_passed_over(saved):
    notes = sheet("Methods\nNa,ICP\nAl,ICP\nRevision,3\n")
    limits = sheet("Analyte,Limit\nNa,0.1\nAl,0.1\nSO4,0.1\nCl,0.1\n")
    for data in (HEADER + ROWS, TURNED):
        assert_clean(read(saved({"Notes": notes, "Limits": limits, "Data": sheet(data)}), None))
    with pytest.raises(InvalidInputError, match="each hold"):
        read(saved({"Rows": sheet(HEADER + ROWS), "Columns": sheet(TURNED)}))


def test_a_turned_table_has_sizes_and_counts_columns(kept):
    first, second = read(kept("Tank,A,B\nVolume (L),900,800\nNa,5,x\nAl,1,1\n"))
    assert (first.id, first.feed.volume_l) == ("A", 900)
    assert (second.id, second.axis, second.line, second.feed) == ("B", "column", 3, None)


def test_ids_that_look_like_elements_do_not_turn_a_table(kept):
    rows = read(kept("id,Na\n" + "".join(f"{name},5\n" for name in "BCFHIK")))
    assert [row.id for row in rows] == list("BCFHIK")


def test_sizes_in_other_words(kept):
    (row,) = read(kept("Na,Volume (kgal)\n5,2\n"))
    assert row.feed.volume_l == pytest.approx(7570.82357)
    (row,) = read(kept("Na,vessel_volume_l\n5,1500\n"))
    assert row.feed.vessel_volume_l == 1500


def test_dates_as_ids_and_formulas(tmp_path):
    def save(result):
        with Workbook(tmp_path / "book.xlsx") as workbook:
            page, day = workbook.add_worksheet(), workbook.add_format({"num_format": "d mmm yy"})
            page.write_row(0, 0, ["Date", "Na", "Cr"])
            page.write_datetime(1, 0, datetime.date(2024, 3, 1), day)
            page.write(1, 1, 5)
            page.write_formula(1, 2, "=B2/100", None, result)
        return tmp_path / "book.xlsx"

    (row,) = read(save(0.05))
    assert (row.id, row.feed.composition) == ("2024-03-01", {"Na": 5, "Cr": 0.05})
    with pytest.raises(InvalidInputError, match="C2 was never calculated"):
        read(save(0))  # what a program writes that cannot calculate


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.integers(0, 800), st.integers(-30, 30))
def test_the_measure_of_a_sheet_passes_over_known_columns_only(width, offset):
    column = max(width + offset, 1)
    cells = f'<c r="A7"><v>1</v></c><c r="{xl_col_to_name(column - 1)}7"><v>1</v></c>'
    assert len(_news(width).findall(cells.encode())) == (1 if column <= min(width, 702) else 2)


WORDS = st.sampled_from(["Na", "Al", "SO4", "Cl (mM)", "Unit", "g/L", "5", "", "", "Total", "* a"])


@settings(
    derandomize=True, max_examples=400, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(st.lists(st.lists(WORDS, max_size=4), max_size=6), st.booleans())
def test_any_layout_gives_rows_or_a_clear_error(saved, rows, is_turned):
    rows = rows[:2] + [["Na", "5"], ["Al", "1"]] * is_turned + rows[2:]
    try:
        result = read(saved("\n".join(map(",".join, rows))))
    except InvalidInputError:
        return
    assert all((row.feed is None) != (row.error is None) for row in result)
