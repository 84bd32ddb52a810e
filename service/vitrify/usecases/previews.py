"""How a file would be read. Nothing is stored."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from vitrify.errors import InvalidInputError
from vitrify.learning.plausibility import require_all_plausible
from vitrify.learning.specimen import MOST_VALUES
from vitrify.spec import Name, Spec
from vitrify.tables.account import ColumnReading, UnsettledError
from vitrify.tables.documents import printable
from vitrify.tables.feeds import FeedTable
from vitrify.tables.glasses import read_glass_table
from vitrify.tables.mapping import FileMapping
from vitrify.tables.measurements import read_measurement_table
from vitrify.tables.source import Source
from vitrify.usecases.aside import run_aside
from vitrify.usecases.mappings import AskedMapping
from vitrify.usecases.measurements import property_headings
from vitrify.usecases.service import Service

FIRST_ROWS = 5
_MOST_READINGS = 3  # columns are settled first, and lines may come to light only then

Kind = Literal["feeds", "glasses", "measurements"]


class PreviewOptions(Spec):
    """What a file is meant for."""

    kind: Kind = "feeds"
    """What it holds."""
    plant: Name | None = None
    """The plant whose traces, properties and mappings apply. Left out, the default plant."""


class PreviewColumn(Spec):
    """How one column is read."""

    heading: str
    """As a mapping names it."""
    read_as: str | None
    """Null if it is not read."""
    unit: str | None
    unsettled: str | None
    """Why the file is refused until a mapping says what this column is, or to ignore it."""


class Preview(Spec):
    """A file, as it is understood."""

    refusal: str | None
    """Why it would be refused. The rest shows it without the columns and lines that are named."""
    columns: list[PreviewColumn]
    notes: tuple[str, ...]
    """What is ignored or assumed in the file as a whole."""
    row_count: int
    first_rows: list[dict[str, Any]]
    """Each has its `line`. A feed is as `/v1/optimize` takes it, or has an `error`."""


def preview(
    service: Service, path: Path, name: str | None, asked: AskedMapping, options: PreviewOptions
) -> Preview:
    source = Source(path, name, asked.resolved(service, options.plant))
    site = service.site(service.serving_set_id(options.plant))
    properties = tuple(property_headings(site))
    return run_aside(service, _preview, source, options.kind, site.plant.trace_units, properties)


def _preview(
    source: Source, kind: Kind, traces: Mapping[str, str], properties: Sequence[str]
) -> Preview:
    unsettled: dict[str, str] = {}
    refusals: list[str] = []
    columns, notes, count, rows = _Read((), (), 0, [])
    for _ in range(_MOST_READINGS):
        try:
            columns, notes, count, rows = _read(source, kind, traces, properties)
            break
        except UnsettledError as error:
            refusals.append(error.cause)
            unsettled |= error.places
            own = source.mapping.model_dump()
            own["ignore"] += tuple(error.places)
            source = source._replace(mapping=FileMapping.model_construct(None, **own))
        except InvalidInputError as error:
            if not refusals:
                raise
            refusals.append(f"Without those: {error.cause}")
            columns = [ColumnReading(place) for place in unsettled]
            break
    return Preview(
        refusal=printable(". ".join(refusals)) or None,
        columns=[PreviewColumn(**it._asdict(), unsettled=unsettled.get(it[0])) for it in columns],
        notes=notes,
        row_count=count,
        first_rows=rows,
    )


class _Read(NamedTuple):
    columns: Sequence[ColumnReading]
    notes: tuple[str, ...]
    row_count: int
    rows: list[dict[str, Any]]


def _read(
    source: Source, kind: Kind, traces: Mapping[str, str], properties: Sequence[str]
) -> _Read:
    if kind == "feeds":
        feeds = FeedTable.open(source, traces)
        rows = [
            {"line": row.line, "id": row.id}
            | (row.feed.model_dump(exclude_defaults=True) if row.feed else {"error": row.error})
            | {"notes": row.notes[len(feeds.notes) :]}
            for row in feeds.first(FIRST_ROWS)
        ]
        return _Read(feeds.columns, feeds.notes, feeds.row_count, rows)
    if kind == "measurements":
        found, columns, notes = read_measurement_table(source, properties, MOST_VALUES)
        rows = [{"line": line} | found[line] for line in list(found)[:FIRST_ROWS]]
        return _Read(columns, notes, len(found), rows)
    require_all_plausible(table := read_glass_table(source))
    others = {
        heading: table.texts(heading)
        for heading in table.headings
        if table.headings.count(heading) == 1
    }
    rows = [
        {
            "line": line,
            "glass": dict(zip(table.components, table.glasses[row].tolist(), strict=True)),
        }
        | {"values": {heading: texts[row] for heading, texts in others.items()}}
        for row, line in enumerate(table.lines[:FIRST_ROWS])
    ]
    return _Read(table.readings, table.notes, len(table.lines), rows)
