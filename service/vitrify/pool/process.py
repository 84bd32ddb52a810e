"""One worker process, with the process group and the temp folder that end with it."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from multiprocessing import Pipe

from vitrify.pool.scratch import scratch_folder

_ONE_THREAD = dict.fromkeys(
    ["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)

# Waits for the service's end of a pipe to close, which happens however the service dies. It is a
# process apart because a worker that is stopped, or stuck in compiled code, cannot act for itself.
_GUARD_SCRIPT = """
trap '' HUP INT TERM
read -r _
kill -s KILL -- "-$1"
rm -rf -- "$2" || { sleep 1; rm -rf -- "$2"; }
"""


class WorkerProcess:
    """A running worker. One thread uses `call` and `release`; any thread may use the rest."""

    def __init__(self, background: bool) -> None:
        self._lock = threading.Lock()
        self._killed = False
        self._connection, far_end = Pipe()
        with far_end, contextlib.ExitStack() as cleanup:
            cleanup.enter_context(self._connection)
            folder = str(cleanup.enter_context(scratch_folder("worker")))
            mode = "background" if background else "live"
            places = {"TMPDIR": folder, "PYTHONPATH": os.pathsep.join(sys.path)}
            # A group of its own keeps Ctrl-C away and lets one signal reach the solver too. A
            # session of its own would not do: Linux shares the CPU equally between sessions.
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "vitrify.pool.child", str(far_end.fileno()), mode],
                stdin=subprocess.DEVNULL,
                env=os.environ | _ONE_THREAD | places,
                pass_fds=[far_end.fileno()],
                process_group=0,
            )
            self.pid = process.pid
            cleanup.enter_context(process)
            cleanup.callback(self.kill)
            guard = subprocess.Popen(
                ["/bin/sh", "-c", _GUARD_SCRIPT, "vitrify-guard", str(self.pid), folder],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={"PATH": os.environ.get("PATH", "") + os.pathsep + os.defpath},
                process_group=0,
            )
            cleanup.enter_context(guard)
            cleanup.callback(guard.kill)
            self._cleanup = cleanup.pop_all()

    def call(self, call: bytes) -> bytes:
        """Send a pickled call and wait for the reply.

        If the worker ends, this raises ConnectionError when it had not read the call, and
        EOFError or another OSError when it may have.
        """
        self._connection.send_bytes(call)
        return self._connection.recv_bytes()

    def is_running(self) -> bool:
        """False once the process has exited, or has been stopped or killed."""
        with self._lock:
            try:
                return not self._killed and not os.waitpid(self.pid, os.WNOHANG | os.WUNTRACED)[0]
            except ChildProcessError:
                return False

    def kill(self) -> None:
        """Kill the worker and its children, once only, since its id may be reused later."""
        with self._lock:
            if not self._killed:
                self._killed = True
                # macOS refuses to signal a group that holds only exited processes.
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(self.pid, signal.SIGKILL)

    def release(self) -> None:
        """Kill the worker, wait for it, and remove its folder."""
        self.kill()
        self._cleanup.close()
