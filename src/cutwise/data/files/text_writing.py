"""Tables out as delimited text: a typed table anew, or a text file's own records with more cells."""

import gzip
import io
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from cutwise.core.errors import CutwiseError
from cutwise.core.text import printable
from cutwise.data.files import numerals
from cutwise.data.files.cells import printable_column
from cutwise.data.files.delimited import TextOrigin
from cutwise.data.files.output import STANDARD_STREAM, replacing

_BATCH_ROWS = 200_000
_LIKE_A_FORMULA = r"^\s*[-+=@]"
_SIGNED_VALUE = r"^\s*(?:[-+]+|[-+]\p{Sc}?[0-9., ']+(?:[eE][-+]?[0-9]+)? ?[%\p{Sc}]?|[-+](?i:inf|infinity))\s*$"


def write_text(
    names: Sequence[str], frame: pl.LazyFrame, separator: str, path: str | Path, *, typed: bool = True
) -> None:
    """Write a frame under these names. If it is `typed`, its text is known to be text, and is kept from a formula."""

    def chunks() -> Iterator[bytes]:
        header = pl.Series(names, dtype=pl.String)
        quoted = (_quoted(name, separator) for name in (_defused(header) if typed else header))
        yield (separator.join(quoted) + "\n").encode()
        for batch in frame.collect_batches(chunk_size=_BATCH_ROWS):
            columns = (_defused(printable_column(column)) if typed else column for column in batch)
            cells = pl.DataFrame({str(at): column for at, column in enumerate(columns)})
            chunk = io.BytesIO()
            cells.write_csv(chunk, separator=separator, include_header=False)
            yield chunk.getvalue()

    _write_bytes(chunks(), path)


def extend_text(origin: TextOrigin, extra: pl.DataFrame, mark: str, path: str | Path) -> None:
    """Write a file's own records, each row of its table filled out to the widest and then extended."""
    _write_bytes(_extended(origin, extra, mark), path)


def _defused(column: pl.Series) -> pl.Series:
    """The column with an apostrophe before any text that a spreadsheet would work out."""
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    text = column.cast(pl.String)
    suspects = text.str.contains(_LIKE_A_FORMULA).fill_null(False)
    if not suspects.any():
        return text
    return ("'" + text).zip_with(suspects & ~text.str.contains(_SIGNED_VALUE), text)


def _quoted(text: str, separator: str) -> str:
    return '"' + text.replace('"', '""') + '"' if set(text) & {separator, '"', "\r", "\n"} else text


def _extended(origin: TextOrigin, extra: pl.DataFrame, mark: str) -> Iterator[bytes]:
    source, separator = origin.source, origin.source.separator
    records = source.records()
    rows = np.concatenate([[origin.header_row], np.asarray(origin.rows, np.int64)])
    tails = pl.repeat("", len(rows), eager=True)
    for column in extra:
        text = numerals.as_text(column, mark)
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
