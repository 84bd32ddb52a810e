"""`vitrify optimize` for a table of feeds."""

from collections.abc import Iterator
from pathlib import Path

import click

from vitrify.cli.progress import run_with_bar
from vitrify.jobs.batches import batch_order
from vitrify.tables.writer import format_of
from vitrify.usecases.batch_intake import FeedFile
from vitrify.usecases.batch_results import Results
from vitrify.usecases.batches import Batch, get_batch
from vitrify.usecases.service import Service


def optimize_table(service: Service, file: FeedFile, output: Path | None) -> None:
    as_array = output is not None and output.suffix.lower() == ".json"
    format = "jsonl" if as_array else format_of(output.name) if output else "csv"
    with batch_order(service, file) as order:
        run_with_bar(service, order, "feed")
    pieces = Results(service, order.id).download(format)
    if output is None:
        for piece in pieces:
            click.echo(piece, nl=False)
    else:
        draft = output.with_name(f".{order.id}.part")  # so that a part never passes for the whole
        try:
            with draft.open("wb") as stream:
                stream.writelines(_array(pieces) if as_array else pieces)
            draft.replace(output.resolve())
        finally:
            draft.unlink(missing_ok=True)
    click.echo(_account(get_batch(service, order.id)), err=True)


def _array(json_lines: Iterator[bytes]) -> Iterator[bytes]:
    before = b"[\n"
    for piece in filter(None, json_lines):
        yield before + piece.rstrip(b"\n").replace(b"\n", b",\n")
        before = b",\n"
    yield b"\n]\n"


def _account(batch: Batch) -> str:
    summary = batch.summary
    counts = ", ".join(f"{count:,} {status}" for status, count in summary.statuses.items() if count)
    lines = [f"Batch {batch.id}: {counts}."]
    if spread := summary.waste_loading:
        lines.append(
            f"{summary.glass_mass_kg:,.0f} kg of glass, at a waste loading of {spread.minimum:.2%}"
            f" to {spread.maximum:.2%} (mean {spread.mean:.2%})."
        )
        if (agreement := summary.agreement).sampled:
            lines[-1] += f" Gekko agrees on {agreement.agreeing} of {agreement.sampled} sampled."
    if ignored := batch.request.ignored_columns:
        lines.append(f"Columns not read: {', '.join(map(repr, ignored))}.")
    if batch.simulated:
        lines.append(f"The plant {batch.plant} has models trained on simulated data.")
    return "\n".join(lines)
