"""Trying a model that was made elsewhere on the rows that this installation can find for it."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from vitrify.chemistry.units import same_unit
from vitrify.errors import InvalidInputError
from vitrify.learning.groups import Group
from vitrify.learning.misfit import misfit_on_own_rows, misfit_on_rows_of
from vitrify.learning.record import target_of
from vitrify.learning.samples import sample_from_tables
from vitrify.store import aliases, datasets, models
from vitrify.store.database import Connection
from vitrify.store.parsed_table import ParsedTable
from vitrify.surrogates.base import Sample
from vitrify.uncertainty.property_model import PropertyModel
from vitrify.uncertainty.temperature import temperatures_differ


class ModelWithTables(NamedTuple):
    """A model's file and its parsed datasets, so that a worker can do the rest."""

    content: bytes
    tables: list[bytes]


def load_version(connection: Connection, name: str, version: int) -> ModelWithTables:
    links = models.datasets_of(connection, name, version)
    used = [datasets.describe(connection, link.name, link.version) for link in links]
    tables = [datasets.parsed_of(connection, dataset) for dataset in used]
    return ModelWithTables(models.load(connection, name, version).content, tables)


def load_champion(connection: Connection, name: str) -> ModelWithTables | None:
    version = aliases.champion(connection, name)
    return None if version is None else load_version(connection, name, version)


def own_misfit(candidate: ModelWithTables) -> str | None:
    """What is wrong with its predictions on the rows that it was made from."""
    model = PropertyModel.from_bytes(candidate.content)
    rows = _rows_of(model, candidate.tables)
    return misfit_on_own_rows(model, rows) if rows and not _was_shifted(model) else None


def disagreement(candidate: ModelWithTables, champion: ModelWithTables | None) -> str | None:
    """With the champion's rows. Those may be what is wrong, so this is for the gate alone."""
    if champion is None or champion.content == candidate.content:
        return None
    model, serving = (PropertyModel.from_bytes(it.content) for it in (candidate, champion))
    if (
        _is_same_property(model, serving)
        and (rows := _rows_of(serving, champion.tables))
        and (found := misfit_on_rows_of(model, rows, serving.scale))
    ):
        return (
            "it disagrees with the champion's data, and either may be wrong."
            f" If those data are right, {found}"
        )
    return None


def _rows_of(model: PropertyModel, tables: list[bytes]) -> Sample | None:
    """Those that it keeps. A model of release 0.1.0 keeps none, but names its datasets."""
    if region := model.region:
        if region.bounds is not None and region.bounds.all():
            return None
        groups = np.arange(len(region.values))
        return Sample(model.components, region.glasses, region.values, groups, bounds=region.bounds)
    if tables and (target := target_of(model)):
        opened = {str(index): ParsedTable.from_bytes(it) for index, it in enumerate(tables)}
        named = model.record["data"].get("group")
        group: Group = named if isinstance(named, str) else False
        with suppress(InvalidInputError):  # a file from elsewhere may name any column
            rows = sample_from_tables(opened, target, scale=model.scale, group=group)
            return rows if rows.components == model.components else None
    return None


def _was_shifted(model: PropertyModel) -> bool:
    """A retraining that found a step in level is meant to miss the rows from before it."""
    note = model.record["data"].get("retraining")
    return isinstance(note, dict) and bool(note.get("shifts"))


def _is_same_property(one: PropertyModel, other: PropertyModel) -> bool:
    """If not, the gate's check `fit` says so."""
    return (
        same_unit(one.unit, other.unit)
        and (one.scale == "logit") == (other.scale == "logit")
        and not temperatures_differ(one.celsius, other.celsius)
    )
