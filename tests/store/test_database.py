import importlib
import pkgutil
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import func, insert, select, text

from vitrify import store
from vitrify.errors import ConflictError, InvalidInputError, UnavailableError
from vitrify.store import keys, schema
from vitrify.store.bundled import bundled_folder
from vitrify.store.database import Database
from vitrify.store.migrate import current_revision, known_revisions, migrate


@pytest.fixture
def location(settings, tmp_path):
    url = settings.database_url
    return url.get_secret_value() if url else tmp_path / "odd ?name%.db"


@pytest.fixture
def database(location):
    with closing(Database(location)) as database:
        migrate(database)
        yield database


def test_migrations_build_exactly_the_declared_tables(database):
    for module in pkgutil.iter_modules(store.__path__, "vitrify.store."):
        importlib.import_module(module.name)  # each declares its own tables
    scripts = ScriptDirectory(str(bundled_folder("migrations")))
    assert [script.revision for script in scripts.walk_revisions()][::-1] == known_revisions()
    with database.read() as connection:
        assert current_revision(connection) == scripts.get_current_head()
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_a_later_schema_is_refused(database):
    with database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(ConflictError, match="later release"):
        migrate(database)


def test_a_failed_transaction_leaves_nothing(database):
    with pytest.raises(ZeroDivisionError), database.write() as connection:
        keys.put(connection, "lost", "admin", "secret")
        raise ZeroDivisionError
    with database.read() as connection:
        assert not keys.exists(connection, "lost")


def test_instances_change_the_catalogue_one_at_a_time(database, location):
    def count_then_insert(_):
        with closing(Database(location)) as own:
            for _ in range(10):
                with own.write_catalogue() as connection:
                    count = connection.scalar(select(func.count()).select_from(schema.api_keys))
                    row = {"name": str(count), "role": "admin", "sha256": str(count)}
                    connection.execute(insert(schema.api_keys), row)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(count_then_insert, range(4)))
    with database.read() as connection:
        assert keys.exists(connection, "39")


def test_sqlite_commits_reach_the_disk(tmp_path):
    with closing(Database(tmp_path / "a.db")) as database, database.read() as connection:
        assert connection.scalar(text("PRAGMA journal_mode")) == "wal"
        assert connection.scalar(text("PRAGMA synchronous")) == 2  # FULL


def test_an_absent_server_is_unavailable_and_its_password_stays_private(caplog):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        database = Database(f"postgresql://user:hunter2@127.0.0.1:{closed.getsockname()[1]}/db")
        with pytest.raises(UnavailableError) as raised, database.read():
            pass
    assert "refused" in caplog.text
    assert "hunter2" not in f"{raised.value} {caplog.text}"


@pytest.mark.parametrize("url", ["nonsense", "mysql:///db", "sqlite://", "sqlite:///:memory:"])
def test_a_url_that_cannot_keep_data_is_refused(url):
    with pytest.raises(InvalidInputError, match="VITRIFY_DATABASE_URL"):
        Database(url)
