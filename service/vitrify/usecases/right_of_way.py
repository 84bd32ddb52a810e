"""Lets background threads hold back while a live request is under way."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_LONGEST_WAIT_S = 0.05


class RightOfWay:
    """Bulk writes compete with live requests for the GIL, and for the one writer of SQLite."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._holders = 0

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._changed:
            self._holders += 1
        try:
            yield
        finally:
            with self._changed:
                self._holders -= 1
                if not self._holders:
                    self._changed.notify()  # one writer for each gap

    def give_way(self) -> None:
        """Wait for a gap, but not for long: a steady load must not stop a batch."""
        with self._changed:
            self._changed.wait_for(lambda: not self._holders, _LONGEST_WAIT_S)
