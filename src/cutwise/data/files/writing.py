"""Tables out: delimited text, Parquet or xlsx, by the file's extension."""

import errno
import os
import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from cutwise.core.arrays import Array
from cutwise.core.errors import CutwiseError
from cutwise.data.files import numerals, text_writing
from cutwise.data.files.cells import text_of
from cutwise.data.files.delimited import TextOrigin
from cutwise.data.files.header import names_in
from cutwise.data.files.output import STANDARD_STREAM, replacing
from cutwise.data.files.sheet import POLARS_FAILURES, Sheet, distinct_names, refusing_damage

_EXTENSIONS = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz", ".parquet", ".xlsx")
_SEPARATORS = {".csv": ",", ".txt": ",", ".tsv": "\t"}


def table_format(path: str | Path) -> str:
    """The extension, without any ".gz", that decides how a table is written. Any other is an error."""
    name = ".csv" if str(path) == STANDARD_STREAM else Path(path).name.lower()
    for extension in _EXTENSIONS:
        if name.endswith(extension):
            return extension.removesuffix(".gz")
    raise CutwiseError(
        f"Cannot tell what kind of table {str(path)!r} should be. "
        "End its name with .csv, .tsv, .csv.gz, .parquet or .xlsx."
    )


def write_table(columns: Mapping[str, Array | Sequence[Any]], path: str | Path) -> None:
    """Write columns of equal length to a file, or as CSV to standard output for "-". NaN is left empty."""
    frame = pl.DataFrame([pl.Series(name, values, strict=False) for name, values in columns.items()])
    write_frame(frame.fill_nan(None).lazy(), path)


def write_frame(frame: pl.LazyFrame, path: str | Path) -> None:
    """Write a frame of typed columns, without loading it whole unless it is to be a workbook."""
    kind = table_format(path)
    with refusing_damage():
        if kind == ".parquet":
            _write_parquet(frame, path)
        elif kind == ".xlsx":
            from cutwise.data.files.xlsx_writing import write_frame_as_xlsx

            write_frame_as_xlsx(frame, path)
        else:
            text_writing.write_text(frame.collect_schema().names(), frame, _SEPARATORS[kind], path)


def write_with(sheet: Sheet, added: Mapping[str, Array], path: str | Path) -> None:
    """Write a sheet's rows as they were, with more columns. One of only 0, 1 and NaN becomes integers."""
    for name, values in added.items():
        if names_in(sheet.names, [name]):
            raise CutwiseError(f"The file already has a column {name!r}. Rename or remove it first.")
        if len(values) != len(sheet):
            raise CutwiseError(f"Column {name!r} has {len(values):,} values for {len(sheet):,} rows.")
    extra = pl.DataFrame({name: _added_column(np.asarray(values)) for name, values in added.items()})
    kind, origin = table_format(path), sheet.origin
    if isinstance(origin, TextOrigin) and kind in _SEPARATORS and (kind != ".tsv" or origin.source.separator == "\t"):
        text_writing.extend_text(origin, extra, sheet.mark, path)
        return
    if kind == ".xlsx":
        from cutwise.data.files.workbook import WorkbookOrigin
        from cutwise.data.files.xlsx_writing import extend_workbook

        if isinstance(origin, WorkbookOrigin):
            extend_workbook(origin, sheet.header, extra, path)
            return

    names = [*sheet.header, *extra.columns]
    columns = [text_of(sheet.unmasked.get(at, column)) for at, column in enumerate(sheet.stored_columns())]
    if kind in _SEPARATORS:
        columns += [numerals.as_text(column, sheet.mark) for column in extra]
        frame = pl.LazyFrame({str(at): column for at, column in enumerate(columns)})
        text_writing.write_text(names, frame, _SEPARATORS[kind], path, typed=not sheet.untyped)
        return
    if sheet.untyped:
        columns = [numerals.exact_numbers(column, sheet.mark) for column in columns]
    write_frame(pl.LazyFrame(dict(zip(distinct_names(names), [*columns, *extra], strict=True))), path)


def _added_column(values: Array) -> pl.Series:
    if values.dtype == object:
        return pl.Series(values.tolist(), dtype=pl.String)
    column = pl.Series(np.asarray(values, np.float64)).fill_nan(None)
    return column.cast(pl.Int64) if ((column == 0) | (column == 1)).all() else column


def _write_parquet(frame: pl.LazyFrame, path: str | Path) -> None:
    with replacing(path) as temporary:
        worker = ThreadPoolExecutor(1)  # Python handles no signal while its main thread is inside Polars.
        try:
            worker.submit(frame.sink_parquet, temporary).result()
        except (OSError, *POLARS_FAILURES) as error:
            number = re.search(r"os error (\d+)", str(error))  # Polars gives the system's error only in words.
            if number and int(number[1]) != errno.ENOENT:
                raise OSError(int(number[1]), os.strerror(int(number[1]))) from error
            raise
        finally:
            worker.shutdown(wait=False)
