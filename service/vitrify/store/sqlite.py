"""SQLite connections whose commits are on disk, and whose reads are never stale."""

import sqlite3
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from weakref import WeakSet

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc

_LOG_KEPT_BYTES = 16 * 2**20
_LOG_GROWTH_BYTES = 32 * 2**20
_READERS_END_WITHIN_MS = 200


class _TidyConnection(sqlite3.Connection):
    """A half-read result keeps its snapshot through a rollback, until it is garbage collected.

    The connection's next user would read old rows and fail to write, and the log could only grow.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._cursors: WeakSet[sqlite3.Cursor] = WeakSet()

    def cursor(self, *args: Any, **kwargs: Any) -> Any:
        self._cursors.add(cursor := super().cursor(*args, **kwargs))
        return cursor

    def close_cursors(self) -> None:
        while self._cursors:
            with suppress(KeyError):  # another thread's garbage collection took the last one
                self._cursors.pop().close()


class WriteAheadLog:
    """SQLite restarts its log only when nobody is reading, which on a busy service is never."""

    def __init__(self, database: Path) -> None:
        self.file = database.with_name(f"{database.name}-wal")
        self._least_bytes = 0

    def keep_short(self, writer: Connection) -> None:
        """Call it between transactions. A long read, such as a backup, seldom costs a wait."""
        with suppress(OSError, exc.DBAPIError):  # the commit before it stands
            size = self.file.stat().st_size
            self._least_bytes = min(self._least_bytes, size)
            if size > self._least_bytes + _LOG_GROWTH_BYTES:
                usual_ms = writer.exec_driver_sql("PRAGMA busy_timeout").scalar()
                writer.exec_driver_sql(f"PRAGMA busy_timeout = {_READERS_END_WITHIN_MS}")
                try:
                    writer.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()
                finally:
                    writer.exec_driver_sql(f"PRAGMA busy_timeout = {usual_ms}")
                self._least_bytes = self.file.stat().st_size


def sqlite_engine(url: URL, wait_s: int, **options: object) -> Engine:
    with suppress(OSError):  # SQLite would let everyone read it. The log takes the same mode.
        Path(url.database or "").touch(mode=0o600, exist_ok=False)
    arguments = {"isolation_level": None, "timeout": wait_s, "factory": _TidyConnection}
    engine = create_engine(url, connect_args=arguments, **options)
    event.listen(engine, "connect", lambda connection, _: _configure(connection, wait_s))
    event.listen(engine, "reset", lambda connection, *_: connection.close_cursors())
    return engine


def _configure(connection: sqlite3.Connection, wait_s: int) -> None:
    # For a new file. The default page holds only two outcomes, and wastes a quarter of itself.
    connection.execute("PRAGMA page_size = 8192")
    deadline = time.monotonic() + wait_s
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            # When two processes switch a new file to WAL at once, SQLite does not wait.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA fullfsync = ON")  # on macOS, fsync leaves data in the drive's cache
    connection.execute(f"PRAGMA journal_size_limit = {_LOG_KEPT_BYTES}")
    connection.execute("PRAGMA foreign_keys = ON")
