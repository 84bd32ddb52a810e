"""The registry: immutable model versions, and the datasets that each was made from."""

import hashlib
from collections.abc import Iterable
from datetime import datetime

from sqlalchemy import Column, Connection, ForeignKey, Table, func, insert, select

from vitrify.errors import NotFoundError
from vitrify.spec import Spec
from vitrify.store import audit
from vitrify.store.datasets import Dataset, dataset_versions
from vitrify.store.schema import by_code_point, metadata, model_aliases, model_versions
from vitrify.store.site_source import ModelSource
from vitrify.uncertainty.property_model import Origin, PropertyModel

CHAMPION = "champion"
"""The alias of the version that plants serve."""

model_datasets = Table(
    "model_datasets",
    metadata,
    Column("model_version_id", ForeignKey("model_versions.id"), primary_key=True),
    Column("dataset_version_id", ForeignKey("dataset_versions.id"), primary_key=True),
)


class DatasetLink(Spec):
    """A dataset that a model was trained or judged on."""

    name: str
    """Its name."""
    version: int
    """Its version."""
    origin: Origin
    """Its origin."""
    sha256: str
    """Of its file."""


class ModelSummary(Spec):
    """One version of a model, in brief."""

    name: str
    """What plants call the model."""
    version: int
    """From 1."""
    champion: bool
    """Whether this is the version that plants serve."""
    sha256: str
    """Of its content."""
    origin: Origin
    """Simulated, if any of its rows was."""
    created_at: datetime
    """When it was stored."""
    created_by: str
    """Who stored it."""
    family: str
    """The family of the surrogate."""
    interval: str
    """The interval method."""
    rows: int
    """How many rows it was given."""
    rmse: float | None
    """Held out, on the modelling scale."""
    coverage: float | None
    """Of the held-out 90% intervals."""


def add_version(
    connection: Connection, name: str, content: bytes, by: str, made_from: Iterable[Dataset] = ()
) -> int:
    """Keep a model file as the next version of `name`, and return its number. It is not served."""
    model = PropertyModel.from_bytes(content)
    latest = select(func.max(model_versions.c.version)).where(model_versions.c.name == name)
    version: int = (connection.scalar(latest) or 0) + 1
    identity = {
        "version": version,
        "sha256": hashlib.sha256(content).hexdigest(),
        "origin": model.origin,
    }
    audit.record(connection, by, "create", "model", name, **identity)
    model_version_id = connection.execute(
        insert(model_versions).returning(model_versions.c.id),
        {"name": name, "record": model.record, "content": content, "created_by": by, **identity},
    ).scalar_one()
    for dataset in made_from:
        found = select(dataset_versions.c.id).filter_by(name=dataset.name, version=dataset.version)
        connection.execute(
            insert(model_datasets).values(
                model_version_id=model_version_id, dataset_version_id=found.scalar_subquery()
            )
        )
    return version


def summaries(connection: Connection, **equal_to: str | int) -> list[ModelSummary]:
    """By name and version. Keywords, such as `name`, narrow the list."""
    record, aliases = model_versions.c.record, model_aliases.c
    last_moves = (
        select(func.max(aliases.id)).where(aliases.alias == CHAMPION).group_by(aliases.name)
    )
    champions = select(aliases.model_version_id).where(aliases.id.in_(last_moves))
    query = select(
        *model_versions.c["name", "version", "sha256", "origin", "created_at", "created_by"],
        model_versions.c.id.in_(champions).label("champion"),
        record["family"].as_string().label("family"),
        record["interval"].as_string().label("interval"),
        record["rows"].as_string().label("rows"),
        record["held_out", "rmse"].as_float().label("rmse"),
        record["held_out", "coverage"].as_float().label("coverage"),
    )
    by_name = by_code_point(model_versions.c.name, connection.dialect)
    rows = connection.execute(query.filter_by(**equal_to).order_by(by_name, "version"))
    return [ModelSummary(**row) for row in rows.mappings()]


def datasets_of(connection: Connection, name: str, version: int) -> list[DatasetLink]:
    rows = connection.execute(
        select(*dataset_versions.c["name", "version", "origin", "sha256"])
        .join(model_datasets)
        .where(model_datasets.c.model_version_id == version_id(connection, name, version))
        .order_by(by_code_point(dataset_versions.c.name, connection.dialect), "version")
    )
    return [DatasetLink(**row) for row in rows.mappings()]


def load(connection: Connection, name: str, version: int) -> ModelSource:
    query = select(*model_versions.c["name", "version", "sha256", "content"])
    found = query.filter_by(id=version_id(connection, name, version))
    return ModelSource(*connection.execute(found).one())


def version_id(connection: Connection, name: str, version: int) -> int:
    found: int | None = connection.scalar(
        select(model_versions.c.id).filter_by(name=name, version=version)
    )
    if found is None:
        raise NotFoundError(f"the model {name} has no version {version}")
    return found
