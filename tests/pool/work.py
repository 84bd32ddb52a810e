"""Functions for workers to run, apart from the tests so that a worker need not import pytest."""

import os
import re
import sys
import time
from pathlib import Path

from vitrify.errors import InvalidInputError

warmed = False


def warm_up():
    global warmed
    warmed = True


def is_warm():
    return warmed


def warm_up_if_present(path):
    Path(path).read_text()


def wait_for_file(path):
    Path(f"{path}.waiting").write_text("")
    while not Path(path).exists():
        time.sleep(0.005)
    return os.getpid()


def refuse():
    raise InvalidInputError("must be positive", "feed.volume_l")


class AwkwardError(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")


def raise_awkwardly():
    raise AwkwardError("salt", "slag")


def blas_threads():
    import numpy  # noqa: F401
    from threadpoolctl import threadpool_info

    return {library["num_threads"] for library in threadpool_info()}


def cpu_priority():
    return os.nice(0), os.sched_getscheduler(0) if sys.platform == "linux" else None


def solve_hock_schittkowski_71():
    """Leaves Gekko's folder behind, as a failed solve would."""
    from gekko import GEKKO

    model = GEKKO(remote=False)
    a, b, c, d = (model.Var(start, lb=1, ub=5) for start in (1, 5, 5, 1))
    model.Equations([a * b * c * d >= 25, a**2 + b**2 + c**2 + d**2 == 40])
    model.Minimize(a * d * (a + b + c) + c)
    model.options.SOLVER = 1
    model.solve(disp=False)
    return model.options.OBJFCNVAL, model.path


def hang_with_a_child():
    """Start a child, then spin in compiled code that never lets another thread run."""
    import subprocess
    import tempfile

    Path(tempfile.mkdtemp(), "model.apm").write_text("")
    subprocess.Popen(["sleep", "60"])
    re.match(r"(a+)+$", "a" * 34 + "b")


def hang_in_the_solver():
    """Gekko's real solver blocks on opening a model file that is a pipe nobody writes to."""
    from gekko import GEKKO

    model = GEKKO(remote=False)
    os.mkfifo(Path(model.path, f"{model._model_name}.apm"))
    model._model = "provided"
    model.Var(1)
    model.solve(disp=False)
