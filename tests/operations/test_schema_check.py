from contextlib import closing

import pytest
from click.testing import CliRunner

from vitrify.cli import main
from vitrify.errors import ConflictError
from vitrify.store.database import Database
from vitrify.store.migrate import current_revision, known_revisions, migrate, upgrade


@pytest.fixture
def old(settings):
    """A database of the first schema."""
    settings.data_dir.mkdir()
    with closing(Database(settings.database_location)) as database:
        with database.write() as connection:
            upgrade(connection, known_revisions()[0])
        yield database


def revision_of(database):
    with database.read() as connection:
        return current_revision(connection)


def test_a_start_upgrades_sqlite_and_leaves_postgres_to_the_command(old):
    if old.is_sqlite:
        migrate(old)
    else:
        with pytest.raises(ConflictError, match=r"run: vitrify migrate$"):
            migrate(old)
    assert revision_of(old) == known_revisions()[-1 if old.is_sqlite else 0]


def test_the_command_upgrades_and_can_be_repeated(old, environment):
    assert "from 0001" in CliRunner().invoke(main, ["migrate"], env=environment).output
    assert revision_of(old) == known_revisions()[-1]
    assert "up to date" in CliRunner().invoke(main, ["migrate"], env=environment).output
