"""Copies of the whole database, taken while it is in use. Nothing here ever replaces data."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import URL, inspect

from vitrify.errors import ConflictError, InvalidInputError, NotFoundError, UnavailableError
from vitrify.store.database import Database, database_url
from vitrify.store.migrate import current_revision, require_known
from vitrify.store.sqlite import WriteAheadLog

_SQLITE_MAGIC, _POSTGRES_MAGIC = b"SQLite format 3\0", b"PGDMP"
_NOT_OURS = "not a backup of Vitrify"


def back_up(location: str | Path, target: Path) -> None:
    """The database as it stood at one moment, in a new file that only its owner can read."""
    url = database_url(location)
    file = _sqlite_file(url)
    if file and not file.exists():
        raise NotFoundError(f"there is no database at {file}: set VITRIFY_DATA_DIR")
    with closing(Database(location)) as database, database.read() as connection:
        if current_revision(connection) is None:
            raise NotFoundError("the database holds nothing of Vitrify's")
        with _new_file(target) as draft:
            if file:  # one read transaction, which in WAL mode holds up no writer
                connection.exec_driver_sql("VACUUM INTO ?", (str(draft),))
            else:
                _run_client("pg_dump", url, "--format=custom", f"--file={draft}")


def restore(location: str | Path, source: Path) -> None:
    """All or nothing, and only into a database that is empty or, with SQLite, does not exist."""
    url = database_url(location)
    file = _sqlite_file(url)
    with source.open("rb") as opened:
        start = opened.read(len(_SQLITE_MAGIC))
    if not start.startswith((_SQLITE_MAGIC, _POSTGRES_MAGIC)):
        raise InvalidInputError(_NOT_OURS, str(source))
    kind = "SQLite" if start == _SQLITE_MAGIC else "PostgreSQL"
    if (kind == "SQLite") != bool(file):
        cause = f"a backup of {kind} restores only into {kind}: check VITRIFY_DATABASE_URL"
        raise InvalidInputError(cause, str(source))
    if file:
        _restore_sqlite(file, source)
        return
    with closing(Database(location)) as database, database.read() as connection:
        if inspect(connection).get_table_names():
            raise ConflictError(
                f"the database {url.database} has tables, and a restore replaces nothing:"
                " create an empty database, and name it in VITRIFY_DATABASE_URL"
            )
    if " alembic_version " not in _run_client("pg_restore", url, "--list", str(source.absolute())):
        raise InvalidInputError(_NOT_OURS, str(source))
    options = ("--single-transaction", "--no-owner", "--no-privileges")
    _run_client("pg_restore", url, *options, str(source.absolute()))


def _restore_sqlite(file: Path, source: Path) -> None:
    stray_log, log = WriteAheadLog(file).file, WriteAheadLog(source).file
    if file.exists() or stray_log.exists():  # that would be applied to the new file
        raise ConflictError(
            f"{file.parent} holds a database, and a restore replaces nothing: stop the service and"
            " move that folder aside, or name a new one in VITRIFY_DATA_DIR"
        )
    if log.exists() and log.stat().st_size:
        cause = f"a database whose latest commits are in {log.name}"
        raise InvalidInputError(f"{cause}: copy it with `vitrify backup`", str(source))
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _new_file(file) as draft:
        shutil.copyfile(source, draft)
        try:
            with closing(sqlite3.connect(draft)) as copy:
                (verdict,) = copy.execute("PRAGMA integrity_check(1)").fetchone()
                if verdict != "ok":
                    raise sqlite3.DatabaseError(verdict)
                (revision,) = copy.execute(
                    "SELECT max(version_num) FROM alembic_version"
                ).fetchone()
        except sqlite3.DatabaseError as error:
            raise InvalidInputError(f"damaged, or {_NOT_OURS} ({error})", str(source)) from error
        require_known(revision)


def _sqlite_file(url: URL) -> Path | None:
    return Path(url.database or "").absolute() if url.get_backend_name() == "sqlite" else None


@contextmanager
def _new_file(target: Path) -> Iterator[Path]:
    """A draft, which takes the name only once it is whole and on disk."""
    if target.exists():
        raise ConflictError(f"{target} exists already: choose another name")
    if not target.parent.is_dir():
        raise NotFoundError(f"there is no folder {target.parent}")
    with tempfile.TemporaryDirectory(prefix=".vitrify-", dir=target.parent.absolute()) as folder:
        draft = Path(folder, "draft")
        draft.touch(mode=0o600)
        yield draft
        _sync(draft)
        target.touch(mode=0o600, exist_ok=False)  # fails if another has taken the name meanwhile
        draft.replace(target)
    _sync(target.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _run_client(program: str, url: URL, *arguments: str) -> str:
    from psycopg.conninfo import make_conninfo

    from vitrify.store.postgres import connection_arguments

    if shutil.which(program) is None:
        raise UnavailableError(
            f"{program} is not on the PATH: install PostgreSQL's client programs"
        )
    given = connection_arguments(url)
    variables = {"PGCONNECT_TIMEOUT": "10", **os.environ}
    if password := given.pop("password", None):
        variables["PGPASSWORD"] = password  # anyone can read a command line
    command = [program, "--no-password", f"--dbname={make_conninfo(**given)}", *arguments]
    ended = subprocess.run(command, env=variables, capture_output=True, text=True, errors="replace")
    if ended.returncode:
        raise UnavailableError(ended.stderr.strip() or f"{program} failed")
    return ended.stdout
