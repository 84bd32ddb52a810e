"""The plant that an empty database starts with."""

from vitrify.formulation.plant import Plant
from vitrify.store import models, plants
from vitrify.store.bundled import bundled_folder
from vitrify.store.database import Database

_AUTHOR = "first start"


def install_starter(database: Database) -> None:
    """All or nothing, and only once, however many instances start together."""
    with database.read() as connection:
        if not plants.is_empty(connection):
            return

    import yaml

    folder = bundled_folder("models") / "demo-law"
    plant = Plant.model_validate(yaml.safe_load((folder / "plant.yaml").read_bytes()))
    with database.write_catalogue() as connection:
        if not plants.is_empty(connection):
            return
        for name, limits in plant.properties.items():
            content = (folder / f"{name}.safetensors").read_bytes()
            version = models.add_version(connection, limits.model, content, _AUTHOR)
            plants.promote(connection, limits.model, version, _AUTHOR, "the starter plant")
        plants.add_version(connection, plant, _AUTHOR)
        plants.make_default(connection, plant.name)
