"""Bringing a database to the schema of this release."""

from importlib import import_module

from sqlalchemy import Column, Connection, MetaData, String, Table, insert, inspect, select

from vitrify.errors import ConflictError
from vitrify.store.bundled import bundled_folder
from vitrify.store.database import Database
from vitrify.store.schema import metadata

_DECLARE_TABLES = ("aliases", "audit", "batch_tables", "drift", "measurements", "steps")
"""With what they import, these modules of the store declare every table."""

_revision = Table(  # as Alembic makes it
    "alembic_version",
    MetaData(naming_convention={"pk": "%(table_name)s_pkc"}),
    Column("version_num", String(32), primary_key=True),
)


def known_revisions() -> list[str]:
    """Oldest first. They are read from the file names, because Alembic is slow to import."""
    files = (bundled_folder("migrations") / "versions").glob("[0-9]*_*.py")
    return sorted(file.name.partition("_")[0] for file in files)


def current_revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(_revision.name):
        return None
    revision: str | None = connection.scalar(select(_revision.c.version_num))
    return revision


def require_known(revision: str | None) -> None:
    known = known_revisions()
    if revision is not None and revision not in known:
        raise ConflictError(
            f"the database has schema {revision}, from a later release of Vitrify or from another"
            f" program; this release knows schemas up to {known[-1]}"
        )


def migrate(database: Database, *, is_asked_for: bool = False) -> str | None:
    """Upgrade in one transaction, if there is need, and return the revision that was found.

    Several instances may call this at once. Instances of an earlier release may still be using a
    PostgreSQL database, so its tables change only when that `is_asked_for`.
    """
    latest = known_revisions()[-1]
    with database.read() as connection:
        revision = current_revision(connection)
    if revision == latest:
        return revision
    require_known(revision)
    if revision is not None and not database.is_sqlite and not is_asked_for:
        raise ConflictError(
            f"the database has schema {revision}, and this release needs {latest}. Stop the other"
            " instances, take a backup, and run: vitrify migrate"
        )

    with database.write_catalogue() as connection:
        if not database.is_sqlite:
            from vitrify.store.postgres import lift_time_limit

            lift_time_limit(connection)
        revision = current_revision(connection)  # another instance may have been quicker
        if revision is None:
            _create(connection, latest)
        elif revision != latest:
            upgrade(connection, latest)
    return revision


def upgrade(connection: Connection, revision: str) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(bundled_folder("migrations")).replace("%", "%%"))
    command.upgrade(config, revision)


def _create(connection: Connection, revision: str) -> None:
    """What all the migrations would build, without loading Alembic."""
    for module in _DECLARE_TABLES:
        import_module(f"vitrify.store.{module}")
    if taken := sorted(metadata.tables.keys() & set(inspect(connection).get_table_names())):
        raise ConflictError(
            f"the database has another program's table {taken[0]}: give Vitrify an empty one"
        )
    metadata.create_all(connection, checkfirst=False)
    _revision.create(connection, checkfirst=True)
    connection.execute(insert(_revision).values(version_num=revision))
