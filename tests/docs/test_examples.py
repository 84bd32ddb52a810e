"""The manual's examples, run straight from its pages against a real service."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bench.__main__ import with_tables
from tests.deploy.processes import ROOT, eventually, started

needs_curl = pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")


@pytest.fixture(scope="module")
def run_page(tmp_path_factory):
    """Runs a page's `sh` blocks in one shell, and gives the JSON replies that they print."""
    folder = tmp_path_factory.mktemp("examples")
    log, serve = folder / "log", [sys.executable, "-m", "vitrify.cli", "serve", "--port", "0"]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = os.environ | {"VITRIFY_WORKERS": "1", "PATH": path, "no_proxy": "127.0.0.1"}
    with log.open("w") as output, started(serve, cwd=folder, env=variables, stdout=output):
        eventually(lambda: "curl" in log.read_text())
        url = re.search(r"Listening on (\S+)", log.read_text())[1]
        known = {"URL": url, "KEY": (folder / "vitrify-data/admin.key").read_text().strip()}

        (folder / "examples").symlink_to(ROOT / "examples")

        def run(page, as_text=False):
            blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
            script = "".join(blocks).replace("http://127.0.0.1:8000", url)
            done = subprocess.run(
                ["sh", "-ec", script],
                cwd=folder,
                env=variables | known,
                capture_output=True,
                text=True,
                timeout=120,
            )
            assert done.returncode == 0, done.stdout[-1000:] + done.stderr
            if as_text:
                return done.stdout
            replies, rest = [], done.stdout.strip()
            while rest:
                reply, end = json.JSONDecoder().raw_decode(rest)
                replies.append(reply)
                rest = rest[end:].lstrip()
            return replies

        yield run


@needs_curl
def test_the_api_page(run_page):
    recipe, made = run_page("api.md")
    assert (recipe["feed_id"], recipe["status"]) == ("AP-107", "optimal")
    assert made["acceptable"]


@needs_curl
def test_the_page_on_access(run_page):
    said = run_page("access.md", as_text=True)
    assert re.findall(r'"allow_simulated":(\w+)', said) == ["false", "true"]


@needs_curl
def test_the_page_on_monitoring(run_page):
    assert run_page("monitoring.md", as_text=True) == "vitrify_database_up 1.0\n"


@needs_curl
def test_the_page_on_real_batches(run_page):
    corrected, steps, verdict, explained, flexibility, sampled = run_page("real-batches.md")
    spread = sampled["waste_loading_sd"]
    assert spread["sampled"] == pytest.approx(spread["first_order"], rel=0.1)
    assert verdict["acceptable"] == (not verdict["broken"])
    assert corrected["feed_volume_l"] == 1150
    first, second = steps["formulations"]
    assert second["id"] == corrected["id"]
    assert explained["waste_loading"] == pytest.approx(first["waste_loading"], abs=1e-4)
    assert flexibility["loading"]["index"] > flexibility["recipe"]["index"] > 0


def test_the_table_of_routes_names_every_resource(client):
    page = (ROOT / "docs/api.md").read_text()
    table = "".join(line for line in page.splitlines() if line.startswith("| `/"))
    paths = client.app.openapi()["paths"]
    resources = {re.match(r"(/v1)?/[^/]+", path)[0] for path in paths}
    assert {name for name in resources if not re.search(f"`{name}[`/]", table)} == set()
    for linked in re.findall(r"\]\(([\w-]+\.md)", table):
        assert (ROOT / "docs" / linked).is_file()


@needs_curl
def test_the_page_on_batches(run_page):
    rows = [line.split(",")[:2] for line in run_page("batches.md", as_text=True).splitlines()]
    assert rows == [["id", "status"], ["AP-107", "optimal"], ["AP-102", "optimal"]]


def test_the_page_on_files(run_page):
    assert '"volume_l": 4000.0' in run_page("files.md", as_text=True)


@needs_curl
def test_the_page_on_operations(run_page):
    _, running = run_page("operations.md")
    assert {job["state"] for job in running["jobs"]} <= {"running"}


def test_the_runbook(run_page):
    """Its `shell` blocks need Docker, and are not run."""
    said = run_page("runbook.md", as_text=True)
    assert re.search("Wrote .*Restored .*demo-law.*up to date", said, re.DOTALL)


@needs_curl
def test_the_page_on_engines(run_page):
    (front,) = run_page("engines.md")
    costs, loadings = (
        [point[key] for point in front["points"]] for key in ("cost", "waste_loading")
    )
    assert len(costs) > 2
    assert (costs, loadings) == (sorted(costs), sorted(loadings))


def test_the_readme_formulates_the_tanks_with_no_server(tmp_path):
    (line,) = re.findall(
        r"^\.venv/bin/vitrify (optimize .*)", (ROOT / "README.md").read_text(), re.M
    )
    variables = os.environ | {"VITRIFY_DATA_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "vitrify.cli", *line.split()]
    rows = subprocess.check_output(command, cwd=ROOT, env=variables, text=True).splitlines()
    tanks = (ROOT / line.split()[1]).read_text().splitlines()
    assert [row.split(",")[:2] for row in rows[1:]] == [
        [tank.split(",")[0], "optimal"] for tank in tanks[1:]
    ]


def test_every_link_leads_to_a_file_and_a_heading():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                anchors = [re.sub(r"[^\w -]", "", own).replace(" ", "-") for own in headings]
                assert anchor in anchors, (page.name, path, anchor)


def test_a_benchmark_rewrites_its_own_table_and_nothing_else():
    page = "Text\n\n<!-- one -->\n| old |\n\nMore\n\n<!-- two -->\n| kept |\n"
    printed = "  progress\n<!-- one -->\n| new |\n  progress\n| newer |\n"
    assert with_tables(page, printed) == page.replace("| old |", "| new |\n| newer |")
    with pytest.raises(LookupError, match="three"):
        with_tables(page, "<!-- three -->\n| lost |\n")
