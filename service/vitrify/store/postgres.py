"""PostgreSQL connections that give up on a server which hangs with its socket open.

The server's own time limits cannot fire then, and its kernel still answers TCP keepalives. A short
limit on every statement would also end the slow ones. So a connection that hears nothing asks
whether the server still greets a new one, and gives up if it does not.
"""

import math
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.errors import ConnectionTimeout
from sqlalchemy import URL, Connection, Engine, create_engine, event

from vitrify.errors import InvalidInputError

_Result = TypeVar("_Result")

_SUSPICIOUS_SILENCE_S = 1.0
_GREETING_WITHIN_S = 2  # the least that libpq allows
_MARGIN_S = 5.0
_HANGS = "the server does not answer"
_ABANDONED_AFTER_S = 60
"""An instance that freezes or loses power in a transaction would keep its locks for hours."""
_WAIT_FOR_THE_DISK = (
    "SELECT set_config('synchronous_commit', 'on', false)"
    " WHERE current_setting('synchronous_commit') = 'off'"
)


class Pulse:
    """Whether the server greets new connections, as found by one thread for all."""

    def __init__(self, connect: Callable[[], psycopg.Connection]) -> None:
        self.is_lost = False
        self._connect = connect
        self._taking = threading.Lock()

    def require(self) -> None:
        """Never waits: it acts on the last finding, and asks for a new one."""
        if self._taking.acquire(blocking=False):
            threading.Thread(target=self._take, name="database-pulse", daemon=True).start()
        if self.is_lost:
            raise psycopg.OperationalError(_HANGS)

    def _take(self) -> None:
        try:
            self._connect().close()
            self.is_lost = False
        except psycopg.Error as error:
            self.is_lost = isinstance(error, ConnectionTimeout)  # a refusal is an answer
        finally:
            time.sleep(0 if self.is_lost else _SUSPICIOUS_SILENCE_S)
            self._taking.release()


class _WatchedConnection(psycopg.Connection):
    pulse: Pulse
    longest_silence_s: float = _MARGIN_S
    """For when only this connection's server process hangs."""

    def wait(self, gen: PQGen[_Result], *args: Any, **kwargs: Any) -> _Result:
        return super().wait(self._watched(gen), *args, **kwargs)

    def _watched(self, steps: PQGen[_Result]) -> PQGen[_Result]:
        """Psycopg resumes a waiting generator ten times a second, with nothing ready."""
        heard_at = time.monotonic()
        try:
            wanted = next(steps)
            while True:
                if ready := (yield wanted):
                    heard_at = time.monotonic()
                else:
                    self._bear(time.monotonic() - heard_at)
                wanted = steps.send(ready)
        except StopIteration as end:
            result: _Result = end.value
            return result

    def _bear(self, silence_s: float) -> None:
        try:
            if silence_s > self.longest_silence_s:
                raise psycopg.OperationalError(_HANGS)
            if silence_s > _SUSPICIOUS_SILENCE_S:
                self.pulse.require()
        except psycopg.OperationalError:
            self.pgconn.finish()
            raise


def postgres_engine(url: URL, wait_s: int, **options: object) -> Engine:
    defaults = {
        "connect_timeout": "3",
        "tcp_user_timeout": str(wait_s * 1000),
        "keepalives_idle": str(wait_s),
        "keepalives_interval": "1",
        "client_encoding": "utf8",
    }
    limits = (  # the last value for a name holds
        f"-c statement_timeout=15s -c lock_timeout={wait_s}s",
        f"-c idle_in_transaction_session_timeout={_ABANDONED_AFTER_S}s",
        *url.normalized_query.get("options", ()),
    )
    engine = create_engine(
        url.set(query={**defaults, **url.query, "options": " ".join(limits)}),
        pool_pre_ping=True,
        # At any stricter level, a transaction that waited for a lock would see old rows.
        isolation_level="READ COMMITTED",
        **options,
    )
    brief = connection_arguments(engine.url)
    brief["connect_timeout"] = url.query.get("connect_timeout", _GREETING_WITHIN_S)
    pulse = Pulse(lambda: psycopg.connect(**brief))

    @event.listens_for(engine, "do_connect")
    def connect(_dialect: object, _record: object, _args: object, given: dict[str, Any]) -> object:
        if pulse.is_lost:
            pulse.require()
        try:
            connection = _WatchedConnection.connect(**given)
        except ConnectionTimeout:
            pulse.is_lost = True
            raise
        connection.pulse = pulse
        _set_up(connection)
        return connection

    return engine


def connection_arguments(url: URL) -> dict[str, Any]:
    """As libpq takes them."""
    return dict(url.get_dialect()().create_connect_args(url)[1])


def _set_up(connection: _WatchedConnection) -> None:
    encoding = connection.info.parameter_status("server_encoding")
    if encoding not in ("UTF8", "SQL_ASCII"):  # the latter keeps bytes as they come
        connection.close()
        cause = f"a database in {encoding} cannot hold every letter: create one in UTF8"
        raise InvalidInputError(cause, "VITRIFY_DATABASE_URL")
    limit = "SELECT extract(epoch FROM current_setting('statement_timeout')::interval)"
    ((limit_s,),) = connection.execute(limit).fetchall()
    connection.longest_silence_s = (float(limit_s) or math.inf) + _MARGIN_S
    connection.execute(_WAIT_FOR_THE_DISK)
    connection.commit()


def lift_time_limit(connection: Connection) -> None:
    """For a migration, whose statements may take as long as they need."""
    connection.exec_driver_sql("SET LOCAL statement_timeout = 0")
    driver = connection.connection.driver_connection
    assert isinstance(driver, _WatchedConnection)
    driver.longest_silence_s = math.inf
    connection.detach()  # so that no request inherits it
