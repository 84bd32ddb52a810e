"""`vitrify restore`."""

from pathlib import Path

import click


@click.command("restore")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def command(file: Path) -> None:
    """Fill a new, empty database from a backup. It never replaces data."""
    from vitrify.settings import read_settings
    from vitrify.store.backup import restore

    restore(read_settings().database_location, file)
    click.echo(f"Restored {file}. Keys that were revoked since that backup work again.")
