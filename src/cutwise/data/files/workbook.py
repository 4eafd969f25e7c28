"""Workbooks: xlsx, xls, xlsb and ods."""

import io
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from cutwise.core.errors import CutwiseError, unknown
from cutwise.core.text import listed
from cutwise.data.files import limits
from cutwise.data.files.cells import column_of, shown
from cutwise.data.files.header import find_header, has_value, names_in, tidy
from cutwise.data.files.sheet import Origin, Sheet, skipped
from cutwise.data.files.xlsx import Package, cell_name

Grid = list[list[Any]]

_ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, SyntaxError, UnicodeError)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class WorkbookOrigin(Origin):
    name: str
    grid: Grid
    header_row: int

    def place(self, row: int, column: int) -> str:
        return f"cell {cell_name(int(self.rows[row]), column)}"


@dataclass(frozen=True)
class _Candidate:
    name: str
    grid: Grid
    header_row: int
    names_found: int
    visible: bool
    has_data: bool

    @property
    def merit(self) -> tuple[int, bool, bool]:
        return self.names_found, self.visible, self.has_data


def read_workbook(data: bytes, wanted: Sequence[str], sheet: str | None) -> Sheet:
    try:
        package = Package.opened(data)
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
            asked = names if sheet is None else [_named(sheet, names)]
            chosen = _best(list(_candidates(book, package, asked, wanted)), wanted)
    except PasswordError:
        raise CutwiseError("It is protected by a password. Save a copy without one.") from None
    except (CalamineError, *_ZIP_DAMAGE) as error:
        if str(error).startswith("Cell limit exceeded"):
            raise limits.too_many_cells() from error
        raise CutwiseError(
            f"It is damaged, or not a workbook ({error}). Open it in a spreadsheet and save it again."
        ) from error
    table = _table(chosen)
    if sheet is None and len(names) > 1:
        return replace(table, notes=(f"Read sheet {chosen.name!r}, one of {len(names)}.", *table.notes))
    return table


def _named(sheet: str, names: Sequence[str]) -> str:
    found = [name for name in names if name == sheet] or [name for name in names if names_in([name], [sheet])]
    if not found:
        raise unknown("sheet", sheet, names)
    return found[0]


def _candidates(
    book: CalamineWorkbook, package: Package, names: Sequence[str], wanted: Sequence[str]
) -> Iterator[_Candidate]:
    visible = {each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible}
    for name in names:
        grid = _grid(book, package, name)
        head = [[shown(cell) for cell in row] for row in grid[: limits.HEADER_ROWS]]
        if any(cell.strip() for row in head for cell in row):
            top = find_header(head, wanted)
            has_data = any(map(has_value, head[top + 1 :]))
            yield _Candidate(name, grid, top, names_in(head[top], wanted), name in visible, has_data)


def _grid(book: CalamineWorkbook, package: Package, name: str) -> Grid:
    formulas = package.unworked_formulas(name)
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    corners = [sheet.end or (0, 0), *formulas]
    height, width = (1 + max(along) for along in zip(*corners, strict=True))
    if height * width > limits.WORKBOOK_CELLS:
        raise limits.too_many_cells()
    limits.check_columns(width)
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    grid: Grid = [
        [cell.value if type(cell) is CellError else cell for cell in row] + [None] * (width - len(row)) for row in rows
    ]
    grid += [[None] * width for _ in range(height - len(grid))]
    for (row, column), formula in formulas.items():
        grid[row][column] = formula
    return grid


def _best(candidates: Sequence[_Candidate], wanted: Sequence[str]) -> _Candidate:
    if not candidates:
        raise CutwiseError("It is empty. Save the table again, or name another sheet with --sheet.")
    best = max(candidates, key=lambda each: each.merit)
    rivals = [each.name for each in candidates if each.merit == best.merit]
    if best.names_found < len(wanted) and len(candidates) > 1:
        header = [name for cell in best.grid[best.header_row] if (name := tidy(shown(cell)))]
        raise CutwiseError(
            f"None of its sheets ({listed(each.name for each in candidates)}) has {listed(wanted)} as "
            f"columns. Those of {best.name!r} are {listed(header, 30)}."
        )
    if len(rivals) > 1:
        raise CutwiseError(f"The table may be on any of the sheets {listed(rivals, 30)}. Name one with --sheet.")
    return best


def _table(chosen: _Candidate) -> Sheet:
    grid, top = chosen.grid, chosen.header_row
    header = [shown(cell) for cell in grid[top]]
    rows = [at for at in range(top + 1, len(grid)) if not all(map(_is_blank, grid[at]))]
    columns = [[grid[row][at] for row in rows] for at in range(len(header))]
    return Sheet(
        header,
        pl.LazyFrame({str(at): column_of(column) for at, column in enumerate(columns)}),
        WorkbookOrigin(rows=np.array(rows, np.int64), name=chosen.name, grid=grid, header_row=top),
        notes=skipped(top, len(grid) - top - 1 - len(rows)),
        unused=frozenset(at for at, name in enumerate(header) if not name.strip() and all(map(_is_blank, columns[at]))),
    )


def _is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())
