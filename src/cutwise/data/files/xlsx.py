"""What calamine does not tell of an xlsx file: its size, its number formats, and formulas that have no result."""

import html
import io
import re
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from xml.etree import ElementTree

from xlsxwriter.utility import xl_cell_to_rowcol, xl_rowcol_to_cell

from cutwise.core.errors import CutwiseError
from cutwise.core.text import listed
from cutwise.data.files import limits

Place = tuple[int, int]
"""A cell's row and column, from 0."""

NumberFormat = str | int
"""A format's code, or the number of one that Excel has built in."""

_BOOK, _LINKS, _STYLES = "xl/workbook.xml", "xl/_rels/workbook.xml.rels", "xl/styles.xml"
_NAME = rb"([A-Z]{1,3}[1-9]\d{0,6})"
_CELL = re.compile(rb'(<(?:\w+:)?c (?:[^<>]*? )?r=")' + _NAME)
_FORMULA = re.compile(rb'<c r="' + _NAME + rb'"([^<>]*)>\s*<f\b[^<>]*?(?:/>|>([^<]*)</f>)\s*(?:<v>([^<]*)</v>)?')
_EXTENT = re.compile(rb'dimension ref="\w+:' + _NAME)
_SMALL_EXTENT = 500_000


@dataclass(frozen=True, repr=False)
class Package:
    """The parts of an xlsx file. Other workbooks have none."""

    archive: zipfile.ZipFile = field(default_factory=lambda: zipfile.ZipFile(io.BytesIO(), "w"))
    sheet_parts: Mapping[str, str] = field(default_factory=dict)
    styles: Mapping[int, NumberFormat] = field(default_factory=dict)
    """The number format of each style that has one."""
    awaits_calculation: bool = False

    @classmethod
    def opened(cls, data: bytes) -> "Package":
        """The package of any workbook, once its unpacked size has been checked."""
        if not data.startswith(b"PK"):
            return cls()
        archive = zipfile.ZipFile(io.BytesIO(data))
        parts = set(archive.namelist())
        if not any(part == "content.xml" or part.startswith("xl/") for part in parts):
            raise CutwiseError(f"It is a zip archive of {listed(sorted(parts), 3)}, not a table. Unpack it first.")
        size = sum(part.file_size for part in archive.infolist())
        most = min(limits.unpacked_bytes(len(data)), limits.WORKBOOK_BYTES)
        if size > most:
            raise CutwiseError(f"It unpacks to {size:,} bytes, over its limit of {most:,}. Save it as CSV.")
        if not {_BOOK, _LINKS} <= parts:
            return cls()
        book, links = (ElementTree.fromstring(archive.read(part)) for part in (_BOOK, _LINKS))
        targets = {link.get("Id"): "xl/" + link.get("Target", "").removeprefix("/xl/") for link in links}
        sheet_parts = {
            sheet.get("name", ""): targets[link]
            for sheet in book.iterfind(".//{*}sheet")
            for key, link in sheet.items()
            if key.endswith("}id") and targets.get(link) in parts
        }
        styles = _styles(archive.read(_STYLES)) if _STYLES in parts else {}
        return cls(archive, sheet_parts, styles, book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None)

    def xml(self, sheet: str) -> bytes:
        """A sheet's XML, or nothing if the workbook is not xlsx."""
        return self.archive.read(self.sheet_parts[sheet]) if sheet in self.sheet_parts else b""

    def closed_up(self, sheet: str, xml: bytes) -> tuple[bytes, list[int], list[int]]:
        """The workbook without this sheet's empty rows and columns, and where those that are left were."""
        places = {name: _place(name) for _, name in _CELL.findall(xml)}
        rows, columns = (sorted({place[axis] for place in places.values()}) for axis in (0, 1))
        new_row, new_column = ({old: new for new, old in enumerate(each)} for each in (rows, columns))
        moved = {name: xl_rowcol_to_cell(new_row[at[0]], new_column[at[1]]).encode() for name, at in places.items()}
        xml = _CELL.sub(lambda cell: cell[1] + moved[cell[2]], xml)
        copy = io.BytesIO()
        with zipfile.ZipFile(copy, "w") as archive:
            for part in self.archive.namelist():
                archive.writestr(part, xml if part == self.sheet_parts[sheet] else self.archive.read(part))
        return copy.getvalue(), rows, columns

    def unworked_formulas(self, xml: bytes) -> dict[Place, str]:
        """The formulas without a result. Programs that write them leave it out, or put 0 all down a column."""
        formulas = _FORMULA.findall(xml) if b"</f>" in xml else []
        worked = {_letters(name) for name, *_, result in formulas if result not in (b"", b"0")}
        return {
            _place(name): "=" + html.unescape(formula.decode(errors="replace"))
            for name, attributes, formula, result in formulas
            if (self.awaits_calculation and _letters(name) not in worked)
            or (not result and b't="str"' not in attributes)
        }


def number_formats(xml: bytes, styles: Mapping[int, NumberFormat]) -> dict[Place, NumberFormat]:
    """The format of each cell that has one of these styles."""
    if not styles:
        return {}
    styled = rb'c r="%b"[^<>]*? s="(%b)"' % (_NAME, "|".join(map(str, styles)).encode())
    return {_place(name): styles[int(style)] for name, style in re.findall(styled, xml)}


def is_sparse(xml: bytes) -> bool:
    """Whether the sheet is mostly gaps, as a stray cell makes it. calamine takes memory for every gap."""
    extent = _EXTENT.search(xml, endpos=10_000)
    if not extent:
        return False
    row, column = _place(extent[1])
    return (row + 1) * (column + 1) > _SMALL_EXTENT + 4 * xml.count(b' r="')


def _styles(xml: bytes) -> dict[int, NumberFormat]:
    root = ElementTree.fromstring(xml)
    codes = {each.get("numFmtId"): each.get("formatCode", "") for each in root.iterfind("{*}numFmts/*")}
    ids = (style.get("numFmtId", "") for style in root.iterfind("{*}cellXfs/*"))
    return {at: codes.get(each) or int(each) for at, each in enumerate(ids) if each.isdecimal() and int(each)}


def _letters(name: bytes) -> bytes:
    return name.rstrip(b"0123456789")


def _place(name: bytes) -> Place:
    place: Place = xl_cell_to_rowcol(name.decode())
    return place
