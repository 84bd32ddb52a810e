"""Calls that wait for a worker, and the order in which they get one."""

import contextlib
import pickle
import time
from collections import deque
from concurrent.futures import Future, InvalidStateError
from enum import IntEnum
from typing import Any

from vitrify.errors import UnavailableError


class Priority(IntEnum):
    """Lower goes first."""

    CONTROL = 0
    LIVE = 1


class Task:
    """A pickled call and the future that its caller holds. The first outcome given to it stands."""

    def __init__(self, call: bytes, timeout_s: float, priority: Priority) -> None:
        self.call = call
        self.timeout_s = timeout_s
        self.priority = priority
        self.deadline = time.monotonic() + timeout_s
        self.future: Future[Any] = Future()
        self._claimed = False

    def claim(self) -> bool:
        """Put the task past cancelling. False if it is already cancelled or settled."""
        if not self._claimed:
            self._claimed = True
            self.future.set_running_or_notify_cancel()
        return not self.future.done()

    def finish(self, reply: bytes) -> None:
        try:
            result, error = pickle.loads(reply)
        except Exception as unreadable:
            result, error = None, unreadable
        with contextlib.suppress(InvalidStateError):
            if error is None:
                self.future.set_result(result)
            else:
                self.future.set_exception(error)

    def fail(self, cause: str) -> None:
        self.claim()  # if it was cancelled, this wakes those who wait on it
        with contextlib.suppress(InvalidStateError):
            self.future.set_exception(UnavailableError(cause))

    def expire(self) -> None:
        self.fail(f"the work was not done within its deadline of {round(self.timeout_s, 2):g} s")


class TaskQueue:
    """A bounded first-in, first-out line for each priority. The caller does the locking."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._lines: list[deque[Task]] = [deque() for _ in Priority]

    def __len__(self) -> int:
        return sum(not task.future.cancelled() for line in self._lines for task in line)

    def add(self, task: Task) -> None:
        line = self._lines[task.priority]
        if len(line) >= self._limit:
            for cancelled in [waiting for waiting in line if waiting.future.cancelled()]:
                line.remove(cancelled)
                cancelled.claim()
        if len(line) >= self._limit:
            raise UnavailableError("every worker is busy and the queue is full")
        line.append(task)

    def put_back(self, task: Task) -> None:
        """Return a task to the head of its line. It was accepted, so the bound does not apply."""
        self._lines[task.priority].appendleft(task)

    def pop(self, lowest: Priority) -> Task | None:
        """The first task of priority `lowest` or better."""
        return next((line.popleft() for line in self._lines[: lowest + 1] if line), None)

    def remove_due(self, now: float) -> list[Task]:
        """Take out the tasks whose deadline has come."""
        due = [task for line in self._lines for task in line if task.deadline <= now]
        for task in due:
            self._lines[task.priority].remove(task)
        return due
