"""Storing, listing and opening tables of glasses."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from pydantic import Field

from vitrify.errors import ConflictError, TooLargeError
from vitrify.learning.plausibility import require_all_plausible
from vitrify.learning.provenance import Rows, copied_row
from vitrify.spec import Name, Spec
from vitrify.store import datasets
from vitrify.store.datasets import Content, Dataset, NewDataset
from vitrify.store.parsed_table import ParsedTable
from vitrify.tables.documents import printable
from vitrify.tables.mapping import FileMapping
from vitrify.tables.source import AS_IT_IS
from vitrify.usecases.aside import run_aside
from vitrify.usecases.service import Service

MOST_DATASET_BYTES = 64_000_000

Version = Annotated[int, Field(ge=1, lt=2**31)]


class DatasetChoice(Spec):
    """A stored dataset."""

    name: Name
    """Its name."""
    version: Version | None = None
    """Left out, the latest."""


def add_dataset(
    service: Service,
    new: NewDataset,
    path: Path,
    file_name: str,
    by: str,
    mapping: FileMapping = AS_IT_IS,
) -> Dataset:
    """Refuses rows that are known to be simulated under any other origin."""
    if path.stat().st_size > MOST_DATASET_BYTES:
        raise TooLargeError(f"a dataset is at most {MOST_DATASET_BYTES / 1e6:g} MB", "file")
    file_name = printable(file_name.replace("\\", "/").rpartition("/")[2])[-200:]
    simulated = {} if new.origin == "simulated" else simulated_tables(service)
    content = run_aside(service, _read, path, file_name, mapping, simulated)
    with service.database.write_catalogue() as connection:
        return datasets.add_version(connection, new, content, by)


def list_datasets(service: Service) -> list[Dataset]:
    with service.database.read() as connection:
        return datasets.describe_all(connection)


def get_dataset(service: Service, name: str, version: int | None = None) -> Dataset:
    with service.database.read() as connection:
        return datasets.describe(connection, name, version)


def open_dataset(
    service: Service, name: str, version: int | None = None
) -> tuple[Dataset, ParsedTable]:
    """With no version, the latest."""
    with service.database.read() as connection:
        dataset = datasets.describe(connection, name, version)
        return dataset, ParsedTable.from_bytes(datasets.parsed_of(connection, dataset))


def download_dataset(service: Service, name: str, version: int | None) -> tuple[Dataset, bytes]:
    """The file as it came."""
    with service.database.read() as connection:
        dataset = datasets.describe(connection, name, version)
        return dataset, datasets.file_of(connection, dataset)


def label_of(dataset: Dataset) -> str:
    return f"{dataset.name} version {dataset.version}"


def simulated_tables(service: Service) -> dict[str, bytes]:
    """Every simulated dataset in its parsed form, by label."""
    with service.database.read() as connection:
        found = datasets.describe_all(connection, origin="simulated")
        return {label_of(dataset): datasets.parsed_of(connection, dataset) for dataset in found}


def simulated_row(table: ParsedTable, simulated: Mapping[str, bytes]) -> str | None:
    """Says which line of `table`, if any, is a copy from one of `simulated_tables`."""
    for label, parsed in simulated.items():
        row = copied_row(_rows(table), _rows(ParsedTable.from_bytes(parsed)))
        if row is not None:
            return f"line {table.lines[row]} repeats a row of {label}, which is simulated"
    return None


def _rows(table: ParsedTable) -> Rows:
    columns = [values for *_, values in table.all_columns() if not isinstance(values, str)]
    return Rows(table.components, table.glasses, columns)


def _read(
    path: Path, file_name: str, mapping: FileMapping, simulated: Mapping[str, bytes]
) -> Content:
    content = Content.read(path, file_name, mapping)
    require_all_plausible(table := ParsedTable.from_bytes(content.parsed))
    if copy := simulated_row(table, simulated):
        raise ConflictError(f"{copy}: leave such rows out, or give the origin `simulated`")
    return content
