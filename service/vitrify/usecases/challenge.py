"""The heavy part of a retraining, which touches no database: snapshot, train, judge and replay."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import JsonValue

from vitrify.arrays import Integers
from vitrify.errors import ConflictError, InvalidInputError
from vitrify.formulation.request import StepRequest
from vitrify.formulation.site import ServedModel
from vitrify.learning.objection import Objection
from vitrify.learning.promotion import objections_to, with_model
from vitrify.learning.provenance import combined_origin
from vitrify.learning.record import target_of
from vitrify.learning.replay import FeedReplay, replay
from vitrify.learning.retraining import Material, RetrainingNote, retrain
from vitrify.learning.samples import in_components, regrouped
from vitrify.learning.training import TrainingSettings
from vitrify.store.datasets import Content, Dataset, NewDataset
from vitrify.store.measurements import Measurement
from vitrify.store.parsed_table import ParsedTable
from vitrify.store.site_source import SiteSource
from vitrify.surrogates.base import Sample
from vitrify.tables.headings import split_heading
from vitrify.tables.writer import stream_table
from vitrify.uncertainty.property_model import Origin
from vitrify.uncertainty.stated import published_by
from vitrify.usecases.datasets import DatasetChoice, simulated_row
from vitrify.usecases.training import StoredRows, TrainingData, open_rows

SNAPSHOT_SOURCE = "The measurements that were accepted when a model was retrained."
"""It also marks a dataset as a snapshot, which the next retraining replaces: never reword it."""

_LEFT_OUT = {
    "held": "held for a review",
    "planned": "of a composition that was only planned (see the plant's `train_on_planned`)",
    "simulated": "simulated (see `include_simulated`)",
    "other_unit": "in another unit, or with no logarithm",
    "other_temperature": "at another temperature",
}
ID_COLUMN = "measurement"
_FIRST_NUMBER = "first_number"

Snapshot = tuple[NewDataset, Content]


class Brief(NamedTuple):
    property: str
    site: SiteSource
    sites: list[SiteSource]
    """All that use the model."""
    settings: TrainingSettings
    base: StoredRows
    earlier_snapshots: list[bytes]
    """Those that the champion was trained on, parsed."""
    measurements: list[Measurement]
    """Oldest first."""
    requests: list[StepRequest]
    left_out: dict[str, int]
    """How many further measurements there are, by the reason why they are not trained on."""
    has_new_settings: bool
    workers: int
    """The most cores to train on."""


class Challenger(NamedTuple):
    content: bytes
    note: RetrainingNote
    base: list[Dataset]
    snapshots: list[Snapshot]
    replay: FeedReplay | None
    objections: list[Objection]


def challenge(brief: Brief, folder: Path) -> Challenger:
    site = brief.site.build()
    champion = site.models[brief.property]
    target = target_of(champion.model) or brief.property
    snapshots = _snapshots(brief.measurements, champion, target, folder)
    celsius = site.plant.properties[brief.property].celsius
    material = _material(brief, champion, target, snapshots, celsius)
    _require_news(brief, material)
    model, note = retrain(material, brief.workers)
    candidate, changes = ServedModel(champion.name, 0, model), None
    with suppress(InvalidInputError):  # the gate says why it does not fit
        changes = replay(site, with_model(site, candidate), brief.requests)
    objections = objections_to(candidate, [source.build() for source in brief.sites])
    return Challenger(model.to_bytes(), note, brief.base.datasets, snapshots, changes, objections)


def _require_news(brief: Brief, material: Material) -> None:
    """A correction or a rejection of what the champion was trained on is news too."""
    tables = map(ParsedTable.from_bytes, brief.earlier_snapshots)
    earlier = {key for table in tables for key in table.texts(ID_COLUMN)}
    if material.is_new.any() or earlier.difference(material.ids):
        return
    if earlier and brief.has_new_settings:
        return
    reasons = [f"{count} {_LEFT_OUT[reason]}" for reason, count in brief.left_out.items()]
    if material.ids:
        reasons.insert(0, f"{len(material.ids)} that the champion was trained on")
    there_are = f"only {'; '.join(reasons)}" if reasons else "none was sent"
    raise ConflictError(f"{brief.property} has no new measurement to train on: {there_are}")


def _snapshots(
    rows: Sequence[Measurement], champion: ServedModel, target: str, folder: Path
) -> list[Snapshot]:
    """Real rows are kept apart, since those of a simulated dataset can never be called measured."""
    snapshots, model = [], champion.model
    heading = f"{split_heading(target)[0]} ({model.unit})"
    origin: Origin
    for origin in ("measured", "simulated"):
        own = [it for it in rows if it.simulated == (origin == "simulated")]
        if not own:
            continue
        glasses = in_components([it.glass for it in own], model.components).tolist()
        header = [*model.components, heading, ID_COLUMN, _FIRST_NUMBER, "composition"]
        lines = [
            [*glass, it.value, it.id, it.first_number, it.composition]
            for glass, it in zip(glasses, own, strict=True)
        ]
        name = f"{champion.name[:54]}.{origin}"
        path = folder / f"{name}.csv"
        path.write_bytes(b"".join(stream_table("csv", header, [lines])))
        new = NewDataset(name=name, origin=origin, source=SNAPSHOT_SOURCE)
        snapshots.append((new, Content.read(path, path.name)))
    return snapshots


def _material(
    brief: Brief,
    champion: ServedModel,
    target: str,
    snapshots: Sequence[Snapshot],
    celsius: float | None,
) -> Material:
    model, rows = champion.model, brief.measurements
    base, origins, data = _base(brief, champion, target, celsius)
    listed = data.setdefault("datasets", [])
    assert isinstance(listed, list)
    for new, content in snapshots:
        listed.append({"name": new.name, "sha256": content.sha256, "origin": new.origin})
        is_copy = simulated_row(ParsedTable.from_bytes(content.parsed), brief.base.simulated)
        origins.append("simulated" if is_copy else new.origin)
    if published_by(brief.settings.surrogate):
        origins.append("published")

    glasses = in_components([it.glass for it in rows], model.components)
    values = np.array([it.value for it in rows])
    values = np.log(values) if model.scale == "log" else values
    measured = Sample(model.components, glasses, values, _specimens(rows))
    tables = map(ParsedTable.from_bytes, brief.earlier_snapshots)
    fitted_to = {number for table in tables for number in table.numbers(_FIRST_NUMBER).tolist()}
    in_base = set(_signatures(base))
    is_new = [
        it.first_number not in fitted_to and signature not in in_base
        for it, signature in zip(rows, _signatures(measured), strict=True)
    ]
    return Material(
        champion=model,
        champion_version=champion.version,
        settings=brief.settings,
        base=base,
        measured=measured,
        ids=[it.id for it in rows],
        is_new=np.array(is_new, bool),
        origin=combined_origin(origins),
        data=data,
        celsius=celsius,
    )


def _base(
    brief: Brief, champion: ServedModel, target: str, celsius: float | None
) -> tuple[Sample, list[Origin], dict[str, JsonValue]]:
    model, components = champion.model, champion.model.components
    if not brief.base.datasets:
        empty = Sample(components, np.zeros((0, len(components))), np.zeros(0), np.zeros(0, int))
        return empty, [], {"target": target}
    data = model.record["data"]
    wanted = TrainingData(
        model=champion.name,
        datasets=[DatasetChoice(name=it.name, version=it.version) for it in brief.base.datasets],
        target=target,
        unit=model.unit,
        scale=model.scale,
        celsius=celsius,
        group=None if data.get("group_by_default") else data.get("group"),
    )
    rows = open_rows(wanted, brief.base)
    sample = rows.sample
    glasses = regrouped(sample.glasses, sample.components, components)
    return replace(sample, components=components, glasses=glasses), [rows.origin], rows.data


def _specimens(rows: Sequence[Measurement]) -> Integers:
    """Specimens of one formulation share its errors, and so are held out together."""
    first: dict[str, int] = {}
    groups = [first.setdefault(it.formulation_id or it.id, row) for row, it in enumerate(rows)]
    return np.array(groups, int)


def _signatures(sample: Sample) -> list[bytes]:
    return [
        row.tobytes() for row in np.column_stack([sample.glasses, sample.values]).round(5) + 0.0
    ]
