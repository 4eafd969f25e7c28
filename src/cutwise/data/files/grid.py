"""One sheet of a workbook as its cells, held in proportion to their number and not to the sheet's extent."""

import io
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, CellError, MergedCellsNotSupported

from cutwise.data.files import limits
from cutwise.data.files.cells import Code, shown
from cutwise.data.files.header import first_rows
from cutwise.data.files.xlsx import Package, Place, is_sparse, number_formats

_CODE_FORMAT = re.compile(r'00(?:[0 -]|\\[ -]|"[ -]")*')
"""Formats such as 00000 and 000-00-0000, by which a number shows as a code."""


@dataclass(frozen=True, eq=False, repr=False)
class Grid:
    """The rows and columns of a sheet that hold something."""

    name: str
    rows: Mapping[int, list[Any]]
    """The cells of each row, by its place on the sheet."""
    columns: Sequence[int]
    """The place on the sheet of each cell of a row."""
    merged: Sequence[tuple[Place, Place]]

    def head(self) -> list[list[str]]:
        """The first rows as text, from row 1. A cell merged downwards stands in its lowest row, beside subheadings."""
        last = min(max(self.rows, default=0), limits.HEADER_ROWS)
        head = first_rows([shown(cell) for cell in self.rows.get(at, ())] for at in range(last + 1))
        for (top, column), (bottom, _) in self.merged:
            if top < bottom < len(head) and head[top] and head[bottom] and column in self.columns:
                at = self.columns.index(column)
                head[top][at], head[bottom][at] = "", head[top][at]
        return head


def read_grid(book: CalamineWorkbook, package: Package, name: str) -> Grid:
    """A sheet's cells. Errors and formulas without a result are text, and a number that shows as a code is a Code."""
    xml = package.xml(name)
    row_places: Sequence[int] = range(2**32)
    column_places: Sequence[int] = range(2**32)
    if is_sparse(xml):
        data, row_places, column_places = package.closed_up(name, xml)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheet, merged = _sheet(book, name, xml)
    height, width = (1 + last for last in sheet.end or (-1, -1))
    if height * width > limits.WORKBOOK_CELLS:
        raise limits.too_many_cells()
    cells = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    rows: dict[int, list[Any]] = {
        place: row for place, row in zip(row_places, cells, strict=False) if row.count(None) < width
    }
    for each in rows.values():
        if CellError in map(type, each):
            each[:] = [cell.value if type(cell) is CellError else cell for cell in each]

    formulas = package.unworked_formulas(xml)
    places = sorted({*column_places[:width], *(column for _, column in formulas)})
    index = {place: at for at, place in enumerate(places)}
    rows = {row: [] for row, _ in formulas} | rows
    for each in rows.values():
        each += [None] * (len(places) - len(each))
    for (row, column), formula in formulas.items():
        rows[row][index[column]] = formula
    codes = {style: code for style, code in package.styles.items() if _CODE_FORMAT.fullmatch(str(code))}
    for (row, column), code in number_formats(xml, codes).items():
        if row in rows and column in index:
            rows[row][index[column]] = _as_code(rows[row][index[column]], str(code))

    used = [at for at in range(len(places)) if any(each[at] is not None for each in rows.values())]
    limits.check_columns(len(used))
    if len(used) < len(places):
        rows = {place: [each[at] for at in used] for place, each in rows.items()}
    return Grid(name, {place: rows[place] for place in sorted(rows)}, [places[at] for at in used], merged)


def _sheet(book: CalamineWorkbook, name: str, xml: bytes) -> tuple[CalamineSheet, list[tuple[Place, Place]]]:
    if not xml or b"mergeCell" in xml:  # Looking for merged cells takes a second pass.
        with suppress(MergedCellsNotSupported):
            sheet = book.get_sheet_by_name(name, load_merged_cells=True)
            return sheet, sheet.merged_cell_ranges
    return book.get_sheet_by_name(name, load_merged_cells=False), []


def _as_code(cell: Any, number_format: str) -> Any:
    if type(cell) not in (int, float) or cell < 0 or cell % 1:
        return cell
    layout = re.sub(r'[\\"]', "", number_format)
    digits = f"{int(cell):0{layout.count('0')}}"
    extra = len(digits) - layout.count("0")
    code = Code(cell)
    code.text = digits[:extra] + layout.replace("0", "{}").format(*digits[extra:])
    return code
