"""The plant that an empty database starts with."""

from vitrify.store import datasets, models, plants
from vitrify.store.bundled import bundled_folder
from vitrify.store.database import Database

_AUTHOR = "first start"
_SOURCE = "Simulated from published models of Hanford low-activity waste glass."


def install_starter(database: Database) -> None:
    """All or nothing, and only once, however many instances start together."""
    with database.read() as connection:
        if not plants.is_empty(connection):
            return

    from vitrify.usecases.plant_files import read_plant

    folder = bundled_folder("models") / "demo-law"
    plant = read_plant((folder / "plant.yaml").read_bytes())
    table = datasets.Content.read(folder / "training.csv", "training.csv")
    new = datasets.NewDataset(name=plant.name, origin="simulated", source=_SOURCE)
    with database.write_catalogue() as connection:
        if not plants.is_empty(connection):
            return
        dataset = datasets.add_version(connection, new, table, _AUTHOR)
        for name, limits in plant.properties.items():
            content = (folder / f"{name}.safetensors").read_bytes()
            version = models.add_version(connection, limits.model, content, _AUTHOR, [dataset])
            plants.promote(connection, limits.model, version, _AUTHOR, "the starter plant")
        plants.add_version(connection, plant, _AUTHOR)
