"""Tables with a row for each analyte and a column for each sample, as laboratories report them."""

import re
from collections import Counter
from collections.abc import Callable, Iterator

from vitrify.errors import InvalidInputError, TooLargeError
from vitrify.tables.body import note_in, statistic_in
from vitrify.tables.cells import Cell, Row, as_text, is_number, is_words, quoted
from vitrify.tables.header import Recogniser, is_unit_label, name_in, names_in, states_units
from vitrify.tables.limits import MOST_COLUMNS

_FIRST_COLUMNS = 10
_MOST_CELLS = 2_000_000
_REMARKS = re.compile(r"#|no\.?|(note|remark|comment|method|flag|qualifier)s?", re.IGNORECASE)
_OVER_NAMES = re.compile(
    r"(analyte|element|oxide|component|constituent|species|parameter)s?\b.*", re.IGNORECASE
)
_RESULT = re.compile(r"(result|value|conc|concentration|amount)s?\b.*", re.IGNORECASE)
_NO_SAMPLE = re.compile(
    r"±|\+/?-|σ|(?<![a-z])(unc|uncert\w*|err|errors?|sigma|r?sd|st(d|andard)?\W*dev\w*|precision"
    r"|[mfa]w|g/mol|(mol\w*|atomic|formula)\W+(mass|weight|wt|number)|charge|valence|factors?"
    r"|limits?|lo[dq]|[mi]?dl|rl|[pe]ql|dilution|recovery|rpd|cas|item|index)(?![a-z]|-?\d)",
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
    results = {line for line, texts in heads.items() if any(map(_RESULT.fullmatch, texts))}
    has_headings = any(heads.values())
    causes = {}
    for line, texts in heads.items():
        if not texts and has_headings:
            causes[line] = "the column has no heading; if it is a sample, give it an id"
        for text in texts:
            if _NO_SAMPLE.search(text) or statistic_in(text) or (results and line not in results):
                causes[line] = f"{quoted(text)} names no sample; if it is one, give it another id"
    return causes


def turned_rows(
    rows: Callable[[], Iterator[Row]], column: int, recognise: Recogniser
) -> tuple[list[Row], list[Row]]:
    """What stands above the first name, and the columns as numbered rows, `column` first."""
    lines, is_whole = _first_rows(rows())
    width = max(len(cells) for _, cells in lines)
    if is_whole := is_whole and len(lines) * width <= _MOST_CELLS:
        lines = [(line, [*cells, *[""] * (width - len(cells))]) for line, cells in lines]
    named = [
        (row, name)
        for row, (_, cells) in enumerate(lines)
        if _count(cells) > 1 and column < len(cells) and (name := name_in(cells[column], recognise))
    ]
    ((commonest, _),) = (counts := Counter(name for _, name in named)).most_common(1)
    if len(named) >= 1.5 * len(counts):
        raise InvalidInputError(
            f"{commonest} and others are named in several rows; pivot the table, "
            "so that each sample is one row or one column",
            "file",
        )
    if not is_whole:
        raise TooLargeError("the table is too large to turn; give each sample a row", "file")
    start = named[0][0]
    # A title has few cells. A row of ids, dates or sizes is as full as those of the analytes.
    head = [
        _with_unit_label(cells, column)
        for row, (_, cells) in enumerate(lines[:start])
        if row == start - 1 or 2 * _count(cells) > _count(lines[start][1])
    ]
    if ids := next((cells for cells in head if _holds_ids(cells, column)), None):
        head = [ids, *(it for it in head if it is not ids and not _is_metadata(it, ids, column))]
    body = _one_block(head, lines[start:], column, {row - start for row, _ in named})
    kept = [cells for cells in (*head, *body) if _count(cells) > bool(as_text(cells[column]))]
    turned: list[Row] = list(enumerate(map(list, zip(*kept, strict=True)), 1))
    header = turned.pop(column)
    units = [row for row in turned if states_units(row[1])]
    samples = [
        (number, cells)
        for number, cells in turned
        if (number, cells) not in units and _is_sample(cells, is_left=number <= column)
    ]
    return lines[:start], [header, *units, *samples]


def _holds_ids(cells: list[Cell], column: int) -> bool:
    texts = list(map(as_text, cells))
    return bool(_OVER_NAMES.fullmatch(texts[column])) and not any(map(_RESULT.fullmatch, texts))


def _is_metadata(cells: list[Cell], ids: list[Cell], column: int) -> bool:
    """Words that do not reach across the samples."""
    is_setting = any(map(is_number, cells)) or is_unit_label(cells[column])
    return not is_setting and _count(cells) < _count(ids)


def _with_unit_label(cells: list[Cell], column: int) -> list[Cell]:
    """A row that gives each sample's unit may not say so."""
    label = as_text(cells[column])
    is_general = not label or _OVER_NAMES.fullmatch(label) or _RESULT.fullmatch(label)
    if not is_general or not states_units(cells):
        return cells
    return [*cells[:column], "unit", *cells[column + 1 :]]


def _one_block(
    head: list[list[Cell]], lines: list[Row], column: int, named: set[int]
) -> Iterator[list[Cell]]:
    """Refuses a line after which the columns may hold other samples or other units."""
    numeric = {at for row in named for at, cell in enumerate(lines[row][1]) if is_number(cell)}
    ids = [[cells[at] for at in numeric] for cells in head]
    labels, last = {as_text(cells[column]) for cells in head}, max(named)
    for row, (line, cells) in enumerate(lines):
        if row not in named:
            values = [cells[at] for at in numeric]
            is_note = not any(map(is_number, values)) and not is_unit_label(cells[column])
            if cells in head:
                continue
            if is_note and note_in(cells):
                cause = f"line {line} names a unit; give the units in a column named unit instead"
                raise InvalidInputError(cause, "file")
            if _count(values) and values in ids and not any(map(is_number, values)):
                continue  # the same samples, in the same order
            if (
                row < last
                and _count(values)
                and (
                    as_text(cells[column]) in labels
                    or any(set(values) == set(own) for own in ids)
                    or (any(map(is_words, values)) and not any(map(is_number, values)))
                )
            ):
                cause = f"line {line} gives other headings; give each table a file of its own"
                raise InvalidInputError(cause, "file")
        yield cells


def _first_rows(rows: Iterator[Row]) -> tuple[list[Row], bool]:
    """As many as can be turned, and whether those are all."""
    taken, cell_count = [], 0
    for row in rows:
        taken.append(row)
        cell_count += len(row[1])
        if cell_count > _MOST_CELLS or len(taken) > MOST_COLUMNS:
            return taken, False
    return taken, True


def _count(cells: list[Cell]) -> int:
    return sum(map(bool, map(as_text, cells)))


def _is_sample(cells: list[Cell], *, is_left: bool) -> bool:
    """Not a column of remarks, nor one of groups or running numbers before the names."""
    if not _count(cells) or _REMARKS.fullmatch(as_text(cells[0])):
        return False
    return not is_left or any(map(is_number, cells[1:]))
