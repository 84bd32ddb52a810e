"""Running Gekko's solver, locally, on a model that is already text."""

import contextlib
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from vitrify.arrays import Floats

Solver = Literal["IPOPT", "APOPT"]
"""In order of preference. IPOPT starts sooner, but Gekko does not ship it for macOS or ARM."""

# Begin at the point given, instead of first moving well inside the bounds.
_IPOPT_OPTIONS = (
    "mu_strategy monotone",
    "mu_init 1e-6",
    "bound_push 1e-7",
    "bound_frac 1e-7",
    "bound_mult_init_method mu-based",
    "tol 1e-7",
    "print_level 0",
)


class SolverError(Exception):
    """Gekko gave no answer."""


@dataclass(frozen=True)
class Programme:
    """Minimise `objective` over the variables that `variable_names` gives."""

    start: Floats
    lower: Floats
    upper: Floats
    intermediates: Sequence[str]
    constraints: Sequence[str]
    objective: str


def variable_names(count: int) -> list[str]:
    return [f"x{index}" for index in range(count)]


def minimise(programme: Programme, solver: Solver, time_limit_s: float) -> Floats:
    """The solver's answer. Its word proves nothing: the caller must check the point."""
    from gekko import GEKKO

    model = GEKKO(remote=False)  # a used object would give its last answer again after a crash
    try:
        bounds = zip(
            programme.start.tolist(),
            programme.lower.tolist(),
            programme.upper.tolist(),
            strict=True,
        )
        variables = [
            model.Var(start, lb=lower, ub=upper, name=name)
            for name, (start, lower, upper) in zip(
                variable_names(len(programme.start)), bounds, strict=True
            )
        ]
        # As text, because operator overloading costs more than the solve.
        lines = [
            "Model",
            "Intermediates",
            *programme.intermediates,
            "End Intermediates",
            "Equations",
        ]
        lines += [
            *programme.constraints,
            f"minimize {programme.objective}",
            "End Equations",
            "End Model",
        ]
        model.Raw("\n".join(lines))
        options = model.options
        options.SOLVER, options.WSL_EXE, options.MAX_TIME = solver, 0, time_limit_s
        model.solver_options = list(_IPOPT_OPTIONS) if solver == "IPOPT" else []
        options.WEB = 0
        options.RTOL = options.OTOL = 1e-8
        options.MAX_ITER = 200
        with contextlib.redirect_stdout(io.StringIO()):
            model.solve(disp=False, debug=0)
        if options.APPSTATUS != 1:
            raise SolverError(f"Gekko's solver ended with code {options.APPINFO}")
        answer = np.array([variable.value[0] for variable in variables], float)
    except SolverError:
        raise
    except Exception as error:  # Gekko raises a bare Exception, or trips over a missing result
        raise SolverError(f"Gekko's solver failed: {error}") from error
    finally:
        model.cleanup()
    if not np.isfinite(answer).all():
        raise SolverError("Gekko's solver returned no numbers")
    return answer
