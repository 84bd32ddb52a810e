"""The simulated truth behind the starter plant, and the glasses and feeds drawn from it.

The truth is five published models (see `demo-law/README.md`). Knowing it is what lets the promises
about intervals be tested. Nothing in the service imports this module.
"""

import csv
import json
from pathlib import Path

import numpy as np

STARTER = Path(__file__).parent / "demo-law"
PUBLISHED = json.loads((STARTER / "sources/published_models.json").read_text())
NOISE_SD = {
    "viscosity": 0.14,
    "conductivity": 0.07,
    "pct": 0.30,
    "so3_tolerance": 0.12,
    "k3_corrosion": 0.25,
}
SCALES = dict.fromkeys(NOISE_SD, "log") | {"so3_tolerance": "linear"}


def _read(name):
    with (STARTER / "sources" / name).open() as file:
        header, *rows = csv.reader(file)
    return tuple(header[1:]), np.array([row[1:] for row in rows], float)


COMPONENTS, REAL_GLASSES = _read("law_glasses.csv")
HIGHEST = REAL_GLASSES.max(axis=0)
LOWEST = np.where(REAL_GLASSES.min(axis=0) < 0.002, 0, REAL_GLASSES.min(axis=0))


def true_values(name, glasses):
    """A property of each glass on its modelling scale, with no noise."""
    model = PUBLISHED[name]
    kept = glasses * [oxide not in model.get("drop_and_renormalise", ()) for oxide in COMPONENTS]
    kept = kept / kept.sum(axis=-1, keepdims=True)
    weights = model.get("B") or model["linear"]
    linear = kept @ [weights.get(oxide, weights["Others"]) for oxide in COMPONENTS]
    if "B" in model:
        return np.log(10) * (model["A"] + linear / (model["celsius"] + 273.15 - model["T0"]))
    column = dict(zip(COMPONENTS, kept.T, strict=True))
    products = sum(weight * column[a] * column[b] for a, b, weight in model["products"])
    return linear + products + model.get("offset", 0)


def meets_every_limit(glasses):
    """Whether the true properties of each glass lie inside the starter plant's limits."""
    viscosity, conductivity, pct, tolerance, corrosion = (
        true_values(name, glasses) for name in NOISE_SD
    )
    inside = [
        (np.log(2) <= viscosity) & (viscosity <= np.log(8)),
        (np.log(0.12) <= conductivity) & (conductivity <= np.log(0.59)),
        pct <= np.log(4),
        tolerance >= 100 * glasses[:, COMPONENTS.index("SO3")],
        corrosion <= np.log(0.04),
    ]
    return np.all(inside, axis=0)


def measure(name, glasses, rng):
    """A simulated measurement of each glass, on the modelling scale."""
    return true_values(name, glasses) + rng.normal(0, NOISE_SD[name], len(glasses))


def draw_glasses(count, rng):
    """Scattered blends of pairs of real glasses."""
    first, second = REAL_GLASSES[rng.integers(len(REAL_GLASSES), size=(2, count))]
    weight = rng.beta(0.4, 0.4, (count, 1))
    glasses = weight * first + (1 - weight) * second
    glasses += rng.normal(0, 0.08 * (HIGHEST - LOWEST), glasses.shape)
    glasses = glasses.clip(LOWEST, HIGHEST)
    return glasses / glasses.sum(axis=1, keepdims=True)


def draw_training_data(seed, count=566):
    """Glasses, and a simulated measurement of every property of each."""
    rng = np.random.default_rng(seed)
    glasses = draw_glasses(count, rng)
    return glasses, {name: measure(name, glasses, rng) for name in NOISE_SD}


def draw_feeds(count, seed):
    """Blends of six Hanford tanks in mol/L, every analyte but sodium scaled by 0.3 to 3."""
    analytes, tanks = _read("tank_feeds_mol_per_l.csv")
    an102 = json.loads((STARTER / "sources/an102_batch.json").read_text())["feed"]["composition"]
    analytes += tuple(name for name in an102 if name not in analytes)
    tanks = np.pad(tanks, [(0, 0), (0, len(analytes) - tanks.shape[1])])
    tanks = np.vstack([tanks, [an102.get(name, 0) for name in analytes]])
    rng = np.random.default_rng(seed)
    factors = np.exp(rng.uniform(np.log(0.3), np.log(3), (count, len(analytes))))
    factors[:, analytes.index("Na")] = 1
    blends = rng.dirichlet(np.ones(len(tanks)), count) @ tanks * factors
    return [dict(zip(analytes, row, strict=True)) for row in blends.tolist()]
