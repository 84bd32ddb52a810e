"""A user's own estimator or network. Opening an estimator runs its code, so no route may do it."""

import hashlib
from pathlib import Path

import numpy as np

from vitrify.errors import InvalidInputError
from vitrify.learning.importing import import_estimator, import_network
from vitrify.learning.provenance import combined_origin
from vitrify.learning.training import About
from vitrify.surrogates.onnx_networks import MOST_BYTES
from vitrify.surrogates.pipelines import InputUnit
from vitrify.uncertainty.methods import AnyMethod
from vitrify.uncertainty.property_model import Origin
from vitrify.usecases.models import ModelVersion, add_foreign_model
from vitrify.usecases.service import Service
from vitrify.usecases.training import Rows, TrainingData, load_rows, open_rows


class EstimatorImport(TrainingData):
    """A fitted estimator, and the rows that size and judge its interval."""

    origin: Origin
    """Of the rows that the estimator was fitted to."""
    fitted_to_datasets: bool
    """Whether the estimator has seen any row of the datasets."""
    input_unit: InputUnit = "mass_fraction"
    """What the estimator takes."""
    interval: AnyMethod | None = None
    """The interval method."""


def add_estimator(service: Service, path: Path, request: EstimatorImport, by: str) -> ModelVersion:
    import joblib

    rows = open_rows(request, load_rows(service, request))
    try:
        estimator = joblib.load(path)
    except Exception as error:  # a pickle can fail in any way
        raise InvalidInputError(f"joblib cannot open it ({error!r})", "file") from error
    _name_inputs(estimator, rows.table_components)
    model = import_estimator(
        estimator,
        rows.sample,
        fitted_to_sample=request.fitted_to_datasets,
        interval=request.interval,
        input_unit=request.input_unit,
        **_about(request, rows, "estimator_sha256", path.read_bytes()),
    )
    return add_foreign_model(service, request.model, model.to_bytes(), by, rows.datasets)


def add_network(service: Service, path: Path, request: EstimatorImport, by: str) -> ModelVersion:
    if request.fitted_to_datasets:
        cause = "a network cannot be fitted again, so only rows that it has not seen can judge it"
        raise InvalidInputError(f"{cause}: give such a dataset, and --unseen", "dataset")
    rows = open_rows(request, load_rows(service, request))
    with path.open("rb") as file:
        content = file.read(MOST_BYTES + 1)
    model = import_network(
        content,
        rows.sample,
        rows.table_components,
        interval=request.interval,
        input_unit=request.input_unit,
        **_about(request, rows, "onnx_sha256", content),
    )
    return add_foreign_model(service, request.model, model.to_bytes(), by, rows.datasets)


def _about(request: EstimatorImport, rows: Rows, hash_key: str, file: bytes) -> About:
    return About(
        unit=rows.unit,
        scale=rows.scale,
        celsius=rows.celsius,
        origin=combined_origin([request.origin, rows.origin]),
        data={**rows.data, hash_key: hashlib.sha256(file).hexdigest()},
    )


def _name_inputs(estimator: object, components: tuple[str, ...]) -> None:
    """One that was fitted to a bare array takes the table's columns, not the `Others` we add."""
    from sklearn.pipeline import Pipeline

    if hasattr(estimator, "feature_names_in_"):
        return
    if getattr(estimator, "n_features_in_", None) == len(components):
        while isinstance(estimator, Pipeline):
            estimator = estimator[0]
        vars(estimator)["feature_names_in_"] = np.array(components, object)
