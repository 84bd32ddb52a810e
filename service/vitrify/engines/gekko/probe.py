"""Whether Gekko's solver runs on this machine."""

import numpy as np

from vitrify.engines.gekko.solver import Programme, SolverError, minimise
from vitrify.errors import UnavailableError


def probe_solver() -> None:
    """Solve a problem with a known answer, or raise `UnavailableError`."""
    start, lower, upper = np.array([[0.0], [-9.0], [9.0]])
    try:
        answer = minimise(Programme(start, lower, upper, ["i0=(x0-3)^2"], ["x0<=2"], "i0"), 10)
    except SolverError as error:
        raise UnavailableError(str(error)) from error
    if abs(answer[0] - 2) > 1e-5:
        raise UnavailableError(f"Gekko's solver answered {answer[0]} where 2 is right")
