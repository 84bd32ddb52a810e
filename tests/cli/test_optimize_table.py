import csv
import io
import json

import pytest
from click.testing import CliRunner

from vitrify.cli import main
from vitrify.pool import background

TABLE = "id,Na,Al,K,SO4,Cl\n007,5.392,0.3381,0.1015,0.04893,0.07307\nbad,5,x,0.1,0.05,0.07\n"


@pytest.fixture
def run(environment, monkeypatch):
    monkeypatch.setattr(background, "WorkerPool", None)  # a small file needs no workers

    def run(*arguments, text=TABLE):
        arguments = ["optimize", "-", "--unit", "mol/L", *map(str, arguments)]
        return CliRunner().invoke(main, arguments, text, env=environment, catch_exceptions=False)

    return run


def test_a_table_gives_csv_on_standard_output_and_an_account_beside_it(run):
    result = run("--confidence", 0.95, "--unavailable", "zircon")
    good, bad = csv.DictReader(io.StringIO(result.stdout))
    assert (result.exit_code, good["id"], bad["status"]) == (0, "007", "invalid")
    assert (good["confidence"], good["additions_kg.zircon"]) == ("0.95", "0.0")
    assert "1 optimal, 1 invalid" in result.stderr
    assert "simulated" in result.stderr
    assert "% overall" in result.stderr


def test_the_suffix_chooses_the_format(run, tmp_path, feed):
    run("-o", tmp_path / "out.json", "--min-waste-loading", 0.6)
    rows = json.loads((tmp_path / "out.json").read_bytes())
    assert [row["status"] for row in rows] == ["infeasible", "invalid"]
    run("-o", tmp_path / "one.tsv", text=json.dumps({"feed": feed}))
    assert (tmp_path / "one.tsv").read_text().splitlines()[1].startswith(f"{feed['id']}\toptimal")
    assert ".xlsx" in run("-o", tmp_path / "out.pdf").stderr


def test_flags_apply_to_one_request_and_never_overrule_it(run, feed):
    answer = json.loads(run("--engine", "sqp", text=json.dumps(feed)).stdout)
    assert answer["engine"] == "sqp"
    clash = run("--engine", "sqp", text=json.dumps({"feed": feed, "engine": "gekko"}))
    assert clash.exit_code == 1
    assert "engine: the file gives another value" in clash.stderr


def test_masses_and_costs_carry_no_noise(run):
    rows = "".join(f"f{row},5.{row},0.3,0.1,0.05,0.07\n" for row in range(8))
    for row in csv.DictReader(io.StringIO(run(text="id,Na,Al,K,SO4,Cl\n" + rows).stdout)):
        assert row["glass_mass_kg"] == "1000.0"
        assert float(row["cost"]) == round(float(row["cost"]), 8)


def test_a_link_is_written_through_and_its_target_keeps_its_mode(run, tmp_path):
    (target := tmp_path / "elsewhere/recipes").parent.mkdir()
    target.touch(0o600)
    (link := tmp_path / "out.csv").symlink_to(target)
    run("-o", link)
    assert link.is_symlink() and target.read_text().startswith("id,status")
    assert (target.stat().st_mode & 0o777, list(target.parent.iterdir())) == (0o600, [target])
