"""The sheets of an xlsx workbook."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from vitrify.errors import InvalidInputError
from vitrify.tables.cells import Cell, Row, as_text
from vitrify.tables.header import Merges
from vitrify.tables.workbook_size import check_size


def visible_sheets(path: Path) -> Iterator[tuple[str, Callable[[], Iterator[Row]], Merges]]:
    """Each sheet's name, a function that starts reading its rows, and one for its merged cells."""
    check_size(path)
    with (
        _faults_explained(),
        path.open("rb") as file,
        CalamineWorkbook.from_filelike(file) as workbook,
    ):
        for about in workbook.sheets_metadata:
            if (about.typ, about.visible) == (
                SheetTypeEnum.WorkSheet,
                SheetVisibleEnum.Visible,
            ):
                sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=False)
                if sheet.start is not None:
                    yield (
                        about.name,
                        partial(_rows, sheet),
                        cache(partial(_merges, workbook, about.name)),
                    )


def _merges(workbook: CalamineWorkbook, name: str, line: int) -> list[range]:
    """This reads the sheet again, so it is asked only where a unit depends on it."""
    with _faults_explained():
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
    left = sheet.start[1] if sheet.start else 0  # rows start at the first filled column
    return [
        range(first - left, last - left + 1)
        for (top, first), (_, last) in sheet.merged_cell_ranges or ()
        if top == line - 1
    ]


@contextmanager
def _faults_explained() -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # A date far out of range panics the library. That is no Exception, and cannot be imported.
        if not isinstance(error, CalamineError) and type(error).__name__ != "PanicException":
            raise
        raise InvalidInputError(
            f"the workbook is damaged or holds an impossible date ({str(error)[:200]})", "file"
        ) from None


def _cell(value: object) -> Cell:
    if isinstance(value, CellError):
        return value.value
    return value if isinstance(value, float) else str(value)


def _rows(sheet: CalamineSheet) -> Iterator[Row]:
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    with _faults_explained():
        for line, values in enumerate(rows, 1):
            cells = [
                value if type(value) is float or type(value) is str else _cell(value)
                for value in values
            ]
            if float in map(type, cells) or any(map(as_text, cells)):
                yield line, cells
