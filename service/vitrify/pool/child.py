"""The program of a worker process: read a pickled call, run it, send back what came of it."""

import contextlib
import gc
import os
import pickle
import shutil
import signal
import sys
import traceback
from multiprocessing.connection import Connection

from vitrify.errors import VitrifyError

_BACKGROUND_NICENESS = 10
"""A tenth of a contested core. At idle priority, a busy machine would stop a job altogether."""


def _lower_cpu_priority() -> None:
    os.nice(_BACKGROUND_NICENESS)
    if sys.platform == "linux":
        with contextlib.suppress(OSError):  # some container sandboxes offer nice alone
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))  # it preempts no one


def _answer(call: bytes) -> bytes:
    """Return the pickled pair (result, exception)."""
    try:
        function, args = pickle.loads(call)
        return pickle.dumps((function(*args), None), pickle.HIGHEST_PROTOCOL)
    except Exception as error:
        trace = traceback.format_exc()
        if not isinstance(error, VitrifyError):
            error.add_note(f"In worker {os.getpid()}:\n{trace}")
        try:
            reply = pickle.dumps((None, error))
            pickle.loads(reply)  # many exception classes can be written but not read back
        except Exception:
            return pickle.dumps((None, RuntimeError(trace)))
        return reply


def _serve(descriptor: int, folder: str, background: bool) -> None:
    if background:
        _lower_cpu_priority()
    gc.set_threshold(100_000)  # imports make many objects, and little garbage
    # Outside the terminal's foreground group, printing could otherwise stop the process.
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    os.set_inheritable(descriptor, False)
    connection = Connection(descriptor)
    with contextlib.suppress(EOFError, OSError):  # the service has gone
        connection.send_bytes(_answer(connection.recv_bytes()))  # the warm-up
        if not background:  # requests wait for its pauses, so they must be short
            gc.freeze()
            gc.set_threshold(2000)
        while True:
            connection.send_bytes(_answer(connection.recv_bytes()))
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _serve(int(sys.argv[1]), os.environ["TMPDIR"], background=sys.argv[2] == "background")
