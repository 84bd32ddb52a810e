"""A workbook of one sheet, packed while its rows are still being made.

The libraries for this take a call for each cell, and give no byte until they have the last row.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from typing import NoReturn
from zipfile import ZIP_DEFLATED, ZipFile

import orjson

_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f"{_SCHEMAS}/spreadsheetml/2006/main"
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_MEDIA = "application/vnd.openxmlformats"
_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_SHEET = "worksheets/sheet1.xml"
# Older programs cannot open Zip64, so it is kept for sheets that may pass 2 GB.
_MOST_CELLS_WITHOUT_ZIP64 = 20_000_000
# What XML cannot hold, and text that a reader would take for the escape of such a character.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def _relationships(**targets: str) -> str:
    links = "".join(
        f'<Relationship Id="rId{number}" Type="{_RELATIONS}/{kind}" Target="{target}"/>'
        for number, (kind, target) in enumerate(targets.items(), 1)
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{links}</Relationships>'


_KINDS = {"workbook.xml": "sheet.main", _SHEET: "worksheet", "styles.xml": "styles"}
_PARTS = {
    "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
    f'<Default Extension="rels" ContentType="{_MEDIA}-package.relationships+xml"/>'
    '<Default Extension="xml" ContentType="application/xml"/>'
    + "".join(
        f'<Override PartName="/xl/{name}" '
        f'ContentType="{_MEDIA}-officedocument.spreadsheetml.{kind}+xml"/>'
        for name, kind in _KINDS.items()
    )
    + "</Types>",
    "_rels/.rels": _relationships(officeDocument="xl/workbook.xml"),
    "xl/_rels/workbook.xml.rels": _relationships(worksheet=_SHEET, styles="styles.xml"),
    "xl/workbook.xml": f'<workbook xmlns="{_MAIN}" xmlns:r="{_RELATIONS}">'
    "<bookViews><workbookView/></bookViews>"
    '<sheets><sheet name="results" sheetId="1" r:id="rId1"/></sheets></workbook>',
    # Style 1 is text, so that editing a cell does not turn it into a number or a formula.
    "xl/styles.xml": f'<styleSheet xmlns="{_MAIN}">'
    '<fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts>'
    '<fills count="2"><fill><patternFill patternType="none"/></fill>'
    '<fill><patternFill patternType="gray125"/></fill></fills>'
    '<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>'
    '<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>'
    '<cellXfs count="2"><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>'
    '<xf numFmtId="49" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>'
    '</cellXfs><cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/>'
    "</cellStyles></styleSheet>",
}
_SHEET_START = (
    f'{_DECLARATION}<worksheet xmlns="{_MAIN}"><sheetViews><sheetView workbookViewId="0">'
    '<pane xSplit="1" ySplit="1" topLeftCell="B2" activePane="bottomRight" state="frozen"/>'
    '</sheetView></sheetViews><sheetFormatPr defaultColWidth="16" defaultRowHeight="15"/>'
    "<sheetData>"
)


def sheet_rows(rows: Sequence[Sequence[object]]) -> bytes:
    """Printing floats is most of the work, and orjson does it many times faster than Python.

    JSON never holds a raw control character, so those can stand in for escapes while the text is
    cut at its quotes. The odd pieces are then the strings.
    """
    content = orjson.dumps(list(rows), option=orjson.OPT_SERIALIZE_NUMPY)[2:-2]
    pieces = content.replace(b"\\\\", b"\1").replace(b'\\"', b"\2").split(b'"')
    pieces[::2] = _laid_out(b"\0".join(pieces[::2])).split(b"\0")
    cells = {piece: _text_cell(piece) for piece in set(pieces[1::2])}
    pieces[1::2] = map(cells.__getitem__, pieces[1::2])
    return b"".join(pieces)


def _laid_out(figures: bytes) -> bytes:
    """The XML of rows such as `1.5,null,\\0],[true,2,\\0`, in which NUL stands for a text cell."""
    cells = figures.replace(b"],[", b"</v></c></row><row><c><v>").replace(b",", b"</v></c><c><v>")
    return (
        (b"<row><c><v>%s</v></c></row>" % cells)
        .replace(b"<c><v>\0</v></c>", b"\0")
        .replace(b"<c><v>null</v></c>", b"<c/>")
        .replace(b"<c><v>true", b'<c t="b"><v>1')
        .replace(b"<c><v>false", b'<c t="b"><v>0')
    )


def _text_cell(piece: bytes) -> bytes:
    text = orjson.loads(b'"%s"' % piece.replace(b"\1", b"\\\\").replace(b"\2", b'\\"'))
    text = _UNSAFE.sub(lambda unsafe: f"_x{ord(unsafe[0]):04X}_", text)
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return b'<c s="1" t="inlineStr"><is><t xml:space="preserve">%s</t></is></c>' % text.encode()


class _Outbox(BytesIO):
    """`ZipFile` never goes back in a file that cannot tell its position."""

    def tell(self) -> NoReturn:
        raise OSError

    def take(self) -> bytes:
        content = self.getvalue()
        self.seek(0)
        self.truncate()
        return content


def packed(rows: Iterable[bytes], cell_count: int) -> Iterator[bytes]:
    """A workbook's bytes, from the XML of its rows."""
    outbox = _Outbox()
    with ZipFile(outbox, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in _PARTS.items():
            archive.writestr(name, _DECLARATION + content)
        is_huge = cell_count > _MOST_CELLS_WITHOUT_ZIP64
        with archive.open(f"xl/{_SHEET}", "w", force_zip64=is_huge) as sheet:
            sheet.write(_SHEET_START.encode())
            for piece in rows:
                sheet.write(piece)
                yield outbox.take()
            sheet.write(b"</sheetData></worksheet>")
    yield outbox.take()
