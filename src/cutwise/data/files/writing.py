"""Tables out: delimited text, Parquet or xlsx, by the file's extension."""

import errno
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from cutwise.core.added import is_whole
from cutwise.core.arrays import Array, Ints
from cutwise.core.errors import CutwiseError
from cutwise.data.files import numerals, text_writing
from cutwise.data.files.cells import text_of
from cutwise.data.files.delimited import TextOrigin
from cutwise.data.files.header import names_in
from cutwise.data.files.long_sheet import lazy_frame
from cutwise.data.files.output import STANDARD_STREAM, replacing
from cutwise.data.files.sheet import POLARS_FAILURES, Sheet, distinct_names, refusing_damage

_EXTENSIONS = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz", ".parquet", ".xlsx")
_BATCH_ROWS = 200_000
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
            batches = frame.collect_batches(chunk_size=_BATCH_ROWS)
            text_writing.write_text(frame.collect_schema().names(), batches, _SEPARATORS[kind], path)


def write_with(sheet: Sheet, added: Iterable[Mapping[str, Array]], path: str | Path, order: Ints | None = None) -> None:
    """Write a sheet's rows as they were, or in an `order`, with the columns `added` to each of its parts."""
    extras = (_extra(part, each) for part, each in zip(sheet.parts, added, strict=True))
    kind, origins = table_format(path), [part.origin for part in sheet.parts]
    texts = [each for each in origins if isinstance(each, TextOrigin)]
    stays_text = texts and kind in _SEPARATORS and (kind != ".tsv" or texts[0].source.separator == "\t")
    if stays_text and order is None:
        text_writing.extend_text(texts, extras, sheet.mark, path)
        return
    first = next(extras)
    if kind == ".xlsx":
        from cutwise.data.files.workbook import WorkbookOrigin
        from cutwise.data.files.xlsx_writing import check_shape, extend_workbook

        if isinstance(sheet.origin, WorkbookOrigin) and order is None:
            extend_workbook(sheet.origin, sheet.header, first, path)
            return
        check_shape(len(sheet) + 1, len(sheet.header) + first.width)

    names = [*sheet.header, *first.columns]
    types = _exact_types(sheet) if sheet.untyped and kind not in _SEPARATORS else None

    def batch(part: Sheet, extra: pl.DataFrame) -> pl.DataFrame:
        columns = [text_of(part.unmasked.get(at, column)) for at, column in enumerate(part.stored_columns())]
        if types:
            columns = [numerals.cast(*each, sheet.mark) for each in zip(columns, types, strict=True)]
        columns += [numerals.as_text(column, sheet.mark) for column in extra] if kind in _SEPARATORS else list(extra)
        return pl.DataFrame(dict(zip(distinct_names(names), columns, strict=True)))

    start, rest = batch(sheet.parts[0], first), map(batch, sheet.parts[1:], extras)
    if order is not None:
        start = pl.concat([start, *rest])[order]
    if kind in _SEPARATORS:
        separator = texts[0].source.separator if stays_text else _SEPARATORS[kind]
        text_writing.write_text(names, chain([start], rest), separator, path, typed=not sheet.untyped)
    elif kind == ".xlsx" or len(sheet.parts) == 1 or order is not None:
        write_frame(pl.concat([start, *rest]).lazy(), path)
    else:
        write_frame(lazy_frame(start.schema, lambda _: chain([start], rest)), path)


def _extra(sheet: Sheet, added: Mapping[str, Array]) -> pl.DataFrame:
    for name, values in added.items():
        if names_in(sheet.names, [name]):
            raise CutwiseError(f"The file already has a column {name!r}. Rename or remove it first.")
        if len(values) != len(sheet):
            raise CutwiseError(f"Column {name!r} has {len(values):,} values for {len(sheet):,} rows.")
    return pl.DataFrame({name: _added_column(name, values) for name, values in added.items()})


def _added_column(name: str, values: Array) -> pl.Series:
    if isinstance(values, pl.Series):
        return values
    if (values := np.asarray(values)).dtype == object:
        return pl.Series(values.tolist(), dtype=pl.String)
    column = pl.Series(np.asarray(values, np.float64), nan_to_null=True)
    return column.cast(pl.Int64) if is_whole(name) else column


def _exact_types(sheet: Sheet) -> list[pl.DataType]:
    """For each column of text, the type in which every part's cells would be written just so again."""
    found = [[numerals.exact_types(each, sheet.mark) for each in part.stored_columns()] for part in sheet.parts]
    of_columns = ([kinds for kinds in parts if kinds] for parts in zip(*found, strict=True))
    return [
        next(kind for kind in parts[0] if all(kind in kinds for kinds in parts)) if parts else pl.String()
        for parts in of_columns
    ]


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
