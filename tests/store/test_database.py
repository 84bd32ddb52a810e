import importlib
import pkgutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import func, insert, select, text
from sqlalchemy.exc import IntegrityError

from vitrify import store
from vitrify.errors import ConflictError, InvalidInputError, UnavailableError
from vitrify.store import keys, schema
from vitrify.store.bundled import bundled_folder
from vitrify.store.database import Database, database_url
from vitrify.store.migrate import current_revision, known_revisions, migrate, upgrade


@pytest.fixture
def location(settings, tmp_path):
    url = settings.database_url
    return url.get_secret_value() if url else tmp_path / "odd ?name%.db"


@pytest.fixture
def database(location):
    with closing(Database(location)) as database:
        migrate(database)
        yield database


@pytest.fixture(params=["declared", "migrated"])
def built(request, location):
    """An empty database takes the declared tables at once. One in use goes by the migrations."""
    with closing(Database(location)) as database:
        if request.param == "migrated":
            with database.write() as connection:
                upgrade(connection, known_revisions()[0])
        migrate(database, is_asked_for=True)
        yield database


def test_either_way_the_audit_log_refuses_changes(built):
    with built.write() as connection:
        keys.put(connection, "audited", "admin", "secret")
    for change in ("UPDATE audit_entries SET name = 'other'", "DELETE FROM audit_entries"):
        with pytest.raises(IntegrityError, match="append-only"), built.write() as connection:
            connection.execute(text(change))


def test_a_first_start_builds_every_table_without_alembic(location):
    script = (
        "import sys; from vitrify.store import database, migrate;"
        " migrate.migrate(database.Database(sys.argv[1])); assert 'alembic' not in sys.modules"
    )
    url = database_url(location).render_as_string(hide_password=False)
    subprocess.run([sys.executable, "-c", script, url], check=True)
    with closing(Database(location)) as database:
        test_either_way_the_tables_are_exactly_the_declared_ones(database)


def test_either_way_the_tables_are_exactly_the_declared_ones(built):
    for module in pkgutil.iter_modules(store.__path__, "vitrify.store."):
        importlib.import_module(module.name)  # each declares its own tables
    scripts = ScriptDirectory(str(bundled_folder("migrations")))
    assert [script.revision for script in scripts.walk_revisions()][::-1] == known_revisions()
    with built.read() as connection:
        assert current_revision(connection) == scripts.get_current_head()
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_another_programs_database_is_left_alone(location):
    with closing(Database(location)) as database:
        with database.write() as connection:
            connection.execute(text("CREATE TABLE jobs (title text)"))
        with pytest.raises(ConflictError, match="another program's table jobs"):
            migrate(database)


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


def test_an_absent_server_is_unavailable_and_its_password_stays_private(caplog):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        database = Database(f"postgresql://user:hunter2@127.0.0.1:{closed.getsockname()[1]}/db")
        with pytest.raises(UnavailableError) as raised, database.read():
            pass
    assert "refused" in caplog.text
    assert "hunter2" not in f"{raised.value} {caplog.text}"


@pytest.mark.parametrize(
    "url",
    [
        "nonsense",
        "mysql:///db",
        "sqlite://",
        "sqlite:///:memory:",
        "sqlite:///file:a?mode=memory&uri=true",
    ],
)
def test_a_url_that_cannot_keep_data_is_refused(url):
    with pytest.raises(InvalidInputError, match="VITRIFY_DATABASE_URL"):
        Database(url)
