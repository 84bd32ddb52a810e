"""Plant versions, and the model set that each plant serves. Change them in `write_catalogue`."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection, bindparam, func, insert, select, update

from vitrify.errors import ConflictError, InvalidInputError, NotFoundError
from vitrify.formulation.plant import Plant
from vitrify.learning.objection import Objection
from vitrify.spec import Spec
from vitrify.store import aliases, audit, model_sets, models, schema
from vitrify.store.schema import by_code_point, plant_versions, plants

_IN_SERVICE = plants.c.retired_at.is_(None)
_DEFAULT_SET = select(plants.c.model_set_id).where(_IN_SERVICE, plants.c.is_default)
_NAMED_SET = select(plants.c.model_set_id).where(_IN_SERVICE, plants.c.name == bindparam("name"))
_SERVED_VERSIONS = plant_versions.join(schema.model_sets).join(plants)


class PlantSummary(Spec):
    """A plant as it stands."""

    name: str
    """What requests call it."""
    version: int
    """Its latest version, which is the one that serves."""
    is_default: bool
    """Whether it serves the requests that name no plant."""
    retired_at: datetime | None
    """When it was taken out of service."""
    simulated: bool
    """Whether any of its models rests on simulated data."""
    models: dict[str, int]
    """The version of each model that it serves, or last served."""


class PlantVersion(Spec):
    """One version of a plant."""

    name: str
    """What requests call the plant."""
    version: int
    """From 1."""
    created_at: datetime
    """When it was stored."""
    created_by: str
    """Who stored it."""
    definition: Plant
    """With every default filled in."""


def serving_set_id(connection: Connection, name: str | None) -> int:
    """The model set that serves this plant now or, with no name, the default plant."""
    found: int | None = connection.scalar(_NAMED_SET if name else _DEFAULT_SET, {"name": name})
    if found is not None:
        return found
    if name is None:
        raise ConflictError("there is no default plant: name one in `plant`, or have one set up")
    names = sorted(connection.scalars(select(plants.c.name).where(_IN_SERVICE)))
    choices = ", ".join(names[:20]) or "none"
    raise InvalidInputError(f"no plant is called {name} (in service: {choices})", "plant")


def is_empty(connection: Connection) -> bool:
    """Whether no plant or model was ever stored."""
    tables = (plant_versions, schema.model_versions)
    return all(connection.scalar(select(table.c.id).limit(1)) is None for table in tables)


def summaries(connection: Connection) -> list[PlantSummary]:
    """Retired plants too, by name."""
    model = schema.model_versions.c
    joined = _SERVED_VERSIONS.join(
        schema.model_set_members, schema.model_set_members.c.model_set_id == plants.c.model_set_id
    ).join(schema.model_versions)
    query = select(plants, plant_versions.c.version, *model["name", "version", "origin"])
    found: dict[str, PlantSummary] = {}
    order = (by_code_point(name, connection.dialect) for name in (plants.c.name, model.name))
    for row in connection.execute(query.select_from(joined).order_by(*order)):
        name, _, is_default, retired_at, version, model_name, model_version, origin = row
        so_far = found.get(name)
        found[name] = PlantSummary(
            name=name,
            version=version,
            is_default=is_default,
            retired_at=retired_at,
            simulated=origin == "simulated" or bool(so_far and so_far.simulated),
            models={**(so_far.models if so_far else {}), model_name: model_version},
        )
    return list(found.values())


def summary(connection: Connection, name: str) -> PlantSummary:
    for plant in summaries(connection):
        if plant.name == name:
            return plant
    raise NotFoundError(f"no plant is called {name}")


def get_version(connection: Connection, name: str, version: int | None) -> PlantVersion:
    """With no version, the latest."""
    latest = summary(connection, name).version
    if version is not None and not 1 <= version <= latest:
        raise NotFoundError(f"the plant {name} has no version {version}")
    query = select(*plant_versions.c["name", "version", "created_at", "created_by", "definition"])
    row = connection.execute(query.filter_by(name=name, version=version or latest)).mappings().one()
    return PlantVersion(**{**row, "definition": Plant.model_validate_json(row["definition"])})


def add_version(connection: Connection, plant: Plant, by: str) -> int:
    """Keep the next version of a plant, serve it with the champions, and return its number.

    A retired plant returns to service. With no default plant, this one becomes it.
    """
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
    audit.record(connection, by, "create", "plant", plant.name, version=version)
    if connection.scalar(_DEFAULT_SET) is None:
        make_default(connection, plant.name, by)
    return version


def make_default(connection: Connection, name: str, by: str) -> None:
    plant = summary(connection, name)
    if plant.retired_at:
        raise ConflictError(f"the plant {name} is retired: create a new version of it first")
    if not plant.is_default:
        connection.execute(update(plants).values(is_default=plants.c.name == name))
        audit.record(connection, by, "make_default", "plant", name, version=plant.version)


def retire(connection: Connection, name: str, by: str) -> None:
    plant = summary(connection, name)
    if plant.is_default:
        raise ConflictError(f"{name} is the default plant: make another the default first")
    if not plant.retired_at:
        connection.execute(update(plants).filter_by(name=name).values(retired_at=schema.now()))
        audit.record(connection, by, "retire", "plant", name, version=plant.version)


def champions_for(connection: Connection, plant: Plant) -> dict[str, int]:
    """For each property, the version of its model that would serve it."""
    versions = {}
    for name, limits in plant.properties.items():
        version = aliases.champion(connection, limits.model)
        if version is None:
            known = models.summaries(connection, name=limits.model)
            cause = (
                f"no version of the model {limits.model} is promoted yet: promote one first"
                if known
                else f"no model is called {limits.model}: train and promote it first"
            )
            raise InvalidInputError(cause, f"properties.{name}.model")
        versions[name] = version
    return versions


def sets_using(connection: Connection, model: str) -> list[int]:
    """The model sets in service that hold a version of this model."""
    members = schema.model_set_members
    holding = (
        select(members.c.model_set_id)
        .join(schema.model_versions)
        .where(schema.model_versions.c.name == model)
    )
    query = select(plants.c.model_set_id).where(_IN_SERVICE, plants.c.model_set_id.in_(holding))
    return list(
        connection.scalars(query.order_by(by_code_point(plants.c.name, connection.dialect)))
    )


def promote(
    connection: Connection,
    model: str,
    version: int,
    by: str,
    reason: str,
    overrode: Sequence[Objection] = (),
) -> None:
    """Make a model version champion, and move every plant that uses the model to it."""
    aliases.move(connection, model, version, by, reason, overrode)
    details = {
        "version": version,
        "reason": reason,
        "overrode": [objection.model_dump() for objection in overrode],
        "plants": _follow_champion(connection, model),
    }
    audit.record(connection, by, "promote", "model", model, **details)


def roll_back(
    connection: Connection, model: str, by: str, reason: str, overrode: Sequence[Objection] = ()
) -> None:
    """Undo the last promotion that still stands, in every plant that uses the model."""
    version = aliases.predecessor(connection, model)
    aliases.move(connection, model, version, by, reason, overrode, is_rollback=True)
    details = {"version": version, "reason": reason, "plants": _follow_champion(connection, model)}
    if overrode:
        details["overrode"] = [objection.model_dump() for objection in overrode]
    audit.record(connection, by, "roll_back", "model", model, **details)


def _follow_champion(connection: Connection, model: str) -> list[str]:
    """Returns the plants that moved."""
    using = plants.c.model_set_id.in_(sets_using(connection, model))
    query = select(plant_versions).select_from(_SERVED_VERSIONS).where(using)
    rows = connection.execute(query).all()
    for row in rows:
        _serve(connection, Plant.model_validate_json(row.definition), row.id)
    return sorted(row.name for row in rows)


def _serve(connection: Connection, plant: Plant, plant_version_id: int) -> None:
    members = {
        name: models.version_id(connection, plant.properties[name].model, version)
        for name, version in champions_for(connection, plant).items()
    }
    model_set_id = model_sets.ensure(connection, plant_version_id, members)
    row = {"model_set_id": model_set_id, "retired_at": None}
    if not connection.execute(update(plants).filter_by(name=plant.name), row).rowcount:
        connection.execute(insert(plants).values(name=plant.name, **row))
