"""Tables out as a one-sheet workbook. Text is never taken for a formula, a link or a number."""

import datetime
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cache
from itertools import chain, count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import polars as pl
import xlsxwriter
from xlsxwriter.utility import xl_rowcol_to_cell

from cutwise.core.errors import CutwiseError
from cutwise.core.progress import advancing
from cutwise.data.files.cells import printable_column, shown
from cutwise.data.files.output import replacing
from cutwise.data.files.xlsx import NumberFormat, Place

if TYPE_CHECKING:
    from cutwise.data.files.workbook import WorkbookOrigin

EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS, EXCEL_DIGITS = 1_048_576, 16_384, 32_767, 15
_TIME_FORMATS = {
    datetime.date: "yyyy-mm-dd",
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


class ExactNumber(float):
    """A number that keeps every digit. XlsxWriter formats one to 16, and a cut-off can need 17."""

    def __format__(self, specification: str) -> str:
        return repr(float(self)).removesuffix(".0").upper()


def write_frame_as_xlsx(frame: pl.LazyFrame, path: str | Path) -> None:
    """Write a frame under its names. A value that Excel would alter is written as text."""
    names = frame.collect_schema().names()
    check_shape(frame.select(pl.len()).collect().item() + 1, len(names))
    cells = pl.DataFrame({str(at): _for_excel(column) for at, column in enumerate(frame.collect())})
    rows = chain.from_iterable(each.iter_rows() for each in advancing(list(cells.iter_slices(5_000))))
    _write(enumerate(chain([names], rows)), range(len(names)), path, "Sheet1", 0, {})


def extend_workbook(origin: "WorkbookOrigin", header: Sequence[str], extra: pl.DataFrame, path: str | Path) -> None:
    """Write a sheet's cells in their places and number formats, with more columns in the first free ones."""
    grid, taken = origin.grid, set(origin.grid.columns)
    named = [place for place, name in zip(origin.columns, header, strict=True) if name.strip()]
    free = (place for place in count(max(named)) if place not in taken)
    columns = [*grid.columns, *islice(free, extra.width)]
    check_shape(max(grid.rows) + 1, max(columns) + 1)
    tails = {origin.header_row: tuple(extra.columns), **dict(zip(origin.rows, extra.iter_rows(), strict=False))}
    # A name that was merged from the row above is written again, since merges are not kept.
    names = dict(zip(origin.columns, header, strict=True))
    heading = zip(grid.columns, grid.rows[origin.header_row], strict=True)
    table = {**grid.rows, origin.header_row: [names.get(at) or None if cell is None else cell for at, cell in heading]}
    rows = ((place, [*cells, *tails.get(place, ())]) for place, cells in table.items())
    _write(rows, columns, path, grid.name, origin.header_row, origin.number_formats())


def check_shape(rows: int, columns: int) -> None:
    if rows > EXCEL_ROWS or columns > EXCEL_COLUMNS:
        raise CutwiseError(
            f"The table has {rows:,} rows by {columns:,} columns, and Excel holds {EXCEL_ROWS:,} by "
            f"{EXCEL_COLUMNS:,}. Write .csv or .parquet instead."
        )


def _for_excel(column: pl.Series) -> pl.Series:
    kind = column.dtype
    if kind == pl.Duration:
        return column
    column = printable_column(column)
    if kind in (pl.Float16, pl.Float32):
        return column.cast(pl.String).cast(pl.Float64)  # 0.1, and not 0.10000000149.
    if kind.is_temporal() and not _are_excel_times(column):
        return column.cast(pl.String)
    return column


def _are_excel_times(column: pl.Series) -> bool:
    """Excel has no time zones, nothing finer than a millisecond, and no years outside these."""
    if getattr(column.dtype, "time_zone", None):
        return False
    in_range = column.dtype == pl.Time or column.dt.year().is_between(1901, 9999).all()
    return in_range and (column.dtype == pl.Date or (column.dt.nanosecond() % 1_000_000 == 0).all())


def _write(
    rows: Iterable[tuple[int, Sequence[Any]]],
    columns: Sequence[int],
    path: str | Path,
    name: str,
    header_row: int,
    formats: Mapping[Place, NumberFormat],
) -> None:
    with replacing(path) as temporary, TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        book = xlsxwriter.Workbook(temporary, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        sheet = book.add_worksheet(re.sub(r"[][:*?/\\']", " ", name)[:31])
        style = cache(lambda code: code and book.add_format({"num_format": code}))
        try:
            for row, column, value in _cells(rows, columns):
                _write_cell(sheet, row, column, value, style(formats.get((row, column)) or _usual_format(value)))
                if row == header_row:
                    sheet.set_column(column, column, min(40, max(12, len(shown(value)) + 2)))
            sheet.freeze_panes(header_row + 1, 0)
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise OSError(*error.args[0].args) from None
        finally:
            with suppress(OSError):
                sheet.row_data_fh.close()


def _cells(rows: Iterable[tuple[int, Sequence[Any]]], columns: Sequence[int]) -> Iterator[tuple[int, int, Any]]:
    for row, values in rows:
        for column, value in zip(columns, values, strict=False):
            if value is not None and value == value:
                yield row, column, value


def _usual_format(value: Any) -> str | None:
    if isinstance(value, Decimal):
        return re.sub(r"\d", "0", f"{abs(value) % 1:f}") if _is_excel_number(value) else None
    return _TIME_FORMATS.get(type(value))


def _write_cell(sheet: Any, row: int, column: int, value: Any, style: Any) -> None:
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif _is_excel_number(value):
        sheet.write_number(row, column, ExactNumber(value), style)
    elif type(value) in _TIME_FORMATS and getattr(value, "year", 1901) > 1900:
        sheet.write_datetime(row, column, value, style)
    else:
        _write_text(sheet, row, column, shown(value), style)


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any) -> None:
    length = len(text.encode("utf-16-le")) // 2  # Excel counts an emoji as two.
    if length > EXCEL_CHARACTERS:
        raise CutwiseError(
            f"Cell {xl_rowcol_to_cell(row, column)} would have {length:,} characters as Excel counts them, and "
            f"it holds {EXCEL_CHARACTERS:,}. Write .csv or .parquet instead."
        )
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would pass this on as its own markup.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text, style)


def _is_excel_number(value: Any) -> bool:
    if isinstance(value, int | Decimal):
        return abs(value) < 10**EXCEL_DIGITS and Decimal(f"{float(value):.{EXCEL_DIGITS}g}") == value
    return isinstance(value, float) and math.isfinite(value)
