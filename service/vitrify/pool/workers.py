"""A pool of warm worker processes, with deadlines and a bounded queue for each priority.

docs/architecture.md says why no library's pool does. `multiprocessing.Process` would import the
main module, and so NumPy, before a worker can limit its threads; only its connections are used.

Each worker has a thread that feeds it and blocks on its reply. One more thread watches the clock
and the processes, and frees a blocked thread by killing that thread's worker.
"""

import logging
import math
import pickle
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from queue import SimpleQueue
from typing import TypeVar

from vitrify.errors import UnavailableError
from vitrify.pool.process import WorkerProcess
from vitrify.pool.tasks import Priority, Task, TaskQueue

__all__ = ["Priority", "WorkerPool"]

_Result = TypeVar("_Result")
_log = logging.getLogger(__name__)

_WATCH_INTERVAL_S = 0.05
_FIRST_RETRY_S = 0.25
_LONGEST_RETRY_S = 10.0
_STOPPING = "the service is stopping"


@dataclass(eq=False)
class _Worker:
    process: WorkerProcess
    lowest: Priority  # it takes no task that ranks below this
    stuck_at: float
    warm: bool = False
    task: Task | None = None
    inbox: SimpleQueue[Task | None] = field(default_factory=SimpleQueue)  # None: retire


class WorkerPool:
    """Runs functions in `size` processes, each of which has first run `warm_up`.

    `warm_up_arguments` is asked anew for each worker, so that a replacement is up to date.
    Functions travel by pickle, so they must belong to an importable module, not to `__main__`.
    Up to `queue_limit` tasks of each priority may wait. The processes of a `background` pool have
    a low CPU priority.
    """

    def __init__(
        self,
        size: int,
        queue_limit: int,
        warm_up: Callable[..., object] = bool,
        warm_up_arguments: Callable[[], tuple[object, ...]] = tuple,
        *,
        background: bool = False,
        warm_up_timeout_s: float = 300.0,
    ) -> None:
        if size < 1 or queue_limit < 0:
            raise ValueError("a pool needs a size of 1 or more and a queue limit of 0 or more")
        self.size = size
        self._warm_up_function, self._warm_up_arguments = warm_up, warm_up_arguments
        self._warm_up_timeout_s = warm_up_timeout_s
        self._background = background
        self._lock = threading.RLock()
        self._queue = TaskQueue(queue_limit)
        self._workers: list[_Worker] = []
        self._idle: list[_Worker] = []
        self._feeders: list[threading.Thread] = []
        self._closing = threading.Event()
        self._closed = threading.Event()
        self._warm_up_failure: str | None = None
        self._restarts = 0

    def start(self) -> None:
        """Start the workers and return at once. Tasks may be submitted while they warm up."""
        with self._lock:
            if self._feeders:
                return
            for _ in range(self.size):
                self._add_feeder(Priority.LIVE)
            _start_thread(self._watch, "pool-watcher")

    def reserve_worker(self) -> None:
        """From now on keep one worker beyond `size`, for `Priority.CONTROL` alone.

        Going first in the queue is not enough: every other worker may be deep in a long task.
        """
        with self._lock:
            if len(self._feeders) == self.size and not self._closing.is_set():
                self._add_feeder(Priority.CONTROL)

    def close(self, grace_s: float = 5.0) -> None:
        """Refuse new tasks, give accepted ones `grace_s` to finish, then kill what is left."""
        give_up_at = time.monotonic() + grace_s
        try:
            with self._lock:
                self._closing.set()
                for worker in list(self._idle):
                    self._retire(worker)
            for feeder in self._feeders:
                feeder.join(max(0.0, give_up_at - time.monotonic()))
        finally:  # a second Ctrl-C cuts the grace short
            with self._lock:
                self._closed.set()
                abandoned = self._queue.remove_due(math.inf)
                for worker in self._workers:
                    self._retire(worker)
            for task in abandoned:
                task.fail(_STOPPING)
            for feeder in self._feeders:
                feeder.join()

    def submit(
        self,
        function: Callable[..., _Result],
        *args: object,
        timeout_s: float,
        priority: Priority = Priority.LIVE,
    ) -> Future[_Result]:
        """Run `function(*args)` in a worker, or raise UnavailableError if the queue is full.

        The future raises UnavailableError if its worker dies, or `timeout_s` from now.
        """
        task = Task(pickle.dumps((function, args), pickle.HIGHEST_PROTOCOL), timeout_s, priority)
        with self._lock:
            if stopped := self._why_not_running():
                raise UnavailableError(stopped)
            if not self._give_to_idle(task):
                self._queue.add(task)
        return task.future

    @property
    def problem(self) -> str | None:
        """Why no worker can take work, or None if one can."""
        with self._lock:
            if stopped := self._why_not_running():
                return stopped
            if any(worker.warm for worker in self._workers):
                return None
            return self._warm_up_failure or "the workers are warming up"

    @property
    def ready(self) -> bool:
        return self.problem is None

    @property
    def queue_depth(self) -> int:
        with self._lock:
            return len(self._queue)

    @property
    def restarts(self) -> int:
        """How many workers were replaced, those that failed to warm up included."""
        return self._restarts

    @property
    def pids(self) -> list[int]:
        with self._lock:
            return [worker.process.pid for worker in self._workers]

    def _why_not_running(self) -> str | None:
        if self._closing.is_set():
            return _STOPPING
        return None if self._feeders else "the workers have not been started"

    def _add_feeder(self, lowest: Priority) -> None:
        self._feeders.append(_start_thread(partial(self._keep_one_worker, lowest), "pool-feeder"))

    def _keep_one_worker(self, lowest: Priority) -> None:
        retry_s = 0.0
        while True:
            try:
                self._run_worker(lowest)
                retry_s = 0.0
            except Exception as error:
                if self._closing.is_set():
                    return
                self._warm_up_failure = f"a worker could not start: {error}"
                _log.warning("%s", self._warm_up_failure)
                retry_s = min(max(2 * retry_s, _FIRST_RETRY_S), _LONGEST_RETRY_S)
            if self._closing.wait(retry_s):
                return
            with self._lock:
                self._restarts += 1

    def _run_worker(self, lowest: Priority) -> None:
        """See one worker through its life. Raises if it does not warm up."""
        process = WorkerProcess(self._background)
        worker = _Worker(process, lowest, stuck_at=time.monotonic() + self._warm_up_timeout_s)
        try:
            with self._lock:
                self._workers.append(worker)
                if self._closed.is_set():
                    return
            self._warm_up(worker)
            while (task := worker.inbox.get()) and self._run_task(worker, task):
                del task  # an idle worker should not hold on to a large call and its result
            if not self._closing.is_set():
                _log.warning("worker %d died or was stuck; replacing it", worker.process.pid)
        finally:
            with self._lock:
                self._retire(worker)
                self._workers.remove(worker)
            worker.process.release()

    def _warm_up(self, worker: _Worker) -> None:
        call = pickle.dumps((self._warm_up_function, self._warm_up_arguments()))
        try:
            _, error = pickle.loads(worker.process.call(call))
        except (EOFError, OSError):
            raise UnavailableError("it died or was stuck while warming up") from None
        if error is not None:
            raise UnavailableError(f"{type(error).__name__}: {error}")
        with self._lock:
            worker.warm = True
            self._warm_up_failure = None
            self._give_next_task(worker)

    def _run_task(self, worker: _Worker, task: Task) -> bool:
        """Return whether the worker can go on."""
        now = time.monotonic()
        if not task.claim() or now >= task.deadline:
            self._give_next_task(worker)
            task.expire()
            return True
        with self._lock:
            # The worker gets the whole timeout even if the caller's ran down in the queue.
            # Otherwise an overload would kill healthy workers, and so make itself worse.
            worker.task, worker.stuck_at = task, now + task.timeout_s
        try:
            reply = worker.process.call(task.call)
        except (EOFError, OSError) as error:
            with self._lock:
                self._retire(worker)
                if isinstance(error, ConnectionError) and not self._closing.is_set():
                    if not self._give_to_idle(task):  # it died before it read the call
                        self._queue.put_back(task)
                    return False
            task.fail(_STOPPING if self._closed.is_set() else "the worker died during the work")
            return False
        self._give_next_task(worker)  # first, so that the caller's next task finds it free
        task.finish(reply)
        return True

    def _give_next_task(self, worker: _Worker) -> None:
        with self._lock:
            worker.task, worker.stuck_at = None, math.inf
            if not worker.warm:
                worker.inbox.put(None)
            elif (task := self._queue.pop(worker.lowest)) or self._closing.is_set():
                worker.inbox.put(task)
            else:
                self._idle.append(worker)

    def _give_to_idle(self, task: Task) -> bool:
        """To the reserved worker if it may, else to the one that worked last."""
        able = [worker for worker in reversed(self._idle) if task.priority <= worker.lowest]
        if able:
            worker = min(able, key=lambda worker: worker.lowest)
            self._idle.remove(worker)
            worker.inbox.put(task)
        return bool(able)

    def _retire(self, worker: _Worker) -> None:
        """Kill a worker and wake its feeder. The caller holds the lock."""
        worker.warm = False
        worker.process.kill()
        if worker in self._idle:
            self._idle.remove(worker)
            worker.inbox.put(None)

    def _watch(self) -> None:
        while not self._closed.wait(_WATCH_INTERVAL_S):
            now = time.monotonic()
            with self._lock:
                late = self._queue.remove_due(now)
                late += [w.task for w in self._workers if w.task and w.task.deadline <= now]
                unneeded = self._closing.is_set() and not self._queue
            for task in late:  # outside the lock, since this runs the caller's callbacks
                task.expire()
            with self._lock:
                for worker in self._workers:
                    broken = worker.stuck_at <= now or not worker.process.is_running()
                    if broken or (unneeded and not worker.warm):
                        self._retire(worker)


def _start_thread(target: Callable[[], None], name: str) -> threading.Thread:
    thread = threading.Thread(target=target, name=name, daemon=True)
    thread.start()
    return thread
