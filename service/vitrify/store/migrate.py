"""Bringing a database to the schema of this release."""

from sqlalchemy import Connection, inspect, text

from vitrify.errors import ConflictError
from vitrify.store.bundled import bundled_folder
from vitrify.store.database import Database


def known_revisions() -> list[str]:
    """Oldest first. They are read from the file names, because Alembic is slow to import."""
    files = (bundled_folder("migrations") / "versions").glob("[0-9]*_*.py")
    return sorted(file.name.partition("_")[0] for file in files)


def current_revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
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

    from alembic import command
    from alembic.config import Config

    with database.write_catalogue() as connection:
        if not database.is_sqlite:
            from vitrify.store.postgres import lift_time_limit

            lift_time_limit(connection)
        config = Config(attributes={"connection": connection})
        folder = str(bundled_folder("migrations"))
        config.set_main_option("script_location", folder.replace("%", "%%"))
        command.upgrade(config, "head")
    return revision
