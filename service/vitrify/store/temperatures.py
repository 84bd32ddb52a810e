"""What the registry knows of a model's temperature, beyond the record of one version."""

from sqlalchemy import Connection, select

from vitrify.formulation.plant import Plant
from vitrify.store import models, plants, schema
from vitrify.store.datasets import Dataset, dataset_versions
from vitrify.store.models import DatasetLink
from vitrify.store.schema import model_aliases, model_set_members, model_versions, plant_versions
from vitrify.tables.headings import key_of, split_heading
from vitrify.uncertainty.temperature import temperatures_differ

TO_MEND_A_COLUMN = (
    "Train whichever model is wrong again, at the right temperature. If a plant has used that"
    " model, add the table again with the temperature in the column's heading"
)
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


def of_column(
    connection: Connection,
    dataset: Dataset | DatasetLink,
    target: str,
    restating: str | None = None,
) -> dict[str, float]:
    """By who states it: the first model of the column that a plant used, or else the last made.

    An inherited temperature counts only once it was promoted. Until a plant has used one, any model
    of the column may put a slip right: for the model `restating`, the column then has none.
    """
    data, version_id = model_versions.c.record["data"], model_versions.c.id
    made_from_it = (
        select(
            model_versions.c.name,
            version_id.in_(select(model_aliases.c.model_version_id)).label("promoted"),
            version_id.in_(select(model_set_members.c.model_version_id)).label("served"),
            data.label("data"),
            _RECORDED.label("celsius"),
        )
        .select_from(models.model_datasets.join(model_versions).join(dataset_versions))
        .where(dataset_versions.c.sha256 == dataset.sha256)
        .order_by(version_id)
    )
    last: dict[str, float] = {}
    may_restate = False
    for row in connection.execute(made_from_it).all():
        if not _is_same_column(str(row.data.get("target")), target):
            continue
        may_restate |= row.name == restating
        celsius: float | None = row.celsius
        if celsius is None and row.promoted:
            celsius = agreed(connection, row.name)
        if celsius is not None and (row.promoted or not row.data.get("celsius_inherited")):
            column = f"the column of {dataset.name} version {dataset.version}"
            last = {f"{column}, according to model {row.name},": celsius}
            if row.served:
                return last
    return {} if may_restate else last


def of_columns(connection: Connection, name: str, version: int) -> dict[str, float]:
    """Of those that a version was made from."""
    target = model_versions.c.record["data", "target"].as_string()
    column = str(connection.scalar(select(target).filter_by(name=name, version=version)))
    links = models.datasets_of(connection, name, version)
    return dict(item for link in links for item in of_column(connection, link, column).items())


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
