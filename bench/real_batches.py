"""A published batch, first-order margins against sampling, and prices against solving again."""

import csv
import json

import numpy as np

from bench.common import begin_table, report, starter_site
from models import simulation
from models.rebuild import PLANT
from vitrify.analysis.case import Case
from vitrify.analysis.explanation import explain
from vitrify.analysis.monte_carlo import simulate
from vitrify.analysis.verification import verify
from vitrify.engines.formulate import formulate
from vitrify.formulation.plant import Plant
from vitrify.formulation.request import OptimizeRequest, Options, VerifyRequest

SOURCES = simulation.STARTER / "sources"


def published_batch():
    real = json.loads((SOURCES / "an102_batch.json").read_text())
    verdict = verify(
        starter_site(), VerifyRequest(feed=real["feed"], additions_kg=real["additions_kg"])
    )
    oxide = max(
        abs(100 * verdict.glass[name] - own)
        for name, own in real["published_glass_wt_percent"].items()
    )
    loading = 100 * abs(verdict.waste_loading - real["published_loading"])
    report(
        "AN-102 against its published figures",
        f"loading off by {loading:.2f} wt%, an oxide by at most {oxide:.2f}",
        "0.1; 0.6",
        loading <= 0.1 and oxide <= 0.6,
    )


def sampling():
    """Two tanks have published errors. The others take the plant's 3%."""
    with (SOURCES / "tank_feeds_rsd.csv").open() as file:
        errors = {
            row.pop("id"): {k: float(v) for k, v in row.items()} for row in csv.DictReader(file)
        }
    site, off, held = starter_site(), [], []
    for feed in PLANT.reference_feeds:
        if rsd := errors.get(feed.id):
            feed = feed.model_copy(update={"volume_rsd": rsd.pop("volume"), "rsd": rsd})
        (outcome,) = formulate(site, [feed], Options(), 30)
        found = simulate(Case.of(site, OptimizeRequest(feed=feed)), outcome.batch, 10_000)
        off += [
            abs(s.first_order / s.sampled - 1)
            for s in (found.waste_loading_sd, *found.process_sd.values())
        ]
        held += found.limits_held.values()
    report(
        "First order against 10,000 samples, six tanks",
        f"standard deviations within {max(off):.1%}; each limit held in {min(held):.1%}",
        "10%; 90%",
        max(off) <= 0.1 and min(held) >= 0.9,
    )


def prices():
    """Against whole solves of an edited plant or feed: 0.02% more, with masses not rounded."""
    plant = PLANT.model_dump()
    for chemical in plant["chemicals"].values():
        chemical["resolution_kg"] = 0.0

    def loading(feed, name=None, factor=1.0):
        edited = json.loads(json.dumps(plant))
        if name:
            edited["properties"][name]["maximum"] *= factor
        return formulate(
            starter_site(Plant.model_validate(edited)), [feed], Options(engine="sqp"), 30
        )[0].batch.waste_loading

    limits, analytes = [], []
    for feed in PLANT.reference_feeds:
        told = explain(
            Case.of(starter_site(Plant.model_validate(plant)), OptimizeRequest(feed=feed))
        )
        for price in told.prices:
            name, _, side = price.limit.partition(".")
            if name in PLANT.properties and side == "maximum":
                step = 0.0002 * PLANT.properties[name].maximum
                limits.append(
                    price.loading_per_unit * step / (loading(feed, name, 1.0002) - loading(feed))
                )
        for name in ("Na", "Al", "K", "SO4", "Cl"):
            richer = feed.model_copy(
                update={"composition": feed.composition | {name: 1.0002 * feed.composition[name]}}
            )
            analytes.append(told.sensitivities[name] / 50 / (loading(richer) - loading(feed)))
    worst = [np.abs(np.subtract(ratios, 1)).max() for ratios in (limits, analytes)]
    report(
        "Against solving again with 0.02% more",
        f"{len(limits)} prices within {worst[0]:.2%}, "
        f"{len(analytes)} sensitivities within {worst[1]:.2%}",
        "5%",
        max(worst) <= 0.05,
    )


if __name__ == "__main__":
    begin_table("real_batches")
    published_batch()
    sampling()
    prices()
