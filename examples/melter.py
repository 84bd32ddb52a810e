"""A simulated melter whose viscosity shifts, and the service that notices and learns.

From the repository's root: `python -m examples.melter`. It starts a service of its own on loopback,
with its data in a temporary folder, and talks to it over HTTP alone. Every value is simulated.
"""

import argparse
import time
from pathlib import Path

import numpy as np

from bench.common import running_service
from models import simulation
from vitrify.uncertainty.property_model import from_modelled

SHIFT = 0.3  # in ln viscosity
POURS_BEFORE, POURS_SHIFTED, POURS_AFTER = 40, 100, 40
WEIGHING_RSD = 0.002


class Melter:
    def __init__(self, client, seed):
        self.client, self.rng, self.shift = client, np.random.default_rng(seed), 0.0
        self.feeds = [
            {"id": f"feed-{row}", "unit": "mol/L", "volume_l": 1000, "composition": composition}
            for row, composition in enumerate(simulation.draw_feeds(1000, seed))
        ]
        self.pours, self.events = [], {}

    def post(self, path, body):
        return self.client.post(f"/v1/{path}", json=body).raise_for_status().json()

    def job(self, path, body):
        location = self.client.post(f"/v1/{path}", json=body).raise_for_status().headers["location"]
        while (job := self.client.get(location).json())["state"] in ("queued", "running"):
            time.sleep(0.2)
        if job["state"] != "succeeded":
            raise SystemExit(f"{path}: {job['error']}")
        return job

    def note(self, event, detail):
        self.events.setdefault(event, len(self.pours) + 0.5)
        print(f"after {len(self.pours):3} pours, {event}: {detail}", flush=True)

    def measure(self, glass, /, **specimen):
        """Send what the laboratory finds on a glass, and return its viscosity as stored."""
        fractions = np.array([[glass.get(oxide, 0) for oxide in simulation.COMPONENTS]])
        values = {}
        for name, scale in simulation.SCALES.items():
            value = simulation.measure(name, fractions, self.rng) + self.shift * (
                name == "viscosity"
            )
            values[name] = float(from_modelled(value, scale)[0])
        specimen |= {"values": values, "simulated": True, "source": "simulated melter"}
        receipt = self.post("measurements", {"measurements": [specimen]})
        for alarm in receipt["alarms"]:
            self.note(
                "alarm", f"{alarm['property']} {alarm['cause']}, {alarm['widening']:.1f}× wider"
            )
        return receipt["measurements"][0]

    def pour(self):
        """Formulate, weigh, verify and measure one batch."""
        feed = self.feeds.pop()
        answer = self.client.post("/v1/optimize", json={"feed": feed, "engine": "sqp"})
        if answer.status_code == 422:
            print(f"{feed['id']} has no recipe")
            return
        recipe = answer.raise_for_status().json()
        weighed = {
            addition["chemical"]: addition["mass_kg"] * self.rng.normal(1, WEIGHING_RSD)
            for addition in recipe["additions"]
        }
        link = {"formulation_id": recipe["id"]}
        made = self.post("verify", {"feed": feed, "additions_kg": weighed, **link})
        pour = self.measure(made["glass"], **link)
        drift = self.client.get("/v1/drift").json()["properties"]
        evidence = next(it for it in drift if it["property"] == "viscosity")["evidence"]
        self.pours.append(pour | {"evidence": evidence})

    def melt_experiments(self):
        suggested = self.job("experiments", {"feeds": self.feeds[:5], "count": 5})["glasses"]
        for experiment in suggested:
            self.measure(experiment["composition"], glass=experiment["composition"])
        print(f"the laboratory melted {len(suggested)} suggested glasses")

    def retrain_and_promote(self):
        result = self.job("retrainings", {"property": "viscosity"})["result"]
        steps = ", ".join(f"{shift['step']:+.2f}" for shift in result["shifts"])
        errors = [result["contest"][side]["rmse"] for side in ("challenger", "champion")]
        print(f"retrained: shift {steps}; held-out error {errors[0]:.3f} against {errors[1]:.3f}")
        promotion = {"version": result["version"], "reason": "it has learnt the shift"}
        self.post(f"models/{result['model']}/promote", promotion)
        self.note("promoted", f"version {result['version']}")


def plot(melter, path):
    from matplotlib.figure import Figure

    pours, number = melter.pours, np.arange(1, len(melter.pours) + 1)
    measured = np.array([pour["value"] for pour in pours])
    predicted = np.array([pour["expected"]["value"] for pour in pours])
    low, high = np.array([pour["expected"]["interval"] for pour in pours]).T / predicted
    ratio = measured / predicted
    inside = (low <= ratio) & (ratio <= high)
    figure = Figure(figsize=(8, 5), layout="constrained")
    top, bottom = figure.subplots(2, sharex=True, height_ratios=(3, 1))
    top.fill_between(number, low, high, step="mid", color="#cfe0f0", label="90% interval given")
    top.plot(number[inside], ratio[inside], ".", color="#1f4e79", label="inside")
    top.plot(number[~inside], ratio[~inside], "x", color="#c0392b", ms=4, label="outside")
    top.set(title="A simulated melter", ylabel="viscosity, measured / predicted", yscale="log")
    top.set_yticks([0.5, 0.7, 1, 1.4, 2], ["0.5", "0.7", "1", "1.4", "2"])
    top.set(ylim=(0.42, 2.5), xlim=(0, len(pours) + 1))
    top.minorticks_off()
    top.legend(loc="lower center", ncols=3, framealpha=1)
    bottom.plot(number, [pour["evidence"] for pour in pours], color="#1f4e79")
    bottom.set(xlabel="pour", ylabel="evidence of drift\n(alarm at 1)", ylim=(0, 1))
    for event, at in melter.events.items():
        for axes in (top, bottom):
            axes.axvline(at, color="0.4", linewidth=0.8, linestyle="--")
        top.text(
            at + (-1 if event == "shift" else 1),
            2.3,
            event,
            ha="right" if event == "shift" else "left",
        )
    figure.savefig(path, dpi=100)
    print(
        f"inside its interval since the promotion: {inside[-POURS_AFTER:].mean():.0%}; see {path}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--output", type=Path, default=Path("melter.png"), help="the plot")
    asked = parser.parse_args()
    with running_service(VITRIFY_WORKERS="1") as client:
        # The retraining is asked for below, to show the call; by default it also starts by itself.
        plant = client.get("/v1/plants/demo-law").json()["definition"]
        plant["learning"] |= {"retrain_every": None, "retrain_in_alarm_every": None}
        melter = Melter(client, asked.seed)
        melter.post("plants", plant)
        for _ in range(POURS_BEFORE):
            melter.pour()
        melter.shift = SHIFT
        melter.note("shift", f"the true viscosity rises by {SHIFT} in ln units")
        for _ in range(POURS_SHIFTED):
            melter.pour()
        melter.melt_experiments()
        melter.retrain_and_promote()
        for _ in range(POURS_AFTER):
            melter.pour()
    plot(melter, asked.output)


if __name__ == "__main__":
    main()
