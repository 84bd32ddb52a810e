"""From tables of glasses to the rows that a model is trained on."""

from collections.abc import Mapping, Sequence

import numpy as np

from vitrify.arrays import Floats
from vitrify.chemistry.components import OTHERS, position
from vitrify.errors import InvalidInputError
from vitrify.learning.conditions import require_like_conditions, require_one_condition
from vitrify.learning.groups import Group, group_column, numbered
from vitrify.learning.plausibility import require_plausible
from vitrify.surrogates.base import Sample
from vitrify.tables.cells import quoted
from vitrify.tables.glasses import GlassTable
from vitrify.uncertainty.property_model import Scale


def sample_from_table(
    table: GlassTable, target: str, *, scale: Scale, group: Group | None = None
) -> Sample:
    """The rows in which `target` was measured, on the modelling scale (1 or 0 for `logit`).

    Rows with one label in the `group_column` share a group. The components always include `Others`.
    """
    return sample_from_tables({"": table}, target, scale=scale, group=group)


def sample_from_tables(
    tables: Mapping[str, GlassTable],
    target: str,
    *,
    scale: Scale,
    group: Group | None = None,
    unit: str | None = None,
) -> Sample:
    """As `sample_from_table`, for several tables. Errors and sources call each table by its key.

    `unit` is the target's, for a table whose heading has none.
    """
    components = _shared_components(list(tables.values()))
    glasses, values, sides, labels, sources = [], [], [], [], []
    for name, table in tables.items():
        try:
            require_plausible(table, target, unit)
            column = _modelled(table, target, scale)
            heading = group_column(table, target, group)
            require_one_condition(table, target, heading)
            texts = table.texts(heading) if heading else [""] * len(column)
        except InvalidInputError as error:
            cause = f"{name}: {error.cause}" if name else error.cause
            raise InvalidInputError(cause, error.field) from None
        rows = np.flatnonzero(~np.isnan(column))
        glasses.append(regrouped(table.glasses[rows], table.components, components))
        values.append(column[rows])
        sides.append(table.bounds(target)[rows])
        labels += [texts[row] for row in rows]
        sources += [f"{name}, line {table.lines[row]}".removeprefix(", ") for row in rows]
    require_like_conditions(tables, target)
    bounds = np.concatenate(sides)
    return Sample(
        components,
        np.vstack(glasses),
        np.concatenate(values),
        numbered(labels),
        np.array(sources, object),
        held_out_by="glass" if group is False else None,
        bounds=bounds if bounds.any() else None,
    )


def regrouped(glasses: Floats, named: Sequence[str], components: Sequence[str]) -> Floats:
    """From columns that are `named` to `components`, which may lump some of them."""
    fractions = np.zeros((len(glasses), len(components)))
    for name, column in zip(named, glasses.T, strict=True):
        fractions[:, position(name, components)] += column
    return fractions


def in_components(glasses: Sequence[Mapping[str, float]], components: Sequence[str]) -> Floats:
    """As `regrouped`, for glasses that each name their own components."""
    named = list(dict.fromkeys(name for glass in glasses for name in glass))
    rows = [[glass.get(name, 0) for name in named] for glass in glasses]
    return regrouped(np.reshape(rows, (len(glasses), len(named))), named, components)


def _modelled(table: GlassTable, target: str, scale: Scale) -> Floats:
    values, field = table.numbers(target), f"column {quoted(target)}"
    if np.isnan(values).all():
        raise InvalidInputError("it holds no value", field)
    if scale == "linear":
        return values
    if scale == "log":
        bad, why = values <= 0, "has no logarithm"
    else:
        is_verdict = np.isin(values, (0, 1)) & (table.bounds(target) == 0)
        bad, why = ~np.isnan(values) & ~is_verdict, "is neither a pass nor a fail"
    for row in np.flatnonzero(bad)[:1]:
        sign = ("", ">", "<")[table.bounds(target)[row]]
        raise InvalidInputError(f"line {table.lines[row]}: {sign}{values[row]:g} {why}", field)
    return np.log(values) if scale == "log" else values


def _shared_components(tables: Sequence[GlassTable]) -> tuple[str, ...]:
    """A component that one table may have counted among its `Others` counts so in all."""
    named = dict.fromkeys([*(name for table in tables for name in table.components), OTHERS])
    lumping = [
        table.components
        for table in tables
        if OTHERS in table.components and table.glasses[:, table.components.index(OTHERS)].any()
    ]
    return tuple(name for name in named if all(name in known for known in lumping))
