"""Model sets: a plant version with one model version a property. Outcomes point at them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from sqlalchemy import Connection, insert, select

from vitrify.learning.alarm_notice import AlarmNotice
from vitrify.store import drift
from vitrify.store.schema import model_set_members, model_sets, model_versions, plant_versions
from vitrify.store.site_source import ModelSource, SiteSource


def ensure(connection: Connection, plant_version_id: int, members: Mapping[str, int]) -> int:
    """The id of the set with these model version ids. A new set is stored only if it loads."""
    source = _source(connection, plant_version_id, members)
    known: int | None = connection.scalar(select(model_sets.c.id).filter_by(sha256=source.sha256))
    if known is not None:
        return known
    source.build()
    model_set_id: int = connection.execute(
        insert(model_sets).returning(model_sets.c.id),
        {"plant_version_id": plant_version_id, "sha256": source.sha256},
    ).scalar_one()
    connection.execute(
        insert(model_set_members).values(model_set_id=model_set_id),
        [{"property": name, "model_version_id": member} for name, member in members.items()],
    )
    return model_set_id


def load(connection: Connection, model_set_id: int) -> SiteSource:
    rows = connection.execute(
        select(model_sets.c.plant_version_id, model_set_members)
        .select_from(model_sets.join(model_set_members))
        .where(model_sets.c.id == model_set_id)
    ).all()
    members = {row.property: row.model_version_id for row in rows}
    source = _source(connection, rows[0].plant_version_id, members)
    return replace(source, alarms=tuple(_alarms_behind(connection, source)))


def _alarms_behind(connection: Connection, source: SiteSource) -> Iterator[AlarmNotice]:
    for name, model in sorted(source.models.items()):
        for alarm in drift.widenings(drift.alarms(connection, model=model.name), model.version):
            yield alarm.widening_notice(name)


def _source(
    connection: Connection, plant_version_id: int, members: Mapping[str, int]
) -> SiteSource:
    plant = connection.execute(select(plant_versions).filter_by(id=plant_version_id)).one()
    rows = connection.execute(
        select(*model_versions.c["id", "name", "version", "sha256", "content"]).where(
            model_versions.c.id.in_(members.values())
        )
    )
    by_id = {row.id: ModelSource(row.name, row.version, row.sha256, row.content) for row in rows}
    models = {name: by_id[member] for name, member in members.items()}
    return SiteSource(plant.name, plant.version, plant.definition, models)
