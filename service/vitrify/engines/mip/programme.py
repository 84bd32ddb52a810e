"""A mixed-integer linear programme, and HiGHS to solve it on one thread."""

import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vitrify.arrays import Floats

if TYPE_CHECKING:
    from highspy import Highs

Terms = list[tuple[int, float]]
"""A sum of columns, each with a weight. A column may stand more than once."""

Extent = Callable[[Floats], tuple[float, float]]
"""The least and the greatest value that a form can take."""


class EmptyRegionError(Exception):
    """No point meets the rows."""


class OutOfTimeError(Exception):
    """The deadline has passed."""


class Answer(NamedTuple):
    values: Floats | None
    bound: float
    """On the objective: minus infinity if no point meets the rows."""


def terms(form: Floats) -> Terms:
    return [(column, weight) for column, weight in enumerate(form.tolist()) if weight]


def scaled(parts: Terms, factor: float) -> Terms:
    return [(column, factor * weight) for column, weight in parts]


class Programme:
    """The first columns are x, and then one that is fixed at 1.

    A *form* is an affine function of x, as its weights on those columns.
    """

    def __init__(self, lower: Floats, upper: Floats, deadline: float) -> None:
        self.lower: list[float] = [*lower.tolist(), 1.0]
        self.upper: list[float] = [*upper.tolist(), 1.0]
        self.one, self.deadline = len(lower), deadline
        self._whole: list[int] = []
        self._rows: list[Terms] = []
        self._sides: list[tuple[float, float]] = []

    def variable(self, lower: float = 0, upper: float = np.inf, *, whole: bool = False) -> int:
        if whole:
            self._whole.append(len(self.lower))
        self.lower.append(lower)
        self.upper.append(upper)
        return len(self.lower) - 1

    def require(self, parts: Terms, lower: float = 0, upper: float = np.inf) -> None:
        self._rows.append(parts)
        self._sides.append((lower, upper))

    def named(self, parts: Terms) -> int:
        """A new column that equals a sum."""
        column = self.variable(-np.inf)
        self.require([*parts, (column, -1)], 0, 0)
        return column

    def product(self, switch: Terms, form: Floats, extent: Extent) -> int:
        """A new column that equals `form` times a `switch` of 0 or 1 (McCormick's envelope)."""
        column, (low, high) = self.variable(-np.inf), extent(form)
        for sign, near, far in ((1, low, high), (-1, high, low)):
            self.require(scaled([(column, 1), *scaled(switch, -near)], sign))
            rest = [*terms(-form), (self.one, far), *scaled(switch, -far)]
            self.require(scaled([(column, 1), *rest], sign))
        return column

    def box_extent(self, form: Floats) -> tuple[float, float]:
        ends = form * [self.lower[: len(form)], self.upper[: len(form)]]
        return float(ends.min(axis=0).sum()), float(ends.max(axis=0).sum())

    def relaxed_extent(self) -> Extent:
        """Over the rows so far, with no variable held to whole numbers."""
        highs, columns = self._highs(), np.arange(self.one + 1, dtype=np.int32)
        highs.setOptionValue("simplex_strategy", 4)  # primal: a new objective leaves it feasible
        known: dict[bytes, float] = {}

        def greatest(form: Floats) -> float:
            size = np.abs(form[:-1]).max() or 1
            direction = np.append(form[:-1] / size, 0).round(10) + 0.0
            if (key := direction.tobytes()) not in known:
                highs.changeColsCost(len(form), columns, direction)
                status = self._run(highs)
                if status == "kInfeasible":
                    raise EmptyRegionError
                known[key] = self.box_extent(direction)[1]
                if status == "kOptimal":
                    known[key] = highs.getInfo().objective_function_value + 1e-6
            return float(size * known[key] + form[-1])

        return lambda form: (-greatest(-form), greatest(form))

    def maximise(self, objective: Terms, gap: float, most_nodes: int | None = None) -> Answer:
        """The best point found, until it is within `gap` of the bound or time runs out."""
        highs, whole = self._highs(objective), np.array(self._whole, np.int32)
        highs.changeColsIntegrality(len(whole), whole, np.ones(len(whole), np.uint8))
        highs.setOptionValue("mip_rel_gap", 0.0)
        highs.setOptionValue("mip_abs_gap", gap)
        highs.setOptionValue("mip_allow_restart", False)
        if most_nodes:
            highs.setOptionValue("mip_max_nodes", most_nodes)
        status, info = self._run(highs), highs.getInfo()
        if status == "kInfeasible":
            return Answer(None, -np.inf)
        values = np.array(highs.getSolution().col_value)
        bound = info.objective_function_value if status == "kOptimal" else np.inf
        if self._whole and status in ("kOptimal", "kTimeLimit", "kSolutionLimit"):
            bound = info.mip_dual_bound if info.mip_node_count >= 0 else np.inf
        return Answer(values if info.primal_solution_status == 2 else None, bound)

    def check_time(self) -> float:
        """The seconds left."""
        if (left_s := self.deadline - time.monotonic()) <= 0:
            raise OutOfTimeError
        return left_s

    def _run(self, highs: "Highs") -> str:
        highs.setOptionValue("time_limit", highs.getRunTime() + self.check_time())
        highs.run()
        return str(highs.getModelStatus().name)

    def _highs(self, objective: Iterable[tuple[int, float]] = ()) -> "Highs":
        import highspy
        from scipy.sparse import csr_array

        count, cost = len(self.lower), np.zeros(len(self.lower))
        for column, weight in objective:
            cost[column] += weight
        columns, weights = np.array([term for row in self._rows for term in row]).reshape(-1, 2).T
        rows = np.repeat(np.arange(len(self._rows)), [len(row) for row in self._rows])
        matrix = csr_array((weights, (rows, columns.astype(int))), shape=(len(self._rows), count))
        highs = highspy.Highs()  # type: ignore[no-untyped-call]
        highs.setOptionValue("output_flag", False)
        highs.setOptionValue("threads", 1)
        highs.addVars(count, np.array(self.lower, float), np.array(self.upper, float))
        highs.changeColsCost(count, np.arange(count, dtype=np.int32), cost)
        highs.changeObjectiveSense(highspy.ObjSense.kMaximize)
        lower, upper = np.array(self._sides, float).reshape(-1, 2).T.copy()
        starts = matrix.indptr[:-1]
        highs.addRows(len(lower), lower, upper, matrix.nnz, starts, matrix.indices, matrix.data)
        return highs
