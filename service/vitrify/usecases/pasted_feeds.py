"""Feeds from text that was pasted, through the reader of every other table."""

from pydantic import Field

from vitrify.chemistry.feed import Feed
from vitrify.errors import InvalidInputError
from vitrify.pool.scratch import scratch_folder
from vitrify.spec import Name, Spec
from vitrify.tables.account import ignored
from vitrify.tables.feed_chunks import all_notes
from vitrify.tables.feeds import FeedTable
from vitrify.tables.source import Source
from vitrify.usecases.mappings import AskedMapping
from vitrify.usecases.service import Service

MOST_FEEDS = 100


class PastedFeeds(Spec):
    """What a small file of feeds would hold."""

    text: str = Field(max_length=200_000)
    """JSON, or delimited lines under a header, with up to 100 feeds."""
    unit: str | None = Field(None, max_length=32)
    """For analytes whose unit the text does not state."""
    mapping: AskedMapping = AskedMapping()
    """What its columns are, where the headings do not say."""
    plant: Name | None = None
    """The plant whose trace species are read. The default plant, if left out."""


class ReadFeeds(Spec):
    """What the text says."""

    feeds: list[Feed]
    """Each is ready for `POST /v1/optimize`."""
    options: dict[str, object]
    """What a JSON request holds beside its feeds, unchecked."""
    ignored_columns: tuple[str, ...]
    notes: tuple[str, ...]
    """What was ignored or assumed."""


def read_feeds(service: Service, pasted: PastedFeeds) -> ReadFeeds:
    traces = service.site(service.serving_set_id(pasted.plant)).plant.trace_units
    mapping = AskedMapping.of(pasted.mapping, pasted.unit).resolved(service, pasted.plant)
    with scratch_folder("pasted") as folder:
        path = folder / "pasted"
        path.write_bytes(pasted.text.encode())
        table = FeedTable.open(
            Source(path, None, mapping.model_copy(update={"encoding": None})), traces
        )
        if table.row_count > MOST_FEEDS:
            raise InvalidInputError(f"over {MOST_FEEDS} feeds: upload them as a batch", "text")
        rows = table.first(MOST_FEEDS)
    if errors := [row.error for row in rows if row.error]:
        raise InvalidInputError(errors[0])
    feeds = [row.feed for row in rows if row.feed]
    return ReadFeeds(
        feeds=feeds,
        options=table.options,
        ignored_columns=ignored(table.columns),
        notes=all_notes(rows),
    )
