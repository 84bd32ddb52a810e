"""The store on PostgreSQL servers that are not set up as a fresh one is."""

import os
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import func, insert, make_url, select, text

from vitrify.errors import InvalidInputError, UnavailableError
from vitrify.store import datasets, keys, models, plants, postgres, schema
from vitrify.store.backup import back_up, restore
from vitrify.store.database import Database
from vitrify.store.migrate import migrate

pytestmark = pytest.mark.skipif(
    not os.environ.get("VITRIFY_TEST_POSTGRES_URL"), reason="needs PostgreSQL"
)


@pytest.fixture
def url(settings):
    return make_url(settings.database_location)


def opened(url):
    return closing(Database(url.render_as_string(hide_password=False)))


def administer(url, statement):
    with opened(url) as database, database.read() as connection:
        connection.execute(text(statement))


def shown(url, setting):
    with opened(url) as database, database.write() as connection:
        return connection.scalar(select(func.current_setting(setting)))


def test_the_catalogue_lock_holds_whatever_the_default_isolation(url):
    isolation = "default_transaction_isolation = 'repeatable read'"
    administer(url, f"ALTER DATABASE {url.database} SET {isolation}")

    def count_then_insert(_):
        with database.write_catalogue() as connection:
            count = connection.scalar(select(func.count()).select_from(schema.api_keys))
            row = {"name": str(count), "role": "admin", "sha256": str(count)}
            connection.execute(insert(schema.api_keys), row)

    with opened(url) as database, ThreadPoolExecutor(4) as threads:
        migrate(database)
        list(threads.map(count_then_insert, range(40)))
        with database.read() as connection:
            assert keys.exists(connection, "39")


@pytest.mark.parametrize(("default", "used"), [("off", "on"), ("remote_apply", "remote_apply")])
def test_a_commit_waits_for_the_disk_whatever_the_default(url, default, used):
    administer(url, f"ALTER DATABASE {url.database} SET synchronous_commit = {default}")
    assert shown(url, "synchronous_commit") == used


def test_options_in_the_url_replace_only_the_limits_that_they_name(url):
    own = url.update_query_dict({"options": "-c statement_timeout=1min"})
    assert (shown(own, "statement_timeout"), shown(own, "lock_timeout")) == ("1min", "5s")


def test_an_instance_that_freezes_in_a_transaction_loses_its_locks(url, monkeypatch):
    with opened(url) as healthy:
        migrate(healthy)
        monkeypatch.setattr(postgres, "_ABANDONED_AFTER_S", 0.2)
        with (
            opened(url) as frozen,
            pytest.raises(UnavailableError),
            frozen.write_catalogue() as stalled,
        ):
            keys.put(stalled, "frozen", "admin", "one")
            with healthy.write_catalogue() as connection:
                keys.put(connection, "healthy", "admin", "two")
        with healthy.read() as connection:
            assert [key.name for key in keys.summaries(connection)] == ["healthy"]


def test_names_are_listed_as_on_sqlite_whatever_the_collation(service, url):
    site = service.site(service.serving_set_id(None))
    content = next(iter(site.models.values())).model.to_bytes()
    with service.database.write_catalogue() as connection:
        for table in ("model_versions", "dataset_versions", "plants"):
            connection.execute(
                text(f'ALTER TABLE {table} ALTER name TYPE text COLLATE "und-x-icu"')
            )
        models.add_version(connection, "Zirconia", content, "test")
        plants.add_version(connection, site.plant.model_copy(update={"name": "Zirconia"}), "test")
        row = dict(connection.execute(select(datasets.dataset_versions)).mappings().one())
        connection.execute(insert(datasets.dataset_versions), row | {"id": 9, "name": "Zirconia"})
        for listing in (models.summaries, plants.summaries, datasets.describe_all):
            assert listing(connection)[0].name == "Zirconia"


def test_a_user_who_may_not_create_tables_is_told_so(url):
    role = f"user_{uuid.uuid4().hex}"
    administer(url, "REVOKE CREATE ON SCHEMA public FROM PUBLIC")  # the default since version 15
    administer(url, f"CREATE ROLE {role}")
    try:
        with (
            opened(url.update_query_dict({"options": f"-c role={role}"})) as database,
            pytest.raises(UnavailableError, match="privilege"),
        ):
            migrate(database)
    finally:
        administer(url, f"DROP ROLE {role}")


def test_a_database_that_cannot_hold_every_letter_is_refused(url):
    name = f"{url.database}_latin"
    administer(url, f"CREATE DATABASE {name} TEMPLATE template0 ENCODING LATIN1 LOCALE 'C'")
    try:
        with (
            opened(url.set(database=name)) as database,
            pytest.raises(InvalidInputError, match="UTF8"),
        ):
            migrate(database)
    finally:
        administer(url, f"DROP DATABASE {name} WITH (FORCE)")


def test_a_backup_reaches_a_database_with_several_hosts(service, url, tmp_path):
    hosts = {"host": [f"{url.host}:{url.port or 5432}"] * 2}
    several = url._replace(host=None, port=None).update_query_dict(hosts)
    back_up(several.render_as_string(hide_password=False), tmp_path / "backup")
    assert (tmp_path / "backup").read_bytes().startswith(b"PGDMP")


def test_another_programs_dump_is_not_restored(url, tmp_path):
    location, dump = url.render_as_string(hide_password=False), tmp_path / "dump"
    administer(url, "CREATE TABLE invoices (id int)")
    subprocess.run(["pg_dump", "--format=custom", f"--file={dump}", location], check=True)
    administer(url, "DROP TABLE invoices")
    with pytest.raises(InvalidInputError, match="not a backup of Vitrify"):
        restore(location, dump)
