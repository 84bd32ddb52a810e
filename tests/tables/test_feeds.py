import json
import zlib
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from xlsxwriter import Workbook

from vitrify.errors import InvalidInputError, TooLargeError
from vitrify.tables.cells import Decimals
from vitrify.tables.feed_chunks import read_chunk
from vitrify.tables.feeds import FeedTable
from vitrify.tables.mapping import FileMapping
from vitrify.tables.source import Source

TANKS = Path(__file__).parents[2] / "models/demo-law/sources/tank_feeds_mol_per_l.csv"
FEED = {"id": "007", "unit": "mol/L", "composition": {"Na": 5.392, "SO4": 0.05}}
PLAIN = "id,Na,SO4\n007,5.392,0.05\n"


def rows_of(table):
    rows = [row for chunk in table.chunks(2) for row in read_chunk(chunk)]
    assert len(rows) == table.row_count
    return rows


def opened(path, unit="mol/L", traces=None, **mapping):
    return FeedTable.open(Source(path, None, FileMapping(unit=unit, **mapping)), traces)


def read(path, unit="mol/L", **more):
    return rows_of(opened(path, unit, **more))


def test_the_tank_feeds():
    rows = read(TANKS)
    assert [row.line for row in rows] == [2, 3, 4, 5, 6]
    assert (rows[4].id, rows[4].feed.composition["Na"]) == ("AP-107", 5.392)
    assert rows[4].feed.glass_mass_kg == 1000


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        "\ufeffID;NA;so4\r\n007;5,392;0,05\r\n;;\r\n",
        "sep=;\nTank report, May\n\nSample ID;Na;SO₄²⁻;Notes\n007; 5,392 ;5,0E-2;see, above\n",
        'id,Na,SO4\r007,"5,392","0,05"\r# end\r',
        "id\tNa (mol/L)\tSO4 [mmol/L]\tdate\tpH\n007\t5.392\t50\t01.02.2024\t14\n",
        "id,Na_mol_per_l,sulfate M,Na flag,Cs-137 (Bq/L)\n007,5.392,0.05,J,1e9\n",
        "id,Na,SO4\n,mol/L,mM\n007,5.392,50\nid,Na,SO4\n",
        "id,unit,Na,SO4,K,\n007,MOL/L,5.392 mol/L,5×10^-2,n/a,\n",
        {"About": [["Na", "sodium"]], "Data": [["Report"], [], ["id", "Na", "SO4"],
                                              ["007", 5.392, "0,05"]]},
        "id,Na,S O4,Temp_C,depth (m)\n,-,-,-,-\n007,5.392,0.05,25,3\nTotal,5.392,0.05,,\n```\n",
        "id,Na,SO4,volume_l (L)\n007,5.392,0.05,12.5 L\n",
        "id,Na,SO4,volume\n,-,-,L\n007,5.392,0.05,12.5\n",
        json.dumps(FEED),
        json.dumps([FEED], indent=1),
        json.dumps({"feeds": [FEED]}),
        json.dumps({"feed": FEED}),
        json.dumps([{"feed": FEED}]),
        json.dumps([{"id": "007", "Na": 5.392, "SO4": 0.05, "K": None}]),
    ],
)  # fmt: skip
def test_every_way_to_save_a_feed_reads_the_same(saved, content):
    (row,) = read(saved(content))
    assert (row.id, row.error, row.feed.id, row.feed.unit) == ("007", None, "007", "mol/L")
    assert row.feed.composition == pytest.approx(FEED["composition"])


def test_mixed_units_are_converted(saved):
    (row,) = read(saved("Na (g/L),SO4 (mg/L),K\n114.949,9606.3,0.1\n"))
    assert (row.id, row.feed.unit) == ("1", "mol/L")
    assert row.feed.composition == pytest.approx({"Na": 5, "SO4": 0.1, "K": 0.1}, rel=1e-4)


def test_units_by_row_and_in_the_title(saved):
    rows = read(saved("unit,Na\ng/L,120\nmmol/L,5000\n,5\nppm,5\n"), unit=None)
    assert [(row.feed.unit, row.feed.composition["Na"]) for row in rows[:2]] == [
        ("g/L", 120),
        ("mol/L", 5),
    ]
    assert "not stated" in rows[2].error and "density" in rows[3].error
    assert read(saved("All results in mg/L\n" + PLAIN), unit=None)[0].feed.unit == "mg/L"


def test_sizes_errors_limits_and_traces(saved):
    path = saved(
        "Na,K,Volume (m3),rsd,K RSD (%),137Cs,note\n5,<0.01,2,3%,10,<4e3,x\n5,,1,,10,,\n",
    )
    table = opened(path, unit="mol/L", traces={"Cs-137": "Bq"})
    first, second = (row.feed for row in rows_of(table))
    assert table.notes == ("columns not read: note",)
    assert (first.composition["K"], first.volume_l, first.traces) == (0.01, 2000, {"Cs-137": 4000})
    assert first.below_detection == ("K", "Cs-137")
    assert first.rsd == pytest.approx({"Na": 0.03, "K": 0.1})
    assert (second.composition, second.volume_l, second.rsd) == ({"Na": 5}, 1000, None)


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ("abc,1", "feed.composition.Na: 'abc' is not a number"),
        ("-5,1", "feed.composition.Na"),
        ("nan,1", "finite"),
        ("ND,1", "detection limit"),
        (">5,1", "not a number"),
        ("5 g/L,1", "column's unit"),
        ("5,39,1", "4 cells"),
        ("5", "2 cells"),
        (",", "no value"),
    ],
)
def test_a_bad_row_fails_alone(saved, cells, words):
    bad, good = read(saved(f"id,Na,K\n1E5,{cells}\nb,5,1\n"))
    assert (bad.line, bad.id, bad.feed) == (2, "1E5", None)
    assert words in bad.error
    assert good.feed.composition == {"Na": 5, "K": 1}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("id,Na20,SO3\na,99,1\n", "=Na2O"),
        ("id,Na,S04\na,5,1\n", "=SO4"),
        ("id,Na,CI\na,5,1\n", "=Cl"),
        ("id,Na,Potasium\na,5,1\n", "=K"),
        ("id,Na,Potasium\n" + "a,5,ND\n" * 100 + "a,5,1\n", "=K"),
        ("id,Na (m)\na,5\n", "not a known unit"),
        ("id,Na,Total Cr\na,5,1\n", "Cr=NEW"),
        ("id,Na,Xq\na,5,1\n", "no known analyte"),
        ("id,Na,CO\na,5,1\n", "ambiguous"),
        ("id,Na,na\na,5,1\n", "is Na too"),
        ("id,Na,,K\na,5,1,1\n", "no heading"),
        ("id,Na,volume\na,5,1\n", "states no unit"),
        ("id,Na,volme_l\na,5,1\n", "no known"),
        ("id,Na (mg/L)\na,5\n", "mg/L, but mol/L"),
        ("Units: g/L\n" + PLAIN, "g/L, but mol/L"),
        ("id,Na,SO3 (wt%)\na,5,1\n", "density"),
        ('id,Na\na,"5,392"\n', "line 2: '5,392' is ambiguous"),
        ("id;Na\na;124.000\n", "ambiguous"),
        ('id,Na\n"a,5\nb,5\n', "line 2: a quotation mark"),
        ("id,Na\n", "no feeds"),
        ("", "no header"),
        (PLAIN.encode("utf-16"), "UTF-8"),
        (b"PK\x03\x04 cut short", "damaged"),
        ({"A": [["Na", "K"], [5, 1]], "B": [["Na", "K"], [6, 1]]}, "each hold"),
        ('{"composition": {"Na": 1, "Na": 2}}', "twice"),
        ('{"a":' * 100_000, "nested"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_is_refused_whole(saved, content, words):
    with pytest.raises(InvalidInputError, match=words):
        opened(saved(content))


def test_a_late_row_settles_the_decimal_mark(saved):
    rows = read(saved("Na;K\n" + "124.000;1,500\n" * 300 + "1.234,5;1\n"), unit="mg/L")
    assert rows[0].feed.composition == {"Na": 124000, "K": 1.5}


def test_a_file_with_both_decimal_marks_settles_nothing(saved):
    doubtful, plain = read(saved("Na;K;volume_l\n5,5;0.05;4.000\n5,5;0.05;4000\n"))
    assert "'4.000' is ambiguous" in doubtful.error
    assert plain.feed.composition == {"Na": 5.5, "K": 0.05}


@settings(derandomize=True, max_examples=100)
@given(st.integers(0, 10**9), st.integers(0, 4), st.sampled_from([",.", ".,", " ,", "'."]))
def test_grouped_numbers(digits, places, marks):
    value = digits / 10**places
    text = f"{value:,.{places}f}".translate(str.maketrans(",.", marks))
    assert Decimals(marks[1]).read(text).value == value


def test_json_rows_fail_alone(saved):
    bad = [7, FEED | {"rsd": float("nan")}, FEED | {"id": "\ud800"}, FEED | {"unit": []}]
    bad.append({"feed": FEED, "confidence": 0.99})
    lines = "\n".join(map(json.dumps, [FEED, *bad])) + "\n{broken\n"
    for rows in (read(saved(text)) for text in (json.dumps([FEED, *bad]), lines)):
        assert rows[0].feed.glass_mass_kg == 1000
        assert all(row.feed is None and (row.error + row.id).encode() for row in rows[1:])


def test_the_options_of_a_request_are_handed_on(saved):
    table = opened(saved(json.dumps({"feed": FEED, "confidence": 0.99})))
    assert table.options == {"confidence": 0.99}


def test_a_stored_chunk_of_format_1_stays_readable():
    chunk = (
        b'{"format":1,"unit":"g/L","columns":[[1,"analyte","Na",null,1.0],[0,"id","id",null,1.0]],'
        b'"decimals":[",",false],"rows":[[2,1,["120,5","a"],null]]}'
    )
    (row,) = read_chunk(zlib.compress(chunk))
    assert (row.id, row.feed.unit, row.feed.composition) == ("a", "g/L", {"Na": 120.5})


def test_too_many_rows(saved):
    with pytest.raises(TooLargeError, match="1,000,000 rows"):
        opened(saved("Na\n" + "5\n" * 1_100_000))


def test_a_sparse_sheet_is_refused_before_it_is_loaded(saved):
    path = saved({"Data": {0: ["Na"], 1: [5], 900_000: [None] * 16_000 + [1]}})
    with pytest.raises(TooLargeError, match="spans 900,001 rows and 16,001 columns"):
        opened(path)


def test_a_workbook_that_unpacks_too_large(saved, monkeypatch):
    monkeypatch.setattr("vitrify.tables.workbook_size.MOST_BYTES", 10**6)
    path = saved({"Data": [["Na", "note"]] + [[5, "x" * 30_000]] * 50})
    with pytest.raises(TooLargeError, match="unpacked"):
        opened(path)
    path = saved({"Data": [["Na"], [5]]})
    with ZipFile(path, "a", ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * 10**6)
    with pytest.raises(TooLargeError, match="unpacked"):
        opened(path)


@pytest.mark.parametrize(
    ("part", "old", "new"),
    [
        ("sheet1.xml", b"<v>0</v>", b"<v>99</v>"),
        ("sheet1.xml", b"<v>5</v>", b"<f>2+3</f>"),
        ("sheet1.xml", b"</sheetData>", b"<row"),
        ("sheet1.xml", b'r="A2"', b'r = "xfd900000"'),
        ("sheet1.xml", b'r="A2"', b'r="A99999999999999999999"'),
        ("sheet1.xml", b'r="A2"', b'r="AAAAAAAAAAAAAAAAAAAA2"'),
        ("sheet1.xml", b'r="A2"', b'r="XFD900000" x="/>"'),
        ("sharedStrings.xml", b'uniqueCount="1"', b'uniqueCount="99999999999"'),
    ],
)
def test_a_damaged_workbook_is_refused(saved, tmp_path, part, old, new):
    path = tmp_path / "damaged.xlsx"
    with ZipFile(saved({"Data": [["Na"], [5]]})) as sound, ZipFile(path, "w") as damaged:
        for name in sound.namelist():
            content = sound.read(name)
            damaged.writestr(name, content.replace(old, new) if name.endswith(part) else content)
    with pytest.raises(InvalidInputError):
        opened(path)


def test_lines_and_ids_in_a_workbook(saved):
    rows = read(saved({"Data": {3: [None, "id", "Na"], 5: [None, 7, 5], 6: [None, "1E5", True]}}))
    assert [(row.line, row.id, bool(row.feed)) for row in rows] == [
        (6, "7", True),
        (7, "1E5", False),
    ]


CELLS = st.sampled_from(
    ["Na", "id", "unit", "rsd", "5", "1,234", "<", '"', "", "g/L", "1e999", "#"]
)


@settings(
    derandomize=True, max_examples=150, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(st.lists(st.lists(CELLS | st.text(max_size=4), max_size=4), max_size=4))
def test_any_text_gives_rows_or_a_clear_error(saved, rows):
    try:
        result = read(saved("Na;" + "\n".join(map(";".join, rows))))
    except InvalidInputError:
        return
    assert all((row.feed is None) != (row.error is None) for row in result)


def test_formatting_alone_changes_nothing(tmp_path):
    with Workbook(tmp_path / "styled.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["Na", "date", "time"])
        sheet.write(1, 0, 5)
        sheet.write(1, 1, 45000, workbook.add_format({"num_format": "yyyy-mm-dd"}))
        sheet.write(1, 2, 1.5, workbook.add_format({"num_format": "[h]:mm"}))
        sheet.write_blank(1_040_000, 16_000, None, workbook.add_format({"bold": True}))
    (row,) = read(tmp_path / "styled.xlsx")
    assert row.feed.composition == {"Na": 5}


def test_an_impossible_date_is_refused(tmp_path):
    with Workbook(tmp_path / "dated.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_column(0, 0, ["Na", 5])
        sheet.write(1, 1, -1e18, workbook.add_format({"num_format": "[h]:mm"}))
    with pytest.raises(InvalidInputError, match="impossible date"):
        read(tmp_path / "dated.xlsx")


def test_the_example_in_the_manual(saved):
    manual = (Path(__file__).parents[2] / "docs/files.md").read_text(encoding="utf-8")
    (row,) = read(saved(manual.split("```csv")[1].split("```")[0]), unit=None)
    assert (row.id, row.feed.volume_l, row.feed.below_detection) == ("007", 1000, ("Cl",))
    assert row.feed.composition["Na"] == pytest.approx(124 / 22.99, rel=1e-4)
    turned = read(saved(manual.split("```csv")[2].split("```")[0]), unit=None)
    assert [(row.id, row.feed.composition["Na"]) for row in turned] == [
        ("AP-107", 5.39),
        ("AN-102", 6.1),
    ]
    (long,) = read(saved(manual.split("```csv")[3].split("```")[0]), unit=None)
    assert (long.id, long.feed.below_detection) == ("A", ("Cl",))


def test_the_feed_in_the_manual(saved):
    manual = (Path(__file__).parents[2] / "docs/feeds.md").read_text(encoding="utf-8")
    (row,) = read(saved(manual.split("```json")[1].split("```")[0]), unit=None)
    assert (row.id, row.feed.volume_l, row.feed.composition["Na"]) == ("AP-107", 1000, 5.392)
