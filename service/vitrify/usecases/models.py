"""Showing model versions, and moving one between installations as a file."""

import hashlib
from collections.abc import Iterable, Sequence

from vitrify.chemistry.components import component_name
from vitrify.errors import ConflictError, InvalidInputError, NotFoundError, TooLargeError
from vitrify.learning.record import ModelRecord, record_of
from vitrify.store import datasets, models
from vitrify.store.datasets import Dataset
from vitrify.store.models import DatasetLink, ModelSummary
from vitrify.tables.documents import printable
from vitrify.uncertainty.checking import check
from vitrify.uncertainty.property_model import Origin, PropertyModel, Scale
from vitrify.usecases import known_rows
from vitrify.usecases.aside import run_aside
from vitrify.usecases.service import Service

MOST_MODEL_BYTES = 128_000_000
_HEADING = b"vitrify-model 1 sha256:"


class ModelVersion(ModelSummary):
    """One version of a model, with its record."""

    unit: str
    """Of the property."""
    scale: Scale
    """What the surrogate predicts: the value, its natural log, or the log-odds of a pass."""
    valid_range: dict[str, tuple[float, float]]
    """The least and greatest mass fraction of each component."""
    datasets: list[DatasetLink]
    """Those of its datasets that this installation holds."""
    record: ModelRecord
    """How it was made, and how well it held."""


def list_models(service: Service, name: str | None = None) -> list[ModelSummary]:
    with service.database.read() as connection:
        if name is None:
            return models.summaries(connection)
        if found := models.summaries(connection, name=name):
            return found
    raise NotFoundError(f"no model is called {name}")


def get_model(service: Service, name: str, version: int) -> ModelVersion:
    with service.database.read() as connection:
        model = PropertyModel.from_bytes(models.load(connection, name, version).content)
        (summary,) = models.summaries(connection, name=name, version=version)
        links = models.datasets_of(connection, name, version)
    ranges = zip(model.lowest.tolist(), model.highest.tolist(), strict=True)
    return ModelVersion(
        **dict(summary),
        unit=model.unit,
        scale=model.scale,
        valid_range=dict(zip(model.components, ranges, strict=True)),
        datasets=links,
        record=record_of(model),
    )


def add_model(
    service: Service, name: str, content: bytes, by: str, made_from: Iterable[Dataset] = ()
) -> ModelVersion:
    """Keep a checked model as the next version of `name`. It is not served."""
    with service.database.write_catalogue() as connection:
        version = models.add_version(connection, name, content, by, made_from)
    return get_model(service, name, version)


def export_model(service: Service, name: str, version: int) -> bytes:
    """A line with a checksum, since a changed digit leaves a model well formed; then the model."""
    with service.database.read() as connection:
        source = models.load(connection, name, version)
    return b"%s%s\n%s" % (_HEADING, source.sha256.encode(), source.content)


def import_model(service: Service, name: str, file: bytes, by: str) -> ModelVersion:
    """Check a file that `export_model` wrote, and keep it as the next version of `name`."""
    if len(file) > MOST_MODEL_BYTES:
        raise TooLargeError(f"a model is at most {MOST_MODEL_BYTES / 1e6:g} MB", "file")
    heading, _, content = file.partition(b"\n")
    if not heading.startswith(_HEADING):
        raise InvalidInputError("this is not a model that Vitrify exported", "file")
    if heading != _HEADING + hashlib.sha256(content).hexdigest().encode():
        raise InvalidInputError("it was changed or cut short: its checksum does not match", "file")
    origin, hashes = run_aside(service, _checked_claims, content)
    with service.database.read() as connection:
        known = [data for data in datasets.describe_all(connection) if data.sha256 in hashes]
    for dataset in known:
        if dataset.origin == "simulated" != origin:
            cause = f"it is called {origin}, but was made from {dataset.name}, which is simulated"
            raise ConflictError(cause)
    return add_foreign_model(service, name, content, by, known)


def add_foreign_model(
    service: Service, name: str, content: bytes, by: str, made_from: Sequence[Dataset]
) -> ModelVersion:
    """As `add_model`, for one from a file: it is first held to its record, on its own rows."""
    with service.database.read() as connection:
        tables = [datasets.parsed_of(connection, dataset) for dataset in made_from]
    candidate = known_rows.ModelWithTables(content, tables)
    if misfit := run_aside(service, known_rows.own_misfit, candidate):
        raise InvalidInputError(misfit, "file")
    return add_model(service, name, content, by, made_from)


def _checked_claims(content: bytes) -> tuple[Origin, set[str]]:
    """The origin of a sound model, and the hashes of the files that it was made from."""
    try:
        model = PropertyModel.from_bytes(content)
        check(model)
        record = record_of(model)
        _check_figures(model, record)
    except InvalidInputError as error:
        raise type(error)(printable(str(error))[:500], "file") from None
    listed = record.data.get("datasets")
    entries = [record.data, *(listed if isinstance(listed, list) else [])]
    files = [entry for entry in entries if isinstance(entry, dict)]
    if model.origin != "simulated" and any(file.get("origin") == "simulated" for file in files):
        raise InvalidInputError(f"it is called {model.origin}, but lists simulated data", "file")
    return model.origin, {str(file.get("sha256")) for file in files}


def _check_figures(model: PropertyModel, record: ModelRecord) -> None:
    """What the gate and the database compute with must be possible."""
    for name in model.components:
        if component_name(name, "components") != name:
            raise InvalidInputError(f"the model is damaged: {name} is not a component")
    counts, shares = [record.rows], [*model.lowest.clip(0), *model.highest]
    if report := record.held_out:
        counts.append(report.rows)
        shares += [x for level in report.levels for x in (level.confidence, level.coverage)]
    if scores := record.classification:
        counts += [part.rows for part in scores.bins]
        shares += [x for part in scores.bins for x in (part.predicted, part.observed)]
    if not all(0 <= n < 1e9 for n in counts) or not all(0 <= x <= 1 + 1e-9 for x in shares):
        raise InvalidInputError("the model is damaged: a count or a share in it is impossible")
    understood = record.model_dump(mode="json")
    if understood != understood | model.record or "\\u0000" in record.model_dump_json():
        raise InvalidInputError("the model is damaged: its record is not as Vitrify writes it")
