"""Immutable datasets: the file as it came, and the table as it was read then."""

import hashlib
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import Field
from sqlalchemy import (
    JSON,
    Column,
    Connection,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
    func,
    insert,
    select,
)

from vitrify.errors import NotFoundError
from vitrify.formulation import plant
from vitrify.spec import Name, Spec
from vitrify.store import audit
from vitrify.store.parsed_table import ParsedTable, pack
from vitrify.store.schema import Moment, by_code_point, metadata, now
from vitrify.tables.glasses import read_glass_table
from vitrify.tables.mapping import FileMapping
from vitrify.tables.source import AS_IT_IS, Source
from vitrify.uncertainty.property_model import Origin

# Immutable.
dataset_versions = Table(
    "dataset_versions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("sha256", Text, nullable=False),
    Column("origin", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("file_name", Text, nullable=False),
    Column("created_at", Moment, nullable=False, default=now),
    Column("created_by", Text, nullable=False),
    Column("summary", JSON, nullable=False),
    Column("parsed", LargeBinary, nullable=False),
    Column("file", LargeBinary, nullable=False),
    UniqueConstraint("name", "version"),
)
_DESCRIBED = select(*(c for c in dataset_versions.c if c.name not in ("id", "parsed", "file")))


class NewDataset(Spec):
    """What a user says about a table."""

    name: Name
    """A table under a name that is taken becomes its next version."""
    origin: Origin
    """Whether the values were measured, simulated, or taken from a publication."""
    source: plant.Text = ""
    """Where they come from, and whom to credit."""


class DatasetColumn(Spec):
    """A column beside the oxides."""

    name: str
    """Its heading, without the unit."""
    unit: str | None
    """The unit in its heading."""
    numbers: int
    """How many rows hold a number, a pass or a fail."""
    why_not_numbers: str | None
    """For a column that cannot be a target: its first cell that is not a number."""


class Dataset(NewDataset):
    """One version of a table of glasses."""

    version: int = Field(ge=1)
    """From 1."""
    sha256: str
    """Of the file."""
    file_name: str
    """What the file was called."""
    created_at: datetime
    """When it was stored."""
    created_by: str
    """Who stored it."""
    rows: int
    """How many glasses it holds."""
    components: list[str]
    """Its oxides."""
    columns: list[DatasetColumn]
    """Its other columns."""
    notes: tuple[str, ...] = ()
    """What was ignored or assumed when the file was read, such as whether oxides are by mass."""
    mapping: FileMapping = AS_IT_IS
    """What its user said about the file."""


class Content(NamedTuple):
    """A file, made ready to store before the transaction begins."""

    file_name: str
    file: bytes
    sha256: str
    parsed: bytes
    summary: dict[str, object]

    @classmethod
    def read(cls, path: Path, file_name: str, mapping: FileMapping = AS_IT_IS) -> "Content":
        table = read_glass_table(Source(path, file_name, mapping))
        file, parsed = path.read_bytes(), pack(table)
        said = {"notes": table.notes, "mapping": mapping.model_dump(exclude_defaults=True)}
        summary = _summary(ParsedTable.from_bytes(parsed)) | said
        return cls(file_name, file, hashlib.sha256(file).hexdigest(), parsed, summary)


def add_version(connection: Connection, new: NewDataset, content: Content, by: str) -> Dataset:
    """Keep the next version. A repeat of the latest, as a retry is, gives that one."""
    row = {**new.model_dump(), "sha256": content.sha256, "parsed": content.parsed}
    latest = connection.scalar(
        select(func.max(dataset_versions.c.version)).filter_by(name=new.name)
    )
    if latest and connection.scalar(select(dataset_versions.c.id).filter_by(version=latest, **row)):
        return describe(connection, new.name, latest)
    version = (latest or 0) + 1
    row |= {"version": version, "created_by": by, **content._asdict()}
    connection.execute(insert(dataset_versions), row)
    details = {field: row[field] for field in ("version", "sha256", "origin")}
    audit.record(connection, by, "create", "dataset", new.name, **details)
    return describe(connection, new.name, version)


def describe_all(connection: Connection, **equal_to: str | int) -> list[Dataset]:
    """By name and version. Keywords, such as `origin`, narrow the list."""
    by_name = by_code_point(dataset_versions.c.name, connection.dialect)
    rows = connection.execute(_DESCRIBED.filter_by(**equal_to).order_by(by_name, "version"))
    fields = [dict(row) for row in rows.mappings()]
    return [Dataset(**row.pop("summary"), **row) for row in fields]


def describe(connection: Connection, name: str, version: int | None) -> Dataset:
    """With no version, the latest."""
    versions = describe_all(connection, name=name)
    if not versions:
        raise NotFoundError(f"no dataset is called {name}")
    if version is not None and not 1 <= version <= len(versions):
        raise NotFoundError(f"the dataset {name} has no version {version}")
    return versions[-1 if version is None else version - 1]


def parsed_of(connection: Connection, dataset: Dataset) -> bytes:
    return _content(connection, dataset, "parsed")


def file_of(connection: Connection, dataset: Dataset) -> bytes:
    return _content(connection, dataset, "file")


def _content(connection: Connection, dataset: Dataset, column: str) -> bytes:
    query = select(dataset_versions.c[column]).filter_by(name=dataset.name, version=dataset.version)
    content: bytes = connection.execute(query).scalar_one()
    return content


def _summary(table: ParsedTable) -> dict[str, object]:
    columns = [
        DatasetColumn(
            name=name,
            unit=unit,
            numbers=0 if isinstance(values, str) else int(np.isfinite(values).sum()),
            why_not_numbers=values if isinstance(values, str) else None,
        ).model_dump()
        for name, unit, values in table.all_columns()
    ]
    return {"rows": len(table.lines), "components": table.components, "columns": columns}
