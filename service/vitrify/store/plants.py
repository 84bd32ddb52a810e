"""Plant versions, and the model set that each plant serves. Change them in `write_catalogue`."""

from sqlalchemy import Connection, bindparam, func, insert, select, update

from vitrify.errors import ConflictError, InvalidInputError
from vitrify.formulation.plant import Plant
from vitrify.store import model_sets, models, schema
from vitrify.store.schema import plant_versions, plants

_IN_SERVICE = plants.c.retired_at.is_(None)
_DEFAULT_SET = select(plants.c.model_set_id).where(_IN_SERVICE, plants.c.is_default)
_NAMED_SET = select(plants.c.model_set_id).where(_IN_SERVICE, plants.c.name == bindparam("name"))


def serving_set_id(connection: Connection, name: str | None) -> int:
    """The model set that serves this plant now or, with no name, the default plant."""
    found: int | None = connection.scalar(_NAMED_SET if name else _DEFAULT_SET, {"name": name})
    if found is not None:
        return found
    if name is None:
        raise ConflictError("there is no default plant: name one in `plant`, or have one set up")
    names = connection.scalars(select(plants.c.name).where(_IN_SERVICE).order_by("name").limit(20))
    choices = ", ".join(names) or "none"
    raise InvalidInputError(f"no plant is called {name} (in service: {choices})", "plant")


def is_empty(connection: Connection) -> bool:
    """Whether no plant or model was ever stored."""
    tables = (plant_versions, schema.model_versions)
    return all(connection.scalar(select(table.c.id).limit(1)) is None for table in tables)


def add_version(connection: Connection, plant: Plant, by: str) -> int:
    """Keep the next version of a plant, serve it with the champions, and return its number."""
    latest = select(func.max(plant_versions.c.version)).where(plant_versions.c.name == plant.name)
    version: int = (connection.scalar(latest) or 0) + 1
    plant_version_id = connection.execute(
        insert(plant_versions).returning(plant_versions.c.id),
        {
            "name": plant.name,
            "version": version,
            "definition": plant.model_dump_json(),
            "created_by": by,
        },
    ).scalar_one()
    _serve(connection, plant, plant_version_id)
    return version


def make_default(connection: Connection, name: str) -> None:
    serving_set_id(connection, name)
    connection.execute(update(plants).values(is_default=plants.c.name == name))


def promote(connection: Connection, model: str, version: int, by: str, reason: str) -> None:
    """Make a model version champion, and move every plant that uses the model to it."""
    models.point_alias(connection, model, models.CHAMPION, version, by, reason)
    joined = plant_versions.join(schema.model_sets).join(plants)
    serving = select(plant_versions).select_from(joined).where(_IN_SERVICE)
    for row in connection.execute(serving).all():
        plant = Plant.model_validate_json(row.definition)
        if any(limits.model == model for limits in plant.properties.values()):
            _serve(connection, plant, row.id)


def _serve(connection: Connection, plant: Plant, plant_version_id: int) -> None:
    members = {
        name: models.aliased_version_id(connection, limits.model, models.CHAMPION)
        for name, limits in plant.properties.items()
    }
    row = {"model_set_id": model_sets.ensure(connection, plant_version_id, members)}
    if not connection.execute(update(plants).filter_by(name=plant.name), row).rowcount:
        connection.execute(insert(plants).values(name=plant.name, **row))
