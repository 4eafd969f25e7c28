"""Rows of values into a one-sheet workbook. Text is never taken for a formula, a link or a number."""

import datetime
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cutwise.core.errors import CutwiseError
from cutwise.data.files.cells import shown
from cutwise.data.files.output import replacing
from cutwise.data.files.xlsx import cell_name

EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS = 1_048_576, 16_384, 32_767
_EXCEL_INTEGERS = 10**15
_TIME_FORMATS = {
    datetime.date: "yyyy-mm-dd",
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


class ExactNumber(float):
    """XlsxWriter formats a number to 16 digits, and a cut-off can need 17."""

    def __format__(self, specification: str) -> str:
        return repr(float(self)).removesuffix(".0").upper()


def write_xlsx(
    rows: Iterable[Sequence[Any]],
    shape: tuple[int, int],
    path: str | Path,
    name: str = "Sheet1",
    header_row: int = 0,
) -> None:
    import xlsxwriter

    if shape[0] > EXCEL_ROWS or shape[1] > EXCEL_COLUMNS:
        raise CutwiseError(
            f"The table has {shape[0]:,} rows by {shape[1]:,} columns, and Excel holds {EXCEL_ROWS:,} by "
            f"{EXCEL_COLUMNS:,}. Write .csv or .parquet instead."
        )
    with replacing(path) as temporary, TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        book = xlsxwriter.Workbook(temporary, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        sheet = book.add_worksheet(re.sub(r"[][:*?/\\']", " ", name)[:31])
        formats = {kind: book.add_format({"num_format": code}) for kind, code in _TIME_FORMATS.items()}
        try:
            for at, row in enumerate(rows):
                for column, value in enumerate(row):
                    _write_cell(sheet, at, column, value, formats)
                    if at == header_row:
                        sheet.set_column(column, column, min(40, max(12, len(shown(value)) + 2)))
            sheet.freeze_panes(header_row + 1, 0)
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise OSError(str(error)) from error
        finally:
            sheet.row_data_fh.close()


def _write_cell(sheet: Any, row: int, column: int, value: Any, formats: Mapping[Any, Any]) -> None:
    if value is None or value != value:
        return
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif _is_excel_number(value):
        sheet.write_number(row, column, ExactNumber(value))
    elif type(value) in formats and not getattr(value, "tzinfo", None) and getattr(value, "year", 1901) > 1900:
        sheet.write_datetime(row, column, value, formats[type(value)])
    elif len(text := shown(value)) > EXCEL_CHARACTERS:
        raise CutwiseError(
            f"Cell {cell_name(row, column)} would have {len(text):,} characters, and Excel holds "
            f"{EXCEL_CHARACTERS:,}. Write .csv or .parquet instead."
        )
    elif text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would pass this on as its own markup.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)


def _is_excel_number(value: Any) -> bool:
    if isinstance(value, int | Decimal):
        return -_EXCEL_INTEGERS < value < _EXCEL_INTEGERS
    return isinstance(value, float) and math.isfinite(value)
