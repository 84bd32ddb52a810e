"""The sheets of an xlsx workbook."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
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
from vitrify.tables.account import listed
from vitrify.tables.cells import Cell, Row, as_text
from vitrify.tables.mapping import spelling
from vitrify.tables.source import Source
from vitrify.tables.workbook_formats import Formats, read_formats
from vitrify.tables.workbook_size import check_size


class Sheet:
    def __init__(self, path: Path, workbook: CalamineWorkbook, name: str) -> None:
        self._path, self._workbook, self.name = path, workbook, name
        self._sheet: CalamineSheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        others = (it for it in workbook.sheets_metadata if it.name != name)
        self.hidden_sheets = [it.name for it in others if it.visible != SheetVisibleEnum.Visible]
        self.left = self._sheet.start[1] if self._sheet.start else 0
        """Rows start at the first filled column."""

    @cached_property
    def formats(self) -> Formats:
        return read_formats(self._path, self.name)

    @property
    def hidden_columns(self) -> list[int]:
        ranges, columns = self.formats.hidden_columns, range(self._sheet.width)
        return [at for at in columns if any(at + self.left + 1 in own for own in ranges)]

    def rows(self) -> Iterator[Row]:
        """A percentage is read as it shows, `5%`, and not as the 0.05 that is stored."""
        if self._sheet.start is None:
            return
        rows: Iterator[Sequence[object]] = self._sheet.iter_rows(preserve_errors=True)
        percentages = self.formats.percentages
        with _faults_explained():
            for line, values in enumerate(rows, 1):
                cells = [it if type(it) is float or type(it) is str else _cell(it) for it in values]
                for at in (column - self.left - 1 for column in percentages.get(line, ())):
                    if 0 <= at < len(cells) and isinstance(value := cells[at], float):
                        cells[at] = f"{100 * value:.15g}%"
                if float in map(type, cells) or any(map(as_text, cells)):
                    yield line, cells

    def merges(self, line: int) -> list[range]:
        return [
            range(first - self.left, last - self.left + 1)
            for (top, first), (_, last) in self._merged_cells
            if top == line - 1
        ]

    @cached_property
    def _merged_cells(self) -> list[tuple[tuple[int, int], tuple[int, int]]]:
        """This reads the sheet again, so it is asked only where a unit depends on it."""
        with _faults_explained():
            sheet = self._workbook.get_sheet_by_name(self.name, load_merged_cells=True)
        return sheet.merged_cell_ranges or []


def sheets_of(source: Source) -> Iterator[tuple[Sheet, bool]]:
    """The one that the mapping names, or else the visible ones, and whether it is the only one."""
    check_size(source.path)
    with (
        _faults_explained(),
        source.path.open("rb") as file,
        CalamineWorkbook.from_filelike(file) as workbook,
    ):
        every = [it for it in workbook.sheets_metadata if it.typ == SheetTypeEnum.WorkSheet]
        names = [it.name for it in every if it.visible == SheetVisibleEnum.Visible]
        if asked := source.mapping.sheet:
            names = [it.name for it in every if spelling(it.name) == spelling(asked)]
            if not names:
                cause = f"the workbook has only {listed([it.name for it in every])}"
                raise InvalidInputError(cause, "mapping.sheet")
        yield from ((Sheet(source.path, workbook, name), len(names) == 1) for name in names)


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
    return value.value if isinstance(value, CellError) else str(value)
