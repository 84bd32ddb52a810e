"""A database in which no other work can crowd out the control system."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from vitrify.errors import UnavailableError
from vitrify.store.caller import is_for_control_system
from vitrify.store.database import Connection, Database

_WAIT_S = 5


class SharedDatabase(Database):
    """The control system has connections of its own, and is SQLite's next writer."""

    def __init__(self, location: str | Path) -> None:
        super().__init__(location)
        self.reserved = Database(location)
        """Also for looking up a key, since until then nobody knows who is calling."""
        self.writers = Turns()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self.reserved.read() if is_for_control_system() else super().read() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        is_urgent = is_for_control_system()
        with (
            self.writers.turn(is_urgent) if self.is_sqlite else nullcontext(),
            self.reserved.write() if is_urgent else super().write() as connection,
        ):
            yield connection

    def close(self) -> None:
        self.reserved.close()
        super().close()


class Turns:
    """A lock that passes to the urgent first, and otherwise in the order of arrival."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._is_taken = False
        self._urgent: deque[threading.Event] = deque()
        self._others: deque[threading.Event] = deque()

    @property
    def waiting(self) -> int:
        return len(self._urgent) + len(self._others)

    @contextmanager
    def turn(self, is_urgent: bool) -> Iterator[None]:
        line, mine = self._urgent if is_urgent else self._others, threading.Event()
        try:
            with self._lock:
                line.append(mine)
                if not self._is_taken:
                    self._pass_on()
            if not mine.wait(_WAIT_S):
                raise UnavailableError("the database is busy")
            yield
        finally:
            with self._lock:
                if mine.is_set():
                    self._pass_on()
                else:
                    line.remove(mine)

    def _pass_on(self) -> None:
        line = self._urgent or self._others
        self._is_taken = bool(line)
        if line:
            line.popleft().set()
