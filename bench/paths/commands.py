"""Every command, from the start of its process to its end."""

import json
import re
import subprocess
import sys

import click
import joblib
import polars
from sklearn.linear_model import Ridge

from bench.paths.figures import against_peer, in_units, slowest, typical_s
from vitrify.cli import main as vitrify

PUBLISHED = {
    "model": "published",
    "unit": "Pa.s",
    "scale": "log",
    "source": "An invented example",
    "coefficients": {"linear": {"SiO2": 9.1, "Na2O": -9.6, "Others": 0}, "standard_error": 0.15},
    "valid_range": {"SiO2": [0.6, 0.8], "Na2O": [0.2, 0.4], "Others": [0, 0.01]},
}


def import_s(modules):
    return typical_s(
        lambda _: subprocess.check_call([sys.executable, "-c", f"import {modules}"]), 5
    )


def measure(subject):
    called, data = {"serve"}, subject.copy_of_data("commands")

    def run(line, **options):
        called.update(" ".join(line.split()[:length]) for length in (1, 2))
        return subject.run(*line.split(), **{"data": data} | options)

    def repeated_s(line, **options):
        return typical_s(lambda _: run(line, **options), 5, 3)

    bare_s, store_s = import_s("click"), import_s("click, numpy, pydantic, sqlalchemy")
    yield "`--help`", in_units(repeated_s("--help"), bare_s, "imports of Click")
    with subject.service(data) as ours, subject.peer_service() as theirs:
        yield "`serve`, until ready", against_peer(ours.ready_s, theirs.ready_s)

    few, results = subject.feed_file(6), subject.folder / "results.csv"
    peer_s = typical_s(lambda _: subject.run_peer(few, results), 5, 3)
    (subject.folder / "feed.json").write_text(json.dumps(subject.request()))
    yield (
        "`optimize`, one feed through Gekko",
        against_peer(repeated_s("optimize feed.json"), peer_s),
    )
    line = f"optimize {few.name} --unit {subject.unit} -o {results.name}"
    yield "`optimize`, six feeds", against_peer(repeated_s(line), peer_s)

    _write_inputs(subject, json.loads(run("optimize feed.json")[1]))
    model, log = subject.model, "--log" * (subject.scale == "log")
    column = f"--dataset glasses --target {subject.target} {log}"
    times_s = {"measurements add": run("measurements add measured.csv --simulated")[0]}
    first, second = re.findall(r"m_[0-9a-f]{24}", run("measurements list --limit 2")[1])[:2]
    for line in (
        "verify batch.json",
        f"inspect {few.name} --unit {subject.unit}",
        "datasets add again glasses.csv --origin simulated",
        *(f"{kind} list" for kind in ("datasets", "models", "plants", "keys")),
        "datasets show glasses",
        "datasets download glasses -o downloaded.csv",
        f"models show {model} 1",
        f"models export {model} 1 -o exported.model",
        f"models import {model} exported.model",
        f"models history {model}",
        "models add-published published.json",
        f"plants show {subject.plant.name}",
        "keys create somebody --role control_system",
        "keys simulated somebody allow",
        "keys revoke somebody",
        "measurements list",
        f"measurements correct {first} 0.5 --reason benchmark",
        f"measurements review reject {second} --reason benchmark",
        *("drift", "audit", "migrate", "openapi", "backup copy.backup"),
    ):
        name = " ".join(line.split()[: 1 + (line.split()[0] in _groups())])
        times_s[name] = run(line)[0]
    times_s["restore"] = run("restore copy.backup", data="restored")[0]
    print("  " + ", ".join(f"{name} {seconds:.2f}" for name, seconds in times_s.items()))
    yield "Commands that only read or store", slowest(times_s, store_s, "starts")

    seconds, _ = run(f"models train {model} {column}")
    yield "`models train`", in_units(seconds, store_s, "starts")
    version = max(own["version"] for own in json.loads(run(f"models list {model} --json")[1]))
    times_s = {
        "models review": run(f"models review {model} {version}", may_exit=(0, 1, 3))[0],
        "models promote": run(f"models promote {model} {version} --override --reason benchmark")[0],
        "models rollback": run(f"models rollback {model}")[0],
        "plants create": run("plants create other-plant.json")[0],
        "plants default": run(f"plants default {subject.plant.name}")[0],
        "plants retire": run("plants retire other")[0],
    }
    yield "Commands that change what serves", slowest(times_s, store_s, "starts")
    for name, line in {
        "`models import-estimator`": f"ridge ridge.joblib {column} --origin simulated",
        "`retrain`": f"{subject.target} --include-simulated",
        "`experiments`": f"{few.name} --unit {subject.unit} --count 10",
        "`compare`": f"glasses.csv --target {subject.target} {log}",
    }.items():
        seconds, _ = run(f"{name.strip('`')} {line}", may_exit=(0, 3))
        yield name, in_units(seconds, store_s, "starts")
    assert not (missed := _commands() - called), f"not timed: {missed}"


def _write_inputs(subject, recipe):
    folder, components = subject.folder, list(subject.plant.components)
    doses_kg = {dose["chemical"]: dose["mass_kg"] for dose in recipe["additions"]}
    (folder / "batch.json").write_text(json.dumps(subject.request(additions_kg=doses_kg)))
    (folder / "published.json").write_text(json.dumps(PUBLISHED))
    other = subject.plant.model_copy(update={"name": "other"})
    (folder / "other-plant.json").write_text(other.model_dump_json(exclude_defaults=True))
    measured = polars.DataFrame(subject.new_glasses, components, orient="row")
    values = polars.Series(subject.target, subject.new_values)
    measured.with_columns(values).write_csv(folder / "measured.csv")
    modelled = subject.site.predict(subject.new_glasses)[0][:, -1]
    joblib.dump(Ridge(1e-6).fit(subject.new_glasses, modelled), folder / "ridge.joblib")


def _groups():
    context = click.Context(vitrify)
    found = {name: vitrify.get_command(context, name) for name in vitrify.list_commands(context)}
    return {name: group for name, group in found.items() if isinstance(group, click.Group)}


def _commands():
    inner = {f"{name} {own}" for name, group in _groups().items() for own in group.commands}
    return inner | set(vitrify.list_commands(click.Context(vitrify)))
