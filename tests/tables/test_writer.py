import csv
import io
import json
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from vitrify.errors import InvalidInputError
from vitrify.tables.writer import encoded, format_of, joined, stream_table

HEADER = ["id", "loading"]
IDS = ["007", "1E5", "=1+1", "@SUM(A1)", "{=1}", "<r>a&b</r>", "http://a.example", "Na₂O"]
BATCHES = [[], [(name, np.float64(-0.25)) for name in IDS], [("null", float("nan")), ("b", None)]]
TEXT = st.text() | st.lists(st.sampled_from(['"', "\\", "null", "],[", "\1", "\n", ";", "="])).map(
    "".join
)
FIGURE = st.floats(allow_nan=False, allow_infinity=False) | st.booleans()


def written(format, batches=BATCHES):
    return b"".join(stream_table(format, HEADER, iter(batches)))


def test_csv_keeps_ids_and_disarms_formulas():
    lines = written("csv").decode().splitlines()
    assert lines[:4] == ["id,loading", "007,-0.25", "1E5,-0.25", "'=1+1,-0.25"]
    assert lines[-2:] == ["null,", "b,"]


@pytest.mark.parametrize(("format", "delimiter"), [("csv", ","), ("tsv", "\t")])
@settings(derandomize=True, max_examples=100, deadline=None)
@given(rows=st.lists(st.tuples(TEXT, st.floats(allow_nan=False, allow_infinity=False))))
def test_the_csv_module_reads_back_what_was_written(format, delimiter, rows):
    file = io.StringIO(written(format, [rows]).decode(), newline="")
    _, *read = csv.reader(file, delimiter=delimiter, strict=True)
    for (text, number), cells in zip(rows, read, strict=True):
        parts = ("'" * it.lstrip().startswith(tuple("=+-@＝＋－＠")) + it for it in text.split(";"))
        safe = ";".join(parts)
        assert (cells[0], float(cells[1])) == ("'" * safe.startswith(("\t", "\r")) + safe, number)


def test_json_lines():
    records = [json.loads(line) for line in written("jsonl").splitlines()]
    assert records[:-2] == [{"id": name, "loading": -0.25} for name in IDS]
    assert records[-2] == {"id": "null", "loading": None}


def test_a_json_array_holds_the_same_records():
    assert json.loads(written("json")) == list(map(json.loads, written("jsonl").splitlines()))
    assert json.loads(written("json", [])) == []


def test_an_unknown_suffix_is_told_every_format():
    with pytest.raises(InvalidInputError, match=r"\.csv, \.tsv, \.xlsx, \.jsonl, \.json$"):
        format_of("x.txt")


def cells_of(content):
    with ZipFile(io.BytesIO(content)) as archive:
        for name in archive.namelist():
            ElementTree.fromstring(archive.read(name))
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    return workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()


def test_a_workbook_holds_ids_as_text():
    rows = cells_of(written("xlsx"))
    assert rows == [HEADER, *([name, -0.25] for name in IDS), ["null", ""], ["b", ""]]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(TEXT | st.sampled_from(["_x0041_", " a\r\n", "true"]), FIGURE)))
def test_calamine_reads_back_what_was_written(rows):
    assert cells_of(written("xlsx", [rows]))[1:] == list(map(list, rows))


def test_a_workbook_for_millions_of_cells():
    piece = encoded("xlsx", HEADER, [[None, True], ["a", False]])
    content = b"".join(joined("xlsx", HEADER, [piece], row_count=10**8))
    assert cells_of(content) == [HEADER, ["", True], ["a", False]]
