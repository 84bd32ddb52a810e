"""`vitrify migrate`."""

import click


@click.command("migrate")
def command() -> None:
    """Bring the database's schema up to this release, in one transaction."""
    from contextlib import closing

    from vitrify.settings import read_settings
    from vitrify.store.database import Database
    from vitrify.store.migrate import known_revisions, migrate
    from vitrify.usecases.service import make_data_dir

    settings = read_settings()
    if settings.database_url is None:
        make_data_dir(settings)
    with closing(Database(settings.database_location)) as database:
        found = migrate(database, is_asked_for=True)
    latest = known_revisions()[-1]
    if found == latest:
        click.echo(f"The schema is up to date ({latest}).")
    else:
        click.echo(f"Brought the schema from {found or 'nothing'} to {latest}.")
