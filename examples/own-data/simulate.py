"""Writes glasses.csv and melts.csv: simulated glasses for a rare-earth, molybdenum-rich waste.

The three functions of composition are invented. They have plausible signs, and describe no real
glass.
"""

import csv
from pathlib import Path

import numpy as np

RANGES_WT_PERCENT = {
    "B2O3": (8, 18),
    "Na2O": (7, 15),
    "Al2O3": (2, 8),
    "CaO": (1, 7),
    "Cs2O": (0, 3),
    "BaO": (0, 3),
    "Nd2O3": (0, 9),
    "MoO3": (0, 5),
    "ZrO2": (0, 5),
    "Others": (0, 2),
}


def viscosity_pa_s(glass):
    """Each function takes wt% by oxide."""
    fluxes = 0.11 * glass["Na2O"] + 0.05 * glass["B2O3"] + 0.04 * glass["CaO"]
    return np.exp(1.4 + 0.045 * glass["SiO2"] + 0.05 * glass["Al2O3"] - fluxes)


def boron_release_g_per_l(glass):
    excess_alkali = np.maximum(glass["Na2O"] - glass["Al2O3"] - 4, 0)
    opening = 0.09 * glass["B2O3"] + 0.02 * excess_alkali**2 + 0.05 * glass["MoO3"]
    return np.exp(0.6 + opening - 0.045 * glass["SiO2"] - 0.06 * glass["ZrO2"])


def chance_of_no_yellow_phase(glass):
    solubility = 1.2 + 0.1 * glass["B2O3"] + 0.15 * glass["Nd2O3"]
    return 1 / (1 + np.exp(3 * (glass["MoO3"] - solubility)))


def write(file_name, label, prefix, count, seed, viscosity_factor=1):
    random = np.random.default_rng(seed)
    glass = {
        name: random.uniform(*ends, count).round(2) for name, ends in RANGES_WT_PERCENT.items()
    }
    for name, (least, _) in RANGES_WT_PERCENT.items():
        if least == 0:  # as in a real study, some glasses lack each minor oxide
            glass[name][random.random(count) < 0.05] = 0
    glass = {"SiO2": (100 - sum(glass.values())).round(2), **glass}
    viscosity = viscosity_factor * viscosity_pa_s(glass) * random.lognormal(0, 0.06, count)
    release = boron_release_g_per_l(glass) * random.lognormal(0, 0.12, count)
    passes = random.random(count) < chance_of_no_yellow_phase(glass)
    columns = {
        label: [f"{prefix}-{number:03}" for number in range(1, count + 1)],
        **glass,
        "viscosity (Pa.s)": [f"{value:.4g}" for value in viscosity],
        "boron_release (g/L)": [f"{x:.4g}" if random.random() < 0.8 else "" for x in release],
        "homogeneous": np.where(passes, "pass", "fail"),
    }
    with Path(__file__).with_name(file_name).open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerows([columns, *zip(*columns.values(), strict=True)])


if __name__ == "__main__":
    write("glasses.csv", "glass", "SIM", 240, seed=1)
    write("melts.csv", "sample", "MELT", 48, seed=2, viscosity_factor=1.2)
