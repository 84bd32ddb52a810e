"""The Dockerfile's own install and start steps, with no Docker engine and outside the checkout."""

import csv
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import httpx2 as httpx
import pytest

from tests.deploy.processes import ROOT, eventually, free_port, started

pytestmark = pytest.mark.deploy

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"


def stages():
    """For each stage, the arguments of each kind of instruction."""
    found = []
    for line in (ROOT / "Dockerfile").read_text().replace("\\\n", " ").splitlines():
        if line and not line.startswith("#"):
            word, _, rest = line.partition(" ")
            if word == "FROM":
                found.append({})
            found[-1].setdefault(word, []).append(rest)
    return found


def assignments(lines):
    return dict(pair.split("=") for line in lines for pair in line.split())


@pytest.fixture
def root():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # where the image's user can look
        Path(folder).chmod(0o755)
        yield Path(folder)


def install(build, root):
    source = root / "source"
    source.mkdir()
    admitted = re.findall(r"^!(.+)$", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    for line in build["COPY"]:
        *names, target = line.split()
        for name in names:
            assert name in admitted
            if (ROOT / name).is_dir():
                shutil.copytree(ROOT / name, source / target, ignore=lambda *_: ["__pycache__"])
            else:
                shutil.copy(ROOT / name, source / target)
    variables = os.environ | assignments(build["ARG"]) | {"PYTHONPATH": ""}
    for line in build["RUN"]:
        script = line.replace("python -m", "/usr/bin/python3 -m")  # any user may run this one
        script = script.replace("/opt/vitrify", f"{root}/opt/vitrify")
        subprocess.run(["sh", "-c", script], cwd=source, env=variables, check=True, umask=0o022)
    shutil.rmtree(source)


def test_the_image_installs_starts_formulates_and_stops(root, feed):
    _, build, final = stages()
    install(build, root)

    port = str(free_port())
    user, group = map(int, final["USER"][0].split(":"))
    assert user != 0
    data = root / "data"
    data.mkdir(mode=0o700)
    variables = {
        name: re.sub(r"^/", f"{root}/", value).replace("$PATH", SYSTEM_PATH)
        for name, value in assignments(final["ENV"]).items()
    }
    inside = {"env": variables | {"HOME": str(data), "VITRIFY_WORKERS": "1"}, "cwd": data}
    if os.geteuid() == 0:
        os.chown(data, user, group)
        inside |= {"user": user, "group": group, "extra_groups": []}

    def on_loopback(line):
        return json.loads(line.replace("0.0.0.0", "127.0.0.1").replace("8000", port))

    health_check = on_loopback(final["HEALTHCHECK"][0].partition("CMD")[2])

    def is_healthy():
        return subprocess.run(health_check, capture_output=True, **inside).returncode == 0

    assert not is_healthy()
    entry = on_loopback(final["ENTRYPOINT"][0])
    with started([*entry, *on_loopback(final["CMD"][0])], **inside) as server:
        eventually(lambda: server.poll() is not None or is_healthy(), within_s=120)
        assert server.poll() is None
        headers = {"Authorization": f"Bearer {(data / 'admin.key').read_text().strip()}"}
        url = f"http://127.0.0.1:{port}"
        with httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as client:
            recipe = client.post("/v1/optimize", json={"feed": feed}).json()
            assert (recipe["status"], recipe["engine"]) == ("optimal", "gekko")
            for path in ("/", "/docs", "/metrics"):
                assert client.get(path, follow_redirects=True).status_code == 200, path
        (data / "feed.json").write_text(json.dumps(feed))
        (data / "feeds.csv").write_text(
            "\n".join(
                ",".join(map(str, row)) for row in zip(*feed["composition"].items(), strict=True)
            )
        )

        def optimize(*arguments):
            return subprocess.check_output([*entry, "optimize", *arguments], text=True, **inside)

        assert json.loads(optimize("feed.json"))["additions"] == recipe["additions"]
        (row,) = csv.DictReader(optimize("feeds.csv", "--unit", "mol/L").splitlines())
        assert float(row["waste_loading"]) == pytest.approx(recipe["waste_loading"], abs=1e-3)
        subprocess.run([*entry, "backup", "copy.db"], check=True, **inside)
    assert server.returncode == 0
