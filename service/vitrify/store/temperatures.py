"""What the registry knows of a model's temperature, beyond the record of one version."""

from collections.abc import Iterable

from sqlalchemy import Connection, select

from vitrify.formulation.plant import Plant
from vitrify.store import models, plants, schema
from vitrify.store.datasets import Dataset, dataset_versions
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
    in_service, last = {}, {}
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


def inherited(
    connection: Connection, name: str, made_from: Iterable[Dataset] = (), target: str = ""
) -> float | None:
    """For a new version that states none: that of the last model of its column, or its model's."""
    of_same_tables = (
        select(model_versions.c.name, model_versions.c.record["data", "target"].as_string())
        .add_columns(_RECORDED)
        .select_from(models.model_datasets.join(model_versions).join(dataset_versions))
        .where(dataset_versions.c.sha256.in_([dataset.sha256 for dataset in made_from]))
        .order_by(model_versions.c.id.desc())
    )
    names = []
    for other, column, celsius in connection.execute(of_same_tables).all():
        if column and _is_same_column(column, target):
            if celsius is not None:
                return float(celsius)
            names.append(other)
    for other in dict.fromkeys([name, *names]):
        known = list(of_model(connection, other).values())
        if known and not temperatures_differ(min(known), max(known)):
            return known[0]
    return None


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
