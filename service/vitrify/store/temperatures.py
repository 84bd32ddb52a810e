"""What the registry knows of a model's temperature, beyond the record of one version."""

from sqlalchemy import Connection, select

from vitrify.formulation.plant import Plant
from vitrify.store import aliases, models, plants, schema
from vitrify.store.datasets import dataset_versions
from vitrify.store.schema import model_aliases, model_set_members, model_versions, plant_versions
from vitrify.tables.headings import key_of, split_heading
from vitrify.uncertainty.temperature import temperatures_differ

_RECORDED = model_versions.c.record["celsius"].as_float()


def of_model(connection: Connection, name: str) -> dict[str, float]:
    """By who states it: the last champion to record one, or else the plants that use the model.

    With no such plant in service, it is the last that did. Only release 0.1.0 let plants disagree.
    """
    champions = (
        select(model_versions.c.version, _RECORDED)
        .select_from(model_aliases.join(model_versions))
        .where(model_aliases.c.name == name, model_aliases.c.alias == models.CHAMPION)
        .order_by(model_aliases.c.id.desc())
    )
    for version, celsius in connection.execute(champions).all():
        if celsius is not None:
            return {f"version {version} of model {name}": celsius}
    in_service: dict[str, float] = {}
    last: dict[str, float] = {}
    serving = plants.sets_using(connection, name)
    for set_id, key, definition in _uses(connection, name):
        plant = Plant.model_validate_json(definition)
        if (celsius := plant.properties[key].celsius) is not None:
            last = {f"model {name}, as {key} of plant {plant.name},": celsius}
            if set_id in serving:
                in_service |= last
    return in_service or last


def has_served(connection: Connection, name: str) -> bool:
    """Whether any plant ever used the model."""
    return bool(_uses(connection, name))


def agreed(connection: Connection, name: str) -> float | None:
    """The model's temperature, if it has just one."""
    known = list(of_model(connection, name).values())
    return known[0] if known and not temperatures_differ(min(known), max(known)) else None


def of_column(connection: Connection, dataset_sha256: str, target: str) -> float | None:
    """That of the last model made from it. An inherited one counts only once it was promoted."""
    data = model_versions.c.record["data"]
    made_from_it = (
        select(
            model_versions.c.name,
            model_versions.c.id.in_(select(model_aliases.c.model_version_id)).label("promoted"),
            data.label("data"),
            _RECORDED.label("celsius"),
        )
        .select_from(models.model_datasets.join(model_versions).join(dataset_versions))
        .where(dataset_versions.c.sha256 == dataset_sha256)
        .order_by(model_versions.c.id.desc())
    )
    for row in connection.execute(made_from_it).all():
        if not _is_same_column(str(row.data.get("target")), target):
            continue
        celsius: float | None = row.celsius
        if celsius is None and row.promoted:
            celsius = agreed(connection, row.name)
        if celsius is not None and (row.promoted or not row.data.get("celsius_inherited")):
            return celsius
    return None


def of_champions_columns(connection: Connection, name: str) -> dict[str, float | None]:
    """What other models say of the columns that the champion was made from."""
    version = aliases.champion(connection, name)
    if version is None:
        return {}
    target = model_versions.c.record["data", "target"].as_string()
    column = str(connection.scalar(select(target).filter_by(name=name, version=version)))
    return {
        f"the column of {link.name} behind model {name}": of_column(connection, link.sha256, column)
        for link in models.datasets_of(connection, name, version)
    }


def _is_same_column(one: str, other: str) -> bool:
    """A target may be named with or without its unit."""
    (name, unit), (other_name, other_unit) = split_heading(one), split_heading(other)
    if unit and other_unit:
        return key_of(one) == key_of(other)
    return key_of(name) == key_of(other_name)


def _uses(connection: Connection, name: str) -> list[tuple[int, str, str]]:
    """Each model set that holds the model, oldest first, with the property and the plant."""
    sets = schema.model_sets
    query = (
        select(sets.c.id, model_set_members.c.property, plant_versions.c.definition)
        .select_from(plant_versions.join(sets).join(model_set_members).join(model_versions))
        .where(model_versions.c.name == name)
        .order_by(plant_versions.c.id, sets.c.id)
    )
    return [(row.id, row.property, row.definition) for row in connection.execute(query)]
