"""`vitrify optimize` for a table of feeds."""

import shutil
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import click

from vitrify.cli.progress import run_with_bar
from vitrify.cli.registry import show_notes
from vitrify.jobs.batches import batch_order
from vitrify.tables.writer import format_of
from vitrify.usecases.batch_intake import FeedFile
from vitrify.usecases.batch_results import Results
from vitrify.usecases.batches import Batch, get_batch
from vitrify.usecases.service import Service


def optimize_table(service: Service, file: FeedFile, output: Path | None) -> None:
    format = format_of(output.name) if output else "csv"
    with batch_order(service, file) as order:
        run_with_bar(service, order, "feed")
    with closing(Results(service, order.id).download(format)) as pieces:
        if output:
            _save(pieces, output.resolve(), f".{order.id}.part")
        else:
            for piece in pieces:
                click.echo(piece, nl=False)
    batch = get_batch(service, order.id)
    click.echo(_account(batch), err=True)
    show_notes(batch.request.notes)


def _save(pieces: Iterator[bytes], target: Path, draft_name: str) -> None:
    """Through a draft beside the target, so that a part never passes for the whole."""
    if target.exists() and not target.is_file():  # a pipe or a device must not be replaced
        with target.open("wb") as stream:
            stream.writelines(pieces)
        return
    draft = target.with_name(draft_name)
    try:
        with draft.open("wb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            stream.writelines(pieces)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _account(batch: Batch) -> str:
    summary = batch.summary
    counts = ", ".join(f"{count:,} {status}" for status, count in summary.statuses.items() if count)
    lines = [f"Batch {batch.id}: {counts}."]
    if spread := summary.waste_loading:
        lines.append(
            f"{summary.glass_mass_kg:,.0f} kg of glass, at a waste loading of {spread.overall:.2%}"
            f" overall. Feeds range from {spread.minimum:.2%} to {spread.maximum:.2%}"
            f" (mean {spread.mean:.2%})."
        )
        if (agreement := summary.agreement).sampled:
            lines[-1] += f" Gekko agrees on {agreement.agreeing} of {agreement.sampled} sampled."
    if batch.simulated:
        lines.append(f"The plant {batch.plant} has models trained on simulated data.")
    return "\n".join(lines)
