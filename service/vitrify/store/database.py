"""Connections and transactions. A fault of the database becomes a prompt `UnavailableError`."""

import logging
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, exc, func, make_url, select

from vitrify.errors import InvalidInputError, UnavailableError
from vitrify.store.sqlite import WriteAheadLog, sqlite_engine

__all__ = ["Connection", "Database", "database_url"]

logger = logging.getLogger(__name__)

_WAIT_S = 5
_CATALOGUE_LOCK = int.from_bytes(b"vitrify")
_URL_FORMS = "write postgresql://USER:PASSWORD@HOST/DATABASE or sqlite:///FILE"
_POOL = {"pool_size": 10, "pool_timeout": _WAIT_S, "hide_parameters": True}
_DISK_FULL = "the database's disk is full"
_CAUSES = {  # by SQLite's result code or PostgreSQL's SQLSTATE
    sqlite3.SQLITE_FULL: _DISK_FULL,
    "53100": _DISK_FULL,
    "42501": "the database's user lacks a privilege: make it the owner of the database",
}


class Database:
    """One database, shared by the threads of a process."""

    def __init__(self, location: str | Path) -> None:
        """`location` is a URL, or the path of a SQLite file."""
        url = database_url(location)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self._engine = _engine(url)
        self._reader = (
            self._engine
            if self.is_sqlite
            else self._engine.execution_options(isolation_level="AUTOCOMMIT")
        )
        self._sqlite_writer = threading.Lock()
        self._log = WriteAheadLog(Path(url.database or "")) if self.is_sqlite else None

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """No transaction: each statement sees what was committed when it began."""
        with _faults_as_unavailable(), self._reader.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction, on disk when the block ends. An exception rolls it back."""
        with _faults_as_unavailable(), self._turn_to_write(), self._engine.connect() as connection:
            with connection.begin():
                if self.is_sqlite:  # a deferred transaction fails if it must wait for its lock
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
            if self._log:
                self._log.keep_short(connection)

    @contextmanager
    def write_catalogue(self) -> Iterator[Connection]:
        """As `write`, one at a time across all instances: for schema, plants, models and keys."""
        with self.write() as connection:
            if not self.is_sqlite:
                connection.execute(select(func.pg_advisory_xact_lock(_CATALOGUE_LOCK)))
            yield connection

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        """Threads queue here, because SQLite's own wait sleeps for up to 100 ms at a time."""
        if not self.is_sqlite:
            yield
            return
        if not self._sqlite_writer.acquire(timeout=_WAIT_S):
            raise UnavailableError("the database is busy")
        try:
            yield
        finally:
            self._sqlite_writer.release()


@contextmanager
def _faults_as_unavailable() -> Iterator[None]:
    try:
        yield
    except (exc.DBAPIError, exc.TimeoutError) as error:
        fault = getattr(error, "orig", error)
        cause = _CAUSES.get(getattr(fault, "sqlite_errorcode", getattr(fault, "sqlstate", "")))
        if not cause and isinstance(
            error, exc.IntegrityError | exc.ProgrammingError | exc.DataError
        ):
            raise  # a retry cannot mend these
        # The driver's words name hosts and users, so they go to the log alone.
        logger.error("Database fault: %s", fault)
        raise UnavailableError(cause or "the database is not available") from error


def database_url(location: str | Path) -> URL:
    if isinstance(location, Path):
        return URL.create("sqlite", database=str(location.absolute()))
    try:
        url = make_url(location)
    except (exc.ArgumentError, ValueError):
        raise InvalidInputError(_URL_FORMS, "VITRIFY_DATABASE_URL") from None
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    names_a_file = url.database not in (None, "", ":memory:") and not url.query
    if url.get_backend_name() == "sqlite" and names_a_file:
        return url.set(drivername="sqlite")
    raise InvalidInputError(_URL_FORMS, "VITRIFY_DATABASE_URL")


def _engine(url: URL) -> Engine:
    if url.get_backend_name() == "sqlite":
        return sqlite_engine(url, _WAIT_S, **_POOL)
    from vitrify.store.postgres import postgres_engine  # SQLite need not wait for the driver

    return postgres_engine(url, _WAIT_S, **_POOL)
