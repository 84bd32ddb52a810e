"""Record a small installation of this release: `python -m tests.stored.record NAME`.

Run it once when a stored format changes. Never replace the files of an earlier release.
"""

import json
import lzma
import sys
import tempfile
from pathlib import Path

from bench.common import running_service
from bench.missions import wait_for
from models import simulation
from models.rebuild import PLANT
from vitrify.store.backup import back_up

FEED = PLANT.reference_feeds[0].model_dump(mode="json", exclude_defaults=True)
FAMILIES = (
    {"family": "gpr", "kernel": "matern + dot", "inducing_points": 20},
    {"family": "svr"},
    {"family": "mlp"},
    {"family": "gbt"},
    {"family": "pqm"},
)


def use(client):
    """Store something of every kind, and return the paths from which it can be read."""

    def post(path, body):
        reply = client.post(f"/v1/{path}", json=body)
        assert reply.status_code < 300 or "id" in reply.json(), reply.text
        return reply

    recipe = post("optimize", {"feed": FEED}).json()
    added = {addition["chemical"]: addition["mass_kg"] for addition in recipe["additions"]}
    post("optimize", {"feed": FEED, "min_waste_loading": 0.5})
    post(f"formulations/{recipe['id']}/corrections", {"volume_l": 1050, "added_kg": added})
    post("verify", {"feed": FEED, "additions_kg": added, "formulation_id": recipe["id"]})
    measured = {"formulation_id": recipe["id"], "values": {"viscosity": 6.1}, "simulated": True}
    post("measurements", {"measurements": [measured]})
    batch = post("batches", {"feeds": [FEED, FEED | {"composition": {"Na": 5}}]}).headers[
        "location"
    ]
    wait_for(client, batch)
    (dataset,) = client.get("/v1/datasets").json()
    model = PLANT.properties["pct"].model
    for surrogate in FAMILIES:
        training = {
            "model": model,
            "datasets": [{"name": dataset["name"]}],
            "target": "pct",
            "scale": simulation.SCALES["pct"],
            "settings": {"surrogate": surrogate},
        }
        wait_for(client, post("trainings", training).headers["location"])
    post(f"models/{model}/promote", {"version": 1 + len(FAMILIES), "reason": "a sample"})
    post("optimize", {"feed": FEED, "engine": "sqp", "max_chemicals": 7})
    history = client.get("/v1/formulations").json()["formulations"]
    return [
        *(f"/v1/formulations/{line['id']}" for line in history),
        f"/v1/formulations/{recipe['id']}/steps",
        f"{batch}/results?format=json",
        f"/v1/models/{model}/history",
        f"/v1/plants/{PLANT.name}",
        "/v1/datasets",
        "/v1/measurements",
    ]


if __name__ == "__main__":
    target = Path(__file__).with_name(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder:
        database, copy = Path(folder, "vitrify.db"), Path(folder, "copy.db")
        with running_service(VITRIFY_DATA_DIR=folder) as client:
            answers = {path: client.get(path).raise_for_status().json() for path in use(client)}
        back_up(database, copy)
        target.with_suffix(".db.xz").write_bytes(lzma.compress(copy.read_bytes()))
    target.with_suffix(".json").write_text(json.dumps(answers) + "\n")
