"""`vitrify backup`."""

from pathlib import Path

import click


@click.command("backup")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def command(file: Path) -> None:
    """Copy the whole database into a new FILE. The service may go on running."""
    from vitrify.settings import read_settings
    from vitrify.store.backup import back_up

    back_up(read_settings().database_location, file)
    click.echo(f"Wrote {file} ({file.stat().st_size / 1e6:.1f} MB)")
