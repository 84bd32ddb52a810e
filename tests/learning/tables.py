"""Tables of glasses for the tests of training."""

from pathlib import Path

from bench.honesty import table_of
from tests.surrogates.samples import COMPONENTS, glasses

ROOT = Path(__file__).parents[2]
CASES = ROOT / "tests" / "data" / "cases"


def table_in(path):
    return table_of(path.read_text())


def text_with(columns, repeats=1):
    """These columns, beside glasses that each fill `repeats` lines."""
    count = len(next(iter(columns.values())))
    rows = zip(*glasses(count).repeat(repeats, axis=0)[:count].T, *columns.values(), strict=True)
    return "\n".join(",".join(map(str, row)) for row in [(*COMPONENTS, *columns), *rows])


def table_with(columns, repeats=1):
    return table_of(text_with(columns, repeats))
