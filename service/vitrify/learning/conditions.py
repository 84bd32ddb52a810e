"""Refusing rows that were measured under different conditions, which one model would mix.

A column that is plainly a temperature, pH or time must be the same in every row. Any other column
of figures must be the same in the rows of one glass, unless it is a label or a measured property.
"""

import re
from collections.abc import Iterator, Mapping

import numpy as np

from vitrify.arrays import Floats, Integers
from vitrify.chemistry.units import Unit
from vitrify.errors import InvalidInputError
from vitrify.learning.columns import figures_of, is_label, listed_lines, words_of
from vitrify.learning.groups import numbered
from vitrify.tables.cells import quoted
from vitrify.tables.glasses import GlassTable
from vitrify.uncertainty.temperature import temperatures_differ

_TEMPERATURE = re.compile(r"t|temp|temperature|celsius|kelvin")
_CONDITION = re.compile(rf"{_TEMPERATURE.pattern}|ph|time|duration|days?|hours?")
_QUALIFIER = re.compile(
    r"test(ing)?|measur\w+|meas|leach(ing|ant)?|exposure|hold|soak|initial|solution|buffer|pct|vht"
    r"|of|in|at|deg|degc|[ckfdhs]|hrs?|min|minutes"
)
# Temperatures and a pH that are results, and not conditions.
_RESULT = re.compile(
    r"\b(liquidus|t ?[glm]|tliq|transition|softening|annealing|strain|crystalli[sz]ation|melting"
    r"|working|final|leachate)\b|^(t|temp|temperature|celsius) at .*\d"
)
_PROPERTY = re.compile(
    r"\b(visc|conduct|resistiv|densit|releas|leach|durab|solub|toleran|corros|crystal|spinel"
    r"|nephel|expans|modul|hardness|tough|refract|homogen|uncertaint)"
    r"|\b(eta|η|sigma|σ|rho|ρ|pct|vht|tclp|nl|nr|cte|sd|std|rsd|error|sum|total)\b"
)
_CLOCK = re.compile(r"\d[:/-]\d+[:/-]\d|\d:\d\d")

_WAY_OUT = (
    "One model would mix them. Keep the rows at one condition, or give each condition its own"
    " column of results. If this column is no condition, add the dataset again with `--ignore {}`"
)


def require_one_condition(table: GlassTable, target: str, group: str | None) -> None:
    """For the rows in which `target` has a value, given the column that groups them."""
    rows = np.flatnonzero(~np.isnan(table.numbers(target)))
    own = [table.heading(column) for column in (target, group) if column]
    glasses: Integers | None = None
    values: Floats | None
    for heading, words in _columns(table):
        if heading in own:
            continue
        if _is_condition(words, target):
            sets, what = np.zeros(len(rows), np.intp), "it is a test condition, and differs between"
            values = _settings(table, heading)
        elif is_label(table, heading) or _is_property(words, table.unit(heading)):
            continue
        else:
            values = figures_of(table, heading)
            if values is None or _is_count_or_verdict(table, heading, values):
                continue
            if glasses is None:
                glasses = np.unique(table.glasses[rows].round(9), axis=0, return_inverse=True)[1]
            sets, what = glasses, "one glass is repeated with different figures in it, on"
        if len(unlike := rows[_unlike(values[rows], sets, words)]):
            cause = f"{what} {listed_lines(table, unlike)}. {_WAY_OUT.format(quoted(heading))}"
            raise InvalidInputError(cause, f"column {quoted(heading)}")


def require_like_conditions(tables: Mapping[str, GlassTable], target: str) -> None:
    """Of tables that are pooled, and are each at one condition."""
    seen: dict[tuple[str, str | None], tuple[str, float]] = {}
    for name, table in tables.items():
        for heading, words in _columns(table):
            values = figures_of(table, heading) if _is_condition(words, target) else None
            if values is None or heading == table.heading(target):
                continue
            for value in values[~np.isnan(values + table.numbers(target))][:1]:
                first, other = seen.setdefault(
                    (" ".join(words), table.unit(heading)), (name, value)
                )
                if _differ(value, other, words):
                    cause = f"it is {other:g} in {first}, but {value:g} in {name}"
                    cause += f". {_WAY_OUT.format(quoted(heading))}"
                    raise InvalidInputError(cause, f"column {quoted(heading)}")


def _columns(table: GlassTable) -> Iterator[tuple[str, list[str]]]:
    """Those that can be named: a heading that stands twice cannot."""
    for heading, name in zip(table.headings, table.columns, strict=True):
        if table.headings.count(heading) == 1:
            # A figure stays, as a word, so that `T13` and `T_35` are not taken for `T`.
            yield heading, words_of(name) + re.findall(r"\d+", name)


def _is_condition(words: list[str], target: str) -> bool:
    """As `T`, `test pH` or `leach time`, and `viscosity temperature` for the viscosity."""
    rest = [word for word in words if not _CONDITION.fullmatch(word)]
    return (
        len(rest) < len(words)
        and not _RESULT.search(" ".join(words))
        and all(_QUALIFIER.fullmatch(word) or word in words_of(target) for word in rest)
    )


def _is_property(words: list[str], unit: str | None) -> bool:
    measure, text = Unit.of(unit or ""), " ".join(words)
    if _RESULT.search(text) or re.fullmatch(r"t( [ck])? \d+", text):
        return True
    if measure.is_known and measure.quantity not in ("temperature", "length"):
        return True
    return bool(_PROPERTY.search(text)) and not _CONDITION.fullmatch(words[-1])


def _is_count_or_verdict(table: GlassTable, heading: str, values: Floats) -> bool:
    """Whether it numbers the rows one by one, or holds words such as `pass` and `fail`."""
    is_count = len(values) > 2 and (np.diff(values) == 1).all()
    return bool(is_count) or not any(map(re.compile(r"\d").search, table.texts(heading)))


def _settings(table: GlassTable, heading: str) -> Floats:
    """Its figures or, for texts such as `7 d` and `RT`, numbers as unlike as they are."""
    if (values := figures_of(table, heading)) is not None:
        return values
    texts = table.texts(heading)
    is_setting = [bool(text) and not _CLOCK.search(text) for text in texts]
    return np.where(is_setting, 10.0 * numbered(texts), np.nan)


def _unlike(values: Floats, sets: Integers, words: list[str]) -> Integers:
    """The rows of the sets whose values differ; of one set, a first row for each value."""
    least, greatest = np.full((2, sets.max(initial=0) + 1), np.nan)
    np.fmin.at(least, sets, values)
    np.fmax.at(greatest, sets, values)
    apart = [
        own for own in np.flatnonzero(least < greatest) if _differ(least[own], greatest[own], words)
    ]
    rows = np.flatnonzero(np.isin(sets, apart) & ~np.isnan(values))
    return np.sort(rows[np.unique([sets[rows], values[rows]], axis=1, return_index=True)[1]])


def _differ(one: float, other: float, words: list[str]) -> bool:
    is_temperature = any(map(_TEMPERATURE.fullmatch, words))
    return temperatures_differ(one, other) if is_temperature else one != other
