"""What the store needs of SQLite beyond its defaults."""

import stat
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import text

from vitrify.store.database import Database

MEGABYTE = 2**20


@pytest.fixture
def database(tmp_path):
    with closing(Database(tmp_path / "a.db")) as database:
        with database.write() as connection:
            connection.execute(text("CREATE TABLE files (content)"))
        yield database


def store(database, size):
    with database.write() as connection:
        connection.execute(text("INSERT INTO files VALUES (zeroblob(:size))"), {"size": size})


def test_commits_reach_the_disk(database):
    with database.read() as connection:
        assert connection.scalar(text("PRAGMA journal_mode")) == "wal"
        assert connection.scalar(text("PRAGMA synchronous")) == 2  # FULL
        assert connection.scalar(text("PRAGMA fullfsync")) == 1


def test_the_log_shrinks_after_a_large_write(database, tmp_path):
    for size in (40 * MEGABYTE, 1, 1):
        store(database, size)
    assert (tmp_path / "a.db-wal").stat().st_size <= 32 * MEGABYTE


def test_reads_that_always_overlap_do_not_let_the_log_grow_for_ever(database, tmp_path):
    sizes = []

    def read_on(delay_s):
        time.sleep(delay_s)
        while len(sizes) < 100:
            with database.read() as connection:
                next(rows := connection.execute(text("SELECT rowid FROM files")))
                time.sleep(0.03)
                rows.close()

    for _ in range(3):
        store(database, 1)
    with ThreadPoolExecutor(3) as threads:
        readers = threads.map(read_on, [0, 0.01, 0.02])
        for _ in range(100):
            store(database, MEGABYTE)
            sizes.append((tmp_path / "a.db-wal").stat().st_size)
        list(readers)
    assert max(sizes) < 100 * MEGABYTE


def test_a_result_that_is_left_half_read_pins_no_snapshot(database, tmp_path):
    for _ in range(3):
        store(database, 1)
    with database.read() as connection:
        half_read = connection.execute(text("SELECT * FROM files"))
        next(half_read)
    with closing(Database(tmp_path / "a.db")) as other:
        store(other, 1)
    with database.read() as connection:
        assert connection.scalar(text("SELECT count(*) FROM files")) == 4


def test_only_the_owner_can_read_the_files_in_a_folder_that_is_open_to_all(database, tmp_path):
    modes = {file.name: stat.S_IMODE(file.stat().st_mode) for file in tmp_path.iterdir()}
    assert modes == dict.fromkeys(["a.db", "a.db-wal", "a.db-shm"], 0o600)
