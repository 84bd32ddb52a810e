"""Bounds in a stored dataset."""

import json

from tests.learning.tables import text_with
from tests.surrogates.samples import simulated


def test_the_record_counts_the_bounds(vitrify, tmp_path):
    values = simulated(30).values
    low, high = sorted(values)[2], sorted(values)[-4]
    cells = [f"<{low}" if it < low else f">{high}" if it > high else it for it in values]
    (file := tmp_path / "lab.csv").write_text(text_with({"vht (g/m2/d)": cells}))
    vitrify("datasets", "add", "lab", file, "--origin", "simulated")
    said = vitrify("models", "train", "vht", "--dataset", "lab", "--target", "vht", "--log")
    assert "2 are bounds with `<`, and 3 with `>`" in said
    data = json.loads(vitrify("models", "show", "vht", 1))["record"]["data"]
    assert (data["below_detection"], data["above_range"]) == (2, 3)
