"""Simulate the starter plant's training data and train its models: `python -m models.rebuild`."""

import hashlib
from dataclasses import replace

import numpy as np
import yaml

from models import simulation
from vitrify.formulation.plant import Plant
from vitrify.learning.training import TrainingSettings, train
from vitrify.surrogates.base import Sample
from vitrify.uncertainty.property_model import from_modelled

SEED = 2022  # the year of the paper, fixed before any result was seen
PLANT = Plant.model_validate(yaml.safe_load((simulation.STARTER / "plant.yaml").read_text()))


def train_models(glasses, values, settings=None, data=None):
    """A model of each property, valid only where the real glasses lie too."""
    models, rows = {}, np.arange(len(glasses))
    sources = (
        np.array([f"{data['file']}, line {row + 2}" for row in rows], object) if data else None
    )
    for name, column in values.items():
        model = train(
            Sample(simulation.COMPONENTS, glasses, column, rows, sources),
            settings or TrainingSettings(),
            unit=PLANT.properties[name].unit,
            scale=simulation.SCALES[name],
            origin="simulated",
            data={**(data or {}), "target": name},
            celsius=PLANT.properties[name].celsius,
        )
        models[name] = replace(
            model,
            lowest=np.maximum(model.lowest, simulation.LOWEST),
            highest=np.minimum(model.highest, simulation.HIGHEST),
        )
    return models


def main():
    glasses, values = simulation.draw_training_data(SEED)
    measured = [from_modelled(column, simulation.SCALES[name]) for name, column in values.items()]
    header = [
        *simulation.COMPONENTS,
        *(f"{name} ({PLANT.properties[name].unit})" for name in values),
    ]
    table = simulation.STARTER / "training.csv"
    np.savetxt(
        table,
        np.column_stack([glasses, *measured]),
        "%.9g",
        ",",
        header=",".join(header),
        comments="",
    )
    data = {
        "file": table.name,
        "sha256": hashlib.sha256(table.read_bytes()).hexdigest(),
        "simulation_seed": SEED,
    }
    for name, model in train_models(glasses, values, data=data).items():
        (simulation.STARTER / f"{name}.safetensors").write_bytes(model.to_bytes())
        print(f"{name}: held-out RMSE {model.record['held_out']['rmse']:.3f}")


if __name__ == "__main__":
    main()
