"""`vitrify migrate`."""

import click


@click.command("migrate")
def command() -> None:
    """Bring the database's schema up to this release, in one transaction."""
    from vitrify.settings import read_settings
    from vitrify.store.migrate import known_revisions, migrate
    from vitrify.usecases.service import open_database

    with open_database(read_settings()) as database:
        found = migrate(database, is_asked_for=True)
    latest = known_revisions()[-1]
    if found == latest:
        click.echo(f"The schema is up to date ({latest}).")
    else:
        click.echo(f"Brought the schema from {found or 'nothing'} to {latest}.")
