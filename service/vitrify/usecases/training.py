"""New model versions from stored datasets, published coefficients or a fitted estimator."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import Field, JsonValue, model_validator

from vitrify.chemistry.components import OTHERS
from vitrify.chemistry.units import same_unit
from vitrify.errors import InvalidInputError
from vitrify.formulation.plant import Component, Text
from vitrify.learning.groups import Group, group_column
from vitrify.learning.importing import published_model
from vitrify.learning.provenance import combined_origin
from vitrify.learning.samples import sample_from_tables
from vitrify.learning.training import TrainingSettings, check_published, fits_for, train
from vitrify.spec import Fraction, Name, Spec
from vitrify.store import datasets as store
from vitrify.store import temperatures
from vitrify.store.datasets import Dataset
from vitrify.store.parsed_table import ParsedTable
from vitrify.surrogates.base import Sample
from vitrify.surrogates.gaussian_classifier import GaussianClassifier
from vitrify.surrogates.mixture import Published
from vitrify.tables.temperatures import celsius_of
from vitrify.uncertainty.property_model import Origin, Scale
from vitrify.uncertainty.stated import published_by
from vitrify.uncertainty.temperature import Celsius, one_temperature
from vitrify.usecases import datasets
from vitrify.usecases.aside import run_aside
from vitrify.usecases.datasets import DatasetChoice
from vitrify.usecases.models import ModelVersion, add_model
from vitrify.usecases.service import Service

PROBABILITY = "probability"

Unit = Annotated[Text, Field(min_length=1, max_length=40)]
ColumnName = Annotated[Text, Field(min_length=1, max_length=200)]


class TrainingData(Spec):
    """The rows that a model is made from."""

    model: Name
    """The model that gains a version."""
    datasets: list[DatasetChoice] = Field(min_length=1, max_length=20)
    """Their rows are pooled."""
    target: ColumnName
    """The column to predict. Rows in which it is blank are left out."""
    unit: Unit | None = None
    """Left out, the unit in the column's heading. Nothing is converted."""
    scale: Scale | None = None
    """`log` models the natural log. Left out: `logit` for passes and fails, else `linear`."""
    celsius: Celsius | None = None
    """The temperature at which the target was measured. Left out: the one in the column's heading,
    or else the model's, or else the column's. It must agree with the column's."""
    group: Group | None = None
    """Rows with one label in this column share an error, and are held out together. Left out, a
    column that names the study, source or laboratory. False takes every row as independent."""


class Training(TrainingData):
    """A model to train."""

    settings: TrainingSettings = Field(default_factory=TrainingSettings)
    """Left out: a Gaussian process, as a classifier for a pass/fail property."""


class PublishedModel(Spec):
    """A model as a report states it. To judge it on data, train a `pqm` with `published`."""

    model: Name
    """The model that gains a version."""
    unit: Unit
    """Of the property."""
    scale: Scale = "linear"
    """What the coefficients give: `log` for the natural log."""
    celsius: Celsius | None = None
    """The temperature at which the coefficients hold. Left out, the one that this model has."""
    source: Text = ""
    """The report."""
    coefficients: Published
    """For mass fractions."""
    valid_range: dict[Component, tuple[Fraction, Fraction]] = Field(max_length=200)
    """The least and greatest mass fraction of each component. `Others` is 0 unless given."""

    @model_validator(mode="after")
    def _is_a_regression(self) -> Self:
        if self.scale == "logit":
            raise ValueError("published coefficients are on the `linear` or the `log` scale")
        return self


@dataclass(frozen=True)
class Rows:
    """What `TrainingData` names, opened and checked."""

    sample: Sample
    unit: str
    scale: Scale
    celsius: float | None
    origin: Origin
    datasets: list[Dataset]
    table_components: tuple[str, ...]
    """As the first table lists them."""
    data: dict[str, JsonValue]
    """For the model's record."""


class StoredRows(NamedTuple):
    """All that `open_rows` needs from the database, so that a worker can do the rest."""

    datasets: list[Dataset]
    parsed: list[bytes]
    simulated: dict[str, bytes]
    column_celsius: Sequence[tuple[str, float]] = ()
    """What the registry knows of the temperature of the target's columns, and who says so."""
    model_celsius: float | None = None
    """The temperature that the model has so far."""


def load_rows(service: Service, request: TrainingData) -> StoredRows:
    with service.database.read() as connection:
        used = [store.describe(connection, it.name, it.version) for it in request.datasets]
        parsed = [store.parsed_of(connection, dataset) for dataset in used]
        restating = None if request.celsius is None else request.model
        of_columns = [
            item
            for it in used
            for item in temperatures.of_column(connection, it, request.target, restating).items()
        ]
        of_model = temperatures.agreed(connection, request.model)
    if len({dataset.sha256 for dataset in used}) < len(used):
        raise InvalidInputError("one table is named twice", "datasets")
    return StoredRows(used, parsed, datasets.simulated_tables(service), of_columns, of_model)


def open_rows(request: TrainingData, stored: StoredRows) -> Rows:
    used, opened = stored.datasets, [ParsedTable.from_bytes(parsed) for parsed in stored.parsed]
    tables = dict(zip(map(datasets.label_of, used), opened, strict=True))
    target, group = request.target, request.group
    on_scale = partial(sample_from_tables, tables, target, group=group, unit=request.unit)
    sample = on_scale(scale=request.scale or "linear")
    scale = request.scale or ("logit" if np.isin(sample.values, (0, 1)).all() else "linear")
    if scale == "logit" and not request.scale:
        sample = on_scale(scale=scale)
    units = [PROBABILITY] if scale == "logit" else [table.unit(target) for table in tables.values()]

    # A table may have been shown to be simulated since it was stored.
    origin = combined_origin(dataset.origin for dataset in used)
    if origin != "simulated" and any(datasets.simulated_row(it, stored.simulated) for it in opened):
        origin = "simulated"
    columns = (group_column(table, target, group) for table in tables.values())
    bounds = np.zeros(0) if sample.bounds is None else sample.bounds
    data: dict[str, JsonValue] = {
        "datasets": [it.model_dump(include={"name", "version", "sha256", "origin"}) for it in used],
        "target": target,
        "group": next(filter(None, columns), group),
        "group_by_default": group is None,
        "below_detection": int((bounds < 0).sum()),
        "above_range": int((bounds > 0).sum()),
    }
    unit = _one_unit(request.unit, units)
    in_headings = {
        _column_of(it): celsius_of(own, target) for it, own in zip(used, opened, strict=True)
    }
    stated = one_temperature({"the model": request.celsius, **in_headings}, "celsius")
    own = {"the model": stored.model_celsius if stated is None else stated}
    known = own | dict(stored.column_celsius)
    celsius = one_temperature(known, "celsius", temperatures.TO_MEND_A_COLUMN)
    if stated is None:
        data["celsius_inherited"] = celsius is not None
    return Rows(sample, unit, scale, celsius, origin, used, opened[0].components, data)


def checked(service: Service, request: Training) -> Training:
    """`request` if it can be trained, with versions filled in that no later upload alters."""
    stored = load_rows(service, request)
    run_aside(service, _check, request, stored)
    choices = [DatasetChoice(name=it.name, version=it.version) for it in stored.datasets]
    return request.model_copy(update={"datasets": choices})


def fit_model(request: Training, stored: StoredRows, workers: int) -> bytes:
    """The heavy step, which touches no database."""
    rows = open_rows(request, stored)
    settings, origin = _settings_for(request, rows), rows.origin
    if published_by(settings.surrogate):
        origin = combined_origin([origin, "published"])
    model = train(
        rows.sample,
        settings,
        workers,
        unit=rows.unit,
        scale=rows.scale,
        origin=origin,
        data=rows.data,
        celsius=rows.celsius,
    )
    return model.to_bytes()


def train_model(service: Service, request: Training, by: str) -> ModelVersion:
    """Train in this process, as the command line does. The new version is not served."""
    stored = load_rows(service, request)
    content = fit_model(request, stored, service.settings.workers)
    return add_model(service, request.model, content, by, stored.datasets)


def add_published(service: Service, request: PublishedModel, by: str) -> ModelVersion:
    ranges, coefficients = dict(request.valid_range), request.coefficients
    if ranges.setdefault(OTHERS, (0, 0)) == (0, 0):
        coefficients = _for_no_others(coefficients, tuple(ranges))
    if (celsius := request.celsius) is None:
        with service.database.read() as connection:
            celsius = temperatures.agreed(connection, request.model)
    model = published_model(
        coefficients,
        ranges,
        unit=request.unit,
        scale=request.scale,
        data={"source": request.source},
        celsius=celsius,
    )
    return add_model(service, request.model, model.to_bytes(), by)


def _column_of(dataset: Dataset) -> str:
    return f"the column of {datasets.label_of(dataset)}"


def _check(request: Training, stored: StoredRows) -> None:
    rows = open_rows(request, stored)
    settings = _settings_for(request, rows)
    settings.method()
    fits_for(settings.surrogate, rows.sample, rows.scale, settings.seed, settings.folds)
    check_published(settings.surrogate, rows.sample, rows.scale)


def _settings_for(request: Training, rows: Rows) -> TrainingSettings:
    settings, sample = request.settings, rows.sample
    learner, published = settings.surrogate, published_by(settings.surrogate)
    if rows.scale == "logit" and "surrogate" not in settings.model_fields_set:
        learner = GaussianClassifier()
    elif published and not sample.glasses[:, sample.components.index(OTHERS)].any():
        complete = _for_no_others(published, sample.components)
        learner = learner.model_copy(update={"published": complete})
    return settings.model_copy(update={"surrogate": learner})


def _for_no_others(published: Published, components: tuple[str, ...]) -> Published:
    """Where no glass holds `Others`, a report need not have given it a coefficient."""
    if OTHERS in published.linear:
        return published
    if missing := [name for name in components if name not in (*published.linear, OTHERS)]:
        raise InvalidInputError(f"there is no coefficient for {', '.join(missing)}", "linear")
    return published.model_copy(update={"linear": {**published.linear, OTHERS: 0.0}})


def _one_unit(asked: str | None, in_tables: Sequence[str | None]) -> str:
    units = [unit for unit in (asked, *in_tables) if unit]
    if other := next((unit for unit in units if not same_unit(unit, units[0])), None):
        raise InvalidInputError(f"{units[0]} and {other} differ, and nothing is converted", "unit")
    if not asked and None in in_tables:
        raise InvalidInputError("give it here, or in the heading, as `viscosity (Pa.s)`", "unit")
    return units[0]
