"""Tables with a row for each analyte and a column for each sample, as laboratories report them."""

import re
from collections.abc import Callable, Iterator

from vitrify.errors import InvalidInputError, TooLargeError
from vitrify.tables.account import Account, ColumnReading
from vitrify.tables.body import statistic_in
from vitrify.tables.cells import (
    Cell,
    Row,
    as_text,
    is_figure,
    is_number,
    is_words,
    qualified,
    quoted,
)
from vitrify.tables.header import Recogniser, is_unit_label, name_in, names_in, states_units
from vitrify.tables.limits import MOST_COLUMNS

_FIRST_COLUMNS = 10
_MOST_CELLS = 2_000_000
_REMARKS = re.compile(r"#|no\.?|(note|remark|comment|method)s?", re.IGNORECASE)
_QUALIFIER = re.compile(r"(flag|qual|qualifier)s?|q", re.IGNORECASE)
_OVER_NAMES = re.compile(
    r"(analyte|element|oxide|component|constituent|species|parameter|concentration)s?\b.*", re.I
)
_NO_SAMPLE = re.compile(
    r"±|\+/?-|σ|(?<![a-z])(unc|uncert\w*|err|errors?|sigma|r?sd|st(d|andard)?\W*dev\w*|precision"
    r"|[mfa]w|g/mol|(mol\w*|atomic|formula)\W+(mass|weight|wt|number)|charge|valence|factors?"
    r"|limits?|lo[dq]|[mi]?dl|rl|[pe]ql|dilution|df|blank|spike|recovery|rpd|cas|item|index)(?![a-z]|-?\d)",
    re.IGNORECASE,
)


def column_of_names(sample: list[Row], recognise: Recogniser) -> tuple[int, int]:
    """The most names that a column holds beside figures, and the first column with so many.

    Single letters do not count: samples are often named A, B, C.
    """
    counts = []
    for column in range(_FIRST_COLUMNS):
        labels = (
            cells[column]
            for _, cells in sample
            if column < len(cells)
            and name_in(cells[column], recognise)
            and any(map(is_number, cells))
        )
        counts.append(len({name for name in names_in(labels, recognise) if len(name) > 1}))
    return max(counts), counts.index(max(counts))


def stands_upright(
    rows: list[Row], column: int, recognise: Recogniser, *, has_more_down: bool
) -> bool:
    """Whether `rows` start with a header of names over figures, though `column` holds names too.

    Refuses a table that can be read either way.
    """
    (line, header), *body = rows
    numeric = {
        at for _, cells in body for at, it in enumerate(cells[: len(header)]) if is_number(it)
    }
    names = [name for at in numeric if (name := name_in(header[at], recognise))]
    if not names or (len(names) < len(numeric) and max(map(len, names)) == 1):
        return False
    if column >= len(header) or _count(header[:column]):
        return True  # a remark on each row, such as its limiting oxide
    corner = as_text(header[column])
    if _OVER_NAMES.fullmatch(corner) or (
        has_more_down and (not corner or 2 * len(names) <= len(numeric))
    ):
        raise InvalidInputError(
            f"both line {line} and column {column + 1} hold chemical names, so a sample could be "
            "a row or a column; give the samples other ids",
            "file",
        )
    return True


def no_samples(rows: list[Row], first_name: int) -> dict[int, str]:
    """The turned rows whose headings show them to be no samples, each with the cause."""
    heads = {line: list(filter(None, map(as_text, cells[:first_name]))) for line, cells in rows}
    has_headings = any(heads.values())
    causes = {}
    for line, texts in heads.items():
        if not texts and has_headings:
            causes[line] = "the column has no heading; if it is a sample, give it an id"
        for text in texts:
            if _NO_SAMPLE.search(text) or statistic_in(text):
                causes[line] = f"{quoted(text)} names no sample; if it is one, give it another id"
    return causes


def turned_rows(
    rows: Callable[[], Iterator[Row]],
    column: int,
    recognise: Recogniser,
    ignores: Callable[[int, str], bool],
    account: Account,
) -> tuple[list[Row], list[Row], list[str]]:
    """What stands above the first name; the columns as numbered rows, `column` first; and the line
    of each of their cells."""
    lines = _padded(rows())
    named = [
        row
        for row, (_, cells) in enumerate(lines)
        if _count(cells) > 1 and name_in(cells[column], recognise)
    ]
    start = named[0]
    # A title has few cells. A row of ids, dates or sizes is as full as those of the analytes.
    head = [
        (line, _with_unit_label(cells, column))
        for row, (line, cells) in enumerate(lines[:start])
        if row == start - 1 or 2 * _count(cells) > _count(lines[start][1])
    ]
    if ids := next((it for it in head if _OVER_NAMES.fullmatch(as_text(it[1][column]))), None):
        head = [ids, *(it for it in head if it != ids and not _is_metadata(it[1], ids[1], column))]
    body = _one_block([it for _, it in head], lines[start:], column, {it - start for it in named})
    kept = {
        at: cells
        for at, cells in (*head, *body)
        if _count(cells) > (not _count(cells[column + 1 :]))
    }
    for line, cells in lines:
        if line not in kept and cells not in kept.values():
            account.pass_over(line, cells, is_title=line < lines[start][0])
    turned: list[Row] = list(enumerate(map(list, zip(*kept.values(), strict=True)), 1))
    header, units, samples = turned.pop(column), list[Row](), list[Row]()
    for number, cells in turned:
        top, is_left = as_text(cells[0]), number <= column
        if _REMARKS.fullmatch(top) or ignores(number, top):
            account.columns.append(ColumnReading(top or f"column {number}"))
        elif _QUALIFIER.fullmatch(top):
            if _count(cells) > 1 and not (samples and samples[-1][0] == number - 1):
                account.refuse_column(top, "it follows no column of results")
            for _, results in samples[-1:]:
                results[1:] = map(_flagged, results[1:], cells[1:])
        elif states_units(cells):
            units.append((number, cells))
        elif _count(cells) and (not is_left or any(map(is_figure, cells[1:]))):
            samples.append((number, cells))
    return lines[:start], [header, *units, *samples], [f"line {line}" for line in kept]


def _flagged(result: Cell, flag: Cell) -> Cell:
    try:
        return qualified(result, as_text(flag))
    except ValueError:
        return f"{as_text(result)} {as_text(flag)}"  # which is no number, and fails its sample


def _is_metadata(cells: list[Cell], ids: list[Cell], column: int) -> bool:
    """Words that do not reach across the samples."""
    is_setting = any(map(is_number, cells)) or is_unit_label(cells[column])
    return not is_setting and _count(cells) < _count(ids)


def _with_unit_label(cells: list[Cell], column: int) -> list[Cell]:
    """A row that gives each sample's unit may not say so."""
    label = as_text(cells[column])
    if (label and not _OVER_NAMES.fullmatch(label)) or not states_units(cells):
        return cells
    return [*cells[:column], "unit", *cells[column + 1 :]]


def _one_block(
    head: list[list[Cell]], lines: list[Row], column: int, named: set[int]
) -> Iterator[Row]:
    """Leaves out notes, and refuses a line after which the columns may hold other samples."""
    numeric = {at for row in named for at, cell in enumerate(lines[row][1]) if is_number(cell)}
    ids = [[cells[at] for at in numeric] for cells in head]
    labels, last = {as_text(cells[column]) for cells in head}, max(named)
    for row, (line, cells) in enumerate(lines):
        if row not in named:
            values = [cells[at] for at in numeric]
            is_wordy = not any(map(is_number, values))
            is_note = is_wordy and not is_unit_label(cells[column]) and states_units(["", *values])
            if cells in head or is_note or (is_wordy and (values in ids or cells[column] == "")):
                continue
            is_heading = as_text(cells[column]) in labels or set(values) in map(set, ids)
            if (
                row < last
                and _count(values)
                and (is_heading or (is_wordy and any(map(is_words, values))))
            ):
                cause = f"line {line} gives other headings; give each table a file of its own"
                raise InvalidInputError(cause, "file")
        yield line, cells


def _padded(rows: Iterator[Row]) -> list[Row]:
    lines, width = [], 0
    for row in rows:
        lines.append(row)
        width = max(width, len(row[1]))
        if len(lines) * width > _MOST_CELLS or len(lines) > MOST_COLUMNS:
            raise TooLargeError("the table is too large to turn; give each sample a row", "file")
    return [(line, [*cells, *[""] * (width - len(cells))]) for line, cells in lines]


def _count(cells: list[Cell]) -> int:
    return sum(map(bool, map(as_text, cells)))
