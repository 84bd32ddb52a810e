"""The column of a table that says which study or laboratory each glass is from."""

import re
from itertools import compress
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from vitrify.arrays import Integers
from vitrify.surrogates.base import HeldOutBy
from vitrify.tables.glasses import GlassTable
from vitrify.uncertainty.folds import leaves_enough

Group = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00]*$")] | Literal[False]
"""A column, or false for rows that are independent."""

_KINDS = {"study", "studies", "source", "sources", "laboratory", "laboratories", "lab", "labs"}
_QUALIFIERS = {"of", "data", "test", "testing", "id", "name", "code", "no", "nr", "number", "ref"}


def group_column(table: GlassTable, target: str, asked: Group | None) -> str | None:
    """The column `asked` for or, by default, the one that names a study, source or laboratory.

    Of several, it is the coarsest that can be held out: a laboratory holds its studies.
    """
    if asked is not None:
        return asked or None
    measured = ~np.isnan(table.numbers(target))

    def rank(heading: str) -> tuple[bool, int]:
        groups = numbered(list(compress(table.texts(heading), measured)))
        count = len(np.unique(groups))
        return (False, count) if leaves_enough(groups) else (True, -count)

    columns = zip(table.headings, table.columns, strict=True)
    headings = [own for own, name in columns if _names_a_study(name) and target not in (own, name)]
    return min((own for own in headings if headings.count(own) == 1), key=rank, default=None)


def numbered(labels: list[str]) -> Integers:
    """A number for each label, whatever its letter case. Each blank has one of its own."""
    first: dict[str, int] = {}
    rows = [first.setdefault(own.casefold(), row) if own else row for row, own in enumerate(labels)]
    return np.array(rows, np.intp)


def describe_holding_out(held_out_by: HeldOutBy | None, column: object) -> str:
    """What was held out together, as a sentence for the command line."""
    if held_out_by == "group":
        return f"Rows were grouped by the column `{column}`, and each group was held out whole."
    found = f"The column `{column}` gives no groups that can be held out. " if column else ""
    if held_out_by == "cluster":
        return f"{found}The glasses lie in clusters, and each cluster was held out whole."
    return f"{found}Each glass was held out on its own."


def _names_a_study(name: str) -> bool:
    words = set(re.findall(r"[a-z]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", name).lower()))
    return bool(words & _KINDS) and words <= _KINDS | _QUALIFIERS
