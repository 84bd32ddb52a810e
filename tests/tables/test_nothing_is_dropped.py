"""With an unknown column or line of figures added, a file never silently gives the same answer."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.tables.test_feeds import read
from tests.tables.test_untidy import sheet
from vitrify.errors import InvalidInputError
from vitrify.tables.glasses import read_glass_table
from vitrify.tables.measurements import read_measurement_table
from vitrify.tables.source import Source


def as_feeds(path):
    return [row[1:] for row in read(path)]


def as_glasses(path):
    table = read_glass_table(Source(path))
    return table.glasses.tolist(), [(it, table.texts(it)) for it in table.headings], table.notes


def as_measurements(path):
    table = read_measurement_table(Source(path), ["viscosity"], 100)
    return list(table.rows.values()), table.notes


GOOD = [
    (as_feeds, "id,Na,Al,SO4\nA1,5.4,0.3,0.05\nA2,6.1,0.4,0.11"),
    (as_feeds, "Analyte,A1,A2\nNa,5.4,6.1\nAl,0.3,0.4\nSO4,0.05,0.11"),
    (as_feeds, "Na,5.4\nAl,0.3\nSO4,0.05"),
    (as_feeds, "Sample,Analyte,Result\nA1,Na,5.4\nA1,Al,0.3\nA2,Na,6.1\nA2,Al,0.4"),
    (as_glasses, "id,SiO2,Na2O,pct\nG1,70,30,1.5\nG2,75,25,0.5"),
    (as_glasses, "Oxide,G1,G2\nSiO2,70,75\nNa2O,30,25\npct,1.5,0.5"),
    (as_glasses, "Glass,Oxide,Value\nG1,SiO2,70\nG1,Na2O,30"),
    (as_measurements, "formulation_id,viscosity\nf_1,4.5\nf_2,5.5"),
]
# Letters that spell no harmless word, and the headings of real files.
NAMES = st.text("bcfgjkquvxyzBCFKQUVXYZ", min_size=2, max_size=8) | st.sampled_from(
    ["Transfer volume", "DF", "Total Cr", "U-238", "Mass in tank", "Na total", "PO4 (ppm)", "Zr*"]
)
FIGURES = st.sampled_from(["7", "0.3", "4000", "2e3", "<0.5", ">100", "12%", "900 L", "-3", "2000"])


@st.composite
def with_more(draw):
    reader, text = draw(st.sampled_from(GOOD))
    rows, name, figure = [line.split(",") for line in text.split("\n")], draw(NAMES), draw(FIGURES)
    is_column, width = draw(st.booleans()), len(rows[0])
    more = [list(cells) for cells in rows]
    if is_column:
        at, filled = draw(st.integers(0, width)), draw(st.integers(1, len(rows) - 1))
        for row, cells in enumerate(more):
            cells.insert(at, figure if row == filled else draw(st.sampled_from(["", figure])))
        more[0][at] = name
    else:
        mark, gap = draw(st.sampled_from(["", "# ", "* "])), draw(st.sampled_from([",", " ", ": "]))
        line = f"{mark}{name}{gap}{figure}".split(",") + [figure] * draw(st.integers(0, width - 2))
        more.insert(draw(st.integers(0, len(rows))), [""] * draw(st.integers(0, 1)) + line)
    forms = [_as_csv, lambda own: {"Data": sheet(_as_csv(own))}]
    save = draw(
        st.sampled_from(forms + [_as_json] * (is_column and text[:2] in ("id", "Sa", "fo")))
    )
    return reader, save(rows), save(more)


def _as_csv(rows):
    return "\n".join(map(",".join, rows))


def _as_json(rows):
    return json.dumps([dict(zip(rows[0], cells, strict=True)) for cells in rows[1:]])


@pytest.mark.parametrize("count", [600, pytest.param(6000, marks=pytest.mark.slow)])
def test_more_figures_never_give_the_same_answer(saved, count):
    @settings(
        derandomize=True, max_examples=count, deadline=None, suppress_health_check=HealthCheck
    )
    @given(with_more())
    def check(case):
        reader, good, changed = case
        before = reader(saved(good))
        try:
            after = reader(saved(changed))
        except InvalidInputError:
            return
        assert after != before, changed

    check()
