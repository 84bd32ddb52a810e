"""Training on `<x` and `>x` as bounds, against dropping those rows or taking x for the value."""

import argparse
from dataclasses import replace

import numpy as np

from vitrify.learning.training import TrainingSettings, train
from vitrify.surrogates.base import Sample

COMPONENTS = ("SiO2", "B2O3", "Na2O", "Al2O3", "CaO", "Others")
ROWS, FRESH, NOISE_SD = 150, 2000, 0.25
CENSORED = ((0.1, 1), (0.25, -1), (0.4, 1), (0.4, -1))  # the share of rows, and the side


def world(rng):
    """Glasses with true and measured values: a plane, waves and a kink, which no family has."""
    glasses = rng.dirichlet([20, 6, 8, 4, 3, 2], ROWS + FRESH)
    x = (glasses - glasses.mean(0)) / glasses.std(0)
    plane, kink, *waves = ((it := x @ rng.normal(size=6)) / it.std() for _ in range(5))
    truth = plane + 0.4 * np.abs(kink) + 0.25 * sum(np.sin(it + rng.uniform(0, 6)) for it in waves)
    return glasses, truth, truth + rng.normal(0, NOISE_SD, len(truth))


def trial(seed, share, side, settings):
    """For each treatment: figures on fresh glasses, and on those truly beyond the limit."""
    glasses, truth, measured = world(np.random.default_rng(seed))
    limit = side * np.quantile(side * measured[:ROWS], 1 - share)
    bounds = side * (side * (measured[:ROWS] - limit) > 0)
    values = np.where(bounds, limit, measured[:ROWS])
    as_values = Sample(COMPONENTS, glasses[:ROWS], values, np.arange(ROWS))
    samples = {
        "as bounds": replace(as_values, bounds=bounds),
        "dropped": as_values.take(np.flatnonzero(bounds == 0)),
        "as values": as_values,
        "not censored": replace(as_values, values=measured[:ROWS]),
    }
    fresh, beyond, figures = glasses[ROWS:], side * (truth[ROWS:] - limit) > 0, {}
    for name, sample in samples.items():
        model = train(sample, settings, unit="1", scale="linear", origin="simulated", data={})
        mean, reach = model.predictor.mean.predict(fresh), model.predictor.half_width(fresh, 0.9)
        bias, held = side * (mean - truth[ROWS:]), np.abs(measured[ROWS:] - mean) <= reach
        figures[name] = {
            "bias": bias.mean(),
            "bias beyond": bias[beyond].mean(),
            "cover": held.mean(),
            "cover beyond": held[beyond].mean(),
            "width": 2 * reach.mean(),
            "cover on record": model.record["held_out"]["coverage"],
        }
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairings", nargs="*", default=["gpr"], metavar="FAMILY[:INTERVAL]")
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--draws", type=int, default=5, help="for each share and side")
    asked = parser.parse_args()
    for pairing in asked.pairings:
        family, _, method = pairing.partition(":")
        interval = {"method": method} if method else None
        settings = TrainingSettings(surrogate={"family": family}, interval=interval)
        cases = enumerate(CENSORED * asked.draws, asked.first_seed)
        trials = [trial(seed, *case, settings) for seed, case in cases]
        for name, figures in trials[0].items():
            means = (f"{key} {np.mean([it[name][key] for it in trials]):.3f}" for key in figures)
            print(pairing, name, *means, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
