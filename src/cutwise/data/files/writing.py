"""Tables out: delimited text, Parquet or xlsx, by the file's extension."""

import gzip
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from cutwise.core.arrays import Array
from cutwise.core.errors import CutwiseError
from cutwise.core.text import printable
from cutwise.data.files.cells import shown, text_of
from cutwise.data.files.delimited import TextOrigin
from cutwise.data.files.header import names_in
from cutwise.data.files.output import STANDARD_STREAM, replacing
from cutwise.data.files.sheet import Sheet
from cutwise.data.files.workbook import WorkbookOrigin
from cutwise.data.files.xlsx_writing import write_xlsx

_EXTENSIONS = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz", ".parquet", ".xlsx")
_BATCH_ROWS = 200_000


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
    _write_frame(frame.fill_nan(None), path)


def write_with(sheet: Sheet, added: Mapping[str, Array], path: str | Path) -> None:
    """Write a sheet's rows as they were, with more columns. One of only 0, 1 and NaN becomes integers."""
    for name, values in added.items():
        if names_in(sheet.names, [name]):
            raise CutwiseError(f"The file already has a column {name!r}. Rename or remove it first.")
        if len(values) != len(sheet):
            raise CutwiseError(f"Column {name!r} has {len(values):,} values for {len(sheet):,} rows.")
    extra = pl.DataFrame({name: _added_column(values) for name, values in added.items()})
    kind, origin = table_format(path), sheet.origin
    if isinstance(origin, TextOrigin) and (
        kind in (".csv", ".txt") or (kind == ".tsv" and origin.source.separator == "\t")
    ):
        _write_bytes(_extended_text(origin, extra, sheet.decimal or sheet.usual_mark), path)
    elif isinstance(origin, WorkbookOrigin) and kind == ".xlsx":
        shape = len(origin.grid), len(sheet.header) + extra.width
        write_xlsx(_extended_grid(origin, extra), shape, path, origin.name, origin.header_row)
    elif kind in (".parquet", ".xlsx"):
        _write_frame(sheet.to_polars().hstack(extra), path)
    else:
        marked = [_as_text(column, sheet.decimal or sheet.usual_mark) for column in extra]
        columns = [*map(text_of, sheet.stored_columns()), *marked]
        _write_bytes(_delimited([*sheet.stored_names(), *extra.columns], columns, kind), path)


def _added_column(values: Array) -> pl.Series:
    column = pl.Series(np.asarray(values, np.float64)).fill_nan(None)
    return column.cast(pl.Int64) if ((column == 0) | (column == 1)).all() else column


def _as_text(numbers: pl.Series, mark: str) -> pl.Series:
    return numbers.cast(pl.String).str.replace(".", mark, literal=True)


def _write_frame(frame: pl.DataFrame, path: str | Path) -> None:
    kind = table_format(path)
    if kind == ".parquet":
        with replacing(path) as temporary, temporary.open("wb") as stream:
            try:
                frame.write_parquet(stream)
            except pl.exceptions.ComputeError as error:  # How Polars reports a full disk.
                raise OSError(str(error)) from error
    elif kind == ".xlsx":
        write_xlsx(chain([frame.columns], frame.iter_rows()), (len(frame) + 1, frame.width), path)
    else:
        _write_bytes(_delimited(frame.columns, frame.get_columns(), kind), path)


def _delimited(names: Sequence[str], columns: Sequence[pl.Series], kind: str) -> Iterator[bytes]:
    separator = "\t" if kind == ".tsv" else ","
    yield (separator.join(_quoted(name, separator) for name in names) + "\n").encode()
    frame = pl.DataFrame({str(at): _flat(column) for at, column in enumerate(columns)})
    for batch in frame.iter_slices(_BATCH_ROWS):
        yield batch.write_csv(separator=separator, include_header=False).encode()


def _flat(column: pl.Series) -> pl.Series:
    """The column in a type that delimited text can hold."""
    if column.dtype.is_nested() or column.dtype in (pl.Duration, pl.Binary):
        return pl.Series([None if value is None else shown(value) for value in column.to_list()], dtype=pl.String)
    return column


def _quoted(text: str, separator: str) -> str:
    return '"' + text.replace('"', '""') + '"' if set(text) & {separator, '"', "\r", "\n"} else text


def _extended_text(origin: TextOrigin, extra: pl.DataFrame, mark: str) -> Iterator[bytes]:
    """The file's own records, each row of the table filled out to the widest and then extended."""
    source, separator = origin.source, origin.source.separator
    records = source.records()
    rows = np.concatenate([[origin.header_row], np.asarray(origin.rows, np.int64)])
    tails = pl.repeat("", len(rows), eager=True)
    for column in extra:
        text = _as_text(column, mark)
        if mark == separator and column.dtype.is_float():
            text = '"' + text + '"'
        tails += separator + pl.Series([_quoted(column.name, separator)]).append(text.fill_null(""))
    counts = records["cells"].gather(rows)
    widest = int(counts.to_numpy().max())
    fills = counts.replace_strict({count: separator * (widest - count) for count in counts.unique()})
    extension = pl.repeat("", len(records), eager=True).scatter(rows, fills + tails)

    if source.text.has_bom:
        yield "\ufeff".encode(source.text.encoding)
    for batch in records.with_columns(extension=extension).iter_slices(_BATCH_ROWS):
        lines = batch.select(pl.concat_str("body", "extension", "end").str.join("")).item()
        try:
            yield lines.encode(source.text.encoding)
        except UnicodeError:
            raise CutwiseError(
                f"The added names cannot be written in {source.text.encoding}. Write xlsx or Parquet instead."
            ) from None


def _extended_grid(origin: WorkbookOrigin, extra: pl.DataFrame) -> Iterator[list[Any]]:
    tails = {
        origin.header_row: tuple(extra.columns),
        **dict(zip(origin.rows, extra.iter_rows(), strict=False)),
    }
    for at, row in enumerate(origin.grid):
        yield [*row, *tails.get(at, ())]


def _write_bytes(chunks: Iterable[bytes], path: str | Path) -> None:
    if str(path) == STANDARD_STREAM:
        sys.stdout.flush()
        sys.stdout.buffer.writelines(map(_harmless, chunks) if sys.stdout.isatty() else chunks)
        sys.stdout.buffer.flush()
        return
    with replacing(path) as temporary, temporary.open("wb") as stream:
        if str(path).lower().endswith(".gz"):
            # With no name or time in it, the same table gives the same bytes.
            with gzip.GzipFile("", "wb", compresslevel=6, fileobj=stream, mtime=0) as packed:
                packed.writelines(chunks)
        else:
            stream.writelines(chunks)


def _harmless(chunk: bytes) -> bytes:
    """Text for a terminal, with its control codes spelt out."""
    text = chunk.decode(errors="replace").replace("\r\n", "\n")
    return re.sub(r"[^\t\n]+", lambda part: printable(part[0]), text).encode()
