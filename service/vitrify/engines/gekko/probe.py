"""Which of Gekko's solvers runs on this machine."""

from functools import cache
from typing import cast, get_args

import numpy as np

from vitrify.engines.gekko.solver import Programme, Solver, SolverError, minimise
from vitrify.errors import UnavailableError


@cache
def probe_solver(whole: bool = False) -> Solver:
    """The first that solves a problem with a known answer, or `UnavailableError`.

    For `whole` models the order is turned round: IPOPT is slow to differentiate them twice.
    """
    start, lower, upper = np.array([[0.0], [-9.0], [9.0]])
    known = Programme(start, lower, upper, ["i0=(x0-3)^2"], ["x0<=2"], "i0")
    for solver in get_args(Solver)[:: -1 if whole else 1]:
        try:
            answer = minimise(known, solver, time_limit_s=10)[0]
        except SolverError as error:
            fault = str(error)
            continue
        if abs(answer - 2) < 1e-5:
            return cast(Solver, solver)
        fault = f"Gekko's solver answered {answer} where 2 is right"
    raise UnavailableError(fault)
