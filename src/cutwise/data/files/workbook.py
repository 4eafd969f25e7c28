"""Workbooks: xlsx, xls, xlsb and ods."""

import io
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum
from xlsxwriter.utility import xl_rowcol_to_cell

from cutwise.core.errors import CutwiseError, unknown
from cutwise.core.text import listed
from cutwise.core.wording.options import option
from cutwise.core.wording.reading import sheet_chosen
from cutwise.data.files import limits
from cutwise.data.files.cells import column_of
from cutwise.data.files.grid import Grid, read_grid
from cutwise.data.files.header import find_header, has_value, names_in, tidy
from cutwise.data.files.sheet import Origin, Sheet, skipped
from cutwise.data.files.xlsx import NumberFormat, Package, Place, number_formats

_ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, SyntaxError, UnicodeError)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class WorkbookOrigin(Origin):
    """Where a table is in a workbook."""

    package: Package
    grid: Grid
    header_row: int

    def place(self, row: int, column: int) -> str:
        return f"cell {xl_rowcol_to_cell(int(self.rows[row]), self.columns[column])}"

    def number_formats(self) -> dict[Place, NumberFormat]:
        """The format of each cell of the sheet that has one."""
        return number_formats(self.package.xml(self.grid.name), self.package.styles)


@dataclass(frozen=True)
class _Candidate:
    """A sheet that the table may be on."""

    grid: Grid
    header_row: int
    header: Sequence[str]
    names_found: int
    visible: bool
    has_data: bool

    @property
    def merit(self) -> tuple[int, bool, bool]:
        return self.names_found, self.visible, self.has_data


def read_workbook(data: bytes, wanted: Sequence[str], sheet: str | None, *, insist: bool = True) -> Sheet:
    """The table on the named sheet, or on the one that has the columns. Unless `insist`, the name may be absent."""
    try:
        package = Package.opened(data)
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            asked = names = _worksheets(book)
            if sheet is not None and (insist or names_in(names, [sheet])):
                asked = [_named(sheet, names)]
            chosen = _best(list(_candidates(book, package, asked, wanted)), wanted)
    except PasswordError:
        raise CutwiseError("It is protected by a password. Save a copy without one.") from None
    except (CalamineError, *_ZIP_DAMAGE) as error:
        if str(error).startswith("Cell limit exceeded"):
            raise limits.too_many_cells() from error
        raise CutwiseError(
            f"It is damaged, or not a workbook ({error}). Open it in a spreadsheet and save it again."
        ) from error
    table = _table(chosen, package)
    if len(asked) > 1:
        return replace(table, notes=(sheet_chosen(chosen.grid.name, len(names)), *table.notes))
    return table


def sheet_names(path: Path) -> list[str]:
    """The sheets of a workbook. Any other file has none."""
    with suppress(CalamineError, *_ZIP_DAMAGE), CalamineWorkbook.from_path(path) as book:
        return _worksheets(book)
    return []


def _worksheets(book: CalamineWorkbook) -> list[str]:
    return [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]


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
        grid = read_grid(book, package, name)
        head = grid.head()
        if any(cell.strip() for row in head for cell in row):
            top = find_header(head, wanted)
            has_data = any(map(has_value, head[top + 1 :]))
            yield _Candidate(grid, top, head[top], names_in(head[top], wanted), name in visible, has_data)


def _best(candidates: Sequence[_Candidate], wanted: Sequence[str]) -> _Candidate:
    if not candidates:
        raise CutwiseError(f"It is empty. Save the table again, or name another sheet with {option('sheet')}.")
    best = max(candidates, key=lambda each: each.merit)
    rivals = [each.grid.name for each in candidates if each.merit == best.merit]
    if best.names_found < len(wanted) and len(candidates) > 1:
        header = filter(None, map(tidy, best.header))
        raise CutwiseError(
            f"None of its sheets ({listed(each.grid.name for each in candidates)}) has {listed(wanted)} as "
            f"columns. Those of {best.grid.name!r} are {listed(header, 30)}."
        )
    if len(rivals) > 1:
        raise CutwiseError(
            f"The table may be on any of the sheets {listed(rivals, 30)}. Name one with {option('sheet')}."
        )
    return best


def _table(chosen: _Candidate, package: Package) -> Sheet:
    grid, top, header = chosen.grid, chosen.header_row, chosen.header
    rows = {place: cells for place, cells in grid.rows.items() if place > top and not all(map(_is_blank, cells))}
    columns = [[cells[at] for cells in rows.values()] for at in range(len(header))]
    used = [at for at, name in enumerate(header) if name.strip() or not all(map(_is_blank, columns[at]))]
    places = [grid.columns[at] for at in used]
    return Sheet(
        [header[at] for at in used],
        pl.DataFrame({str(at): column_of(columns[at]) for at in used}),
        WorkbookOrigin(rows=np.array(list(rows), np.int64), columns=places, package=package, grid=grid, header_row=top),
        notes=skipped(top, max(grid.rows) - top - len(rows)),
    )


def _is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())
