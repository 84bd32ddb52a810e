"""Measurement files as laboratories save them."""

import pytest

from vitrify.errors import InvalidInputError
from vitrify.tables.measurements import read_measurement_table
from vitrify.tables.source import Source


@pytest.fixture
def read(tmp_path):
    def read(heading, *cells):
        rows = "".join(f'f_{row},5.1,"{cell}",fine\n' for row, cell in enumerate(cells))
        (path := tmp_path / "lab.csv").write_text(
            f"formulation,viscosity,{heading},Remarks\n{rows}"
        )
        found = read_measurement_table(Source(path), ["viscosity"], 100).rows
        return [row.get(heading) for row in found.values()]

    return read


@pytest.mark.parametrize(
    "cells",
    [
        ("2026-04-02", "2026-03-14 14:30"),
        ("02/04/2026", "14/03/2026 14:30"),
        ("4/2/2026", "3/14/2026 2:30 PM"),
        ("02.04.2026", "14.03.2026 14:30:00"),
        ("2026/04/02", "2026/03/14 14:30"),
        ("2 Apr 2026", "14 Mar 2026 14:30"),
        ("46114", "46095.6041666667"),
    ],
)
def test_dates_in_any_usual_form(read, cells):
    assert read("measured_at", *cells, "") == ["2026-04-02T00:00:00", "2026-03-14T14:30:00", None]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (
            ("03/03/2026", "02/04/2026"),
            "line 3: '02/04/2026' could have the day or the month first",
        ),
        (("14/03/2026", "03/14/2026"), "line 3: '03/14/2026' is not a date like those above"),
        (("14/03/2026 25:00",), "line 2: .* is not a date;"),
    ],
)
def test_a_doubtful_date_is_refused_by_its_line(read, cells, cause):
    with pytest.raises(InvalidInputError, match=cause):
        read("measured_at", *cells)


def test_keywords_in_any_case(read):
    assert read("composition", "Analyzed", "As made", "PLANNED") == [
        "analysed",
        "as_made",
        "planned",
    ]


def test_one_sample_has_one_name_however_it_was_saved(read):
    assert read("sample", "Mu\u0308ller\u00a01", "M\u00fcller 1") == ["M\u00fcller 1"] * 2
