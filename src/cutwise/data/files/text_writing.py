"""Tables out as delimited text: a typed table anew, or a text file's own records with more cells."""

import gzip
import io
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from cutwise.core.errors import CutwiseError
from cutwise.core.text import printable
from cutwise.data.files import numerals
from cutwise.data.files.cells import printable_column
from cutwise.data.files.delimited import TextOrigin
from cutwise.data.files.output import STANDARD_STREAM, replacing
from cutwise.data.files.quoting import occurrences
from cutwise.data.storage import ahead

_RUN_BYTES = 200_000
"""Text is extended in runs this short, for which memory is used again and not asked of the system each time."""
_LIKE_A_FORMULA = r"^\s*[-+=@]"
_SIGNED_VALUE = r"^\s*(?:[-+]+|[-+]\p{Sc}?[0-9., ']+(?:[eE][-+]?[0-9]+)? ?[%\p{Sc}]?|[-+](?i:inf|infinity))\s*$"


def write_text(
    names: Sequence[str], batches: Iterable[pl.DataFrame], separator: str, path: str | Path, *, typed: bool = True
) -> None:
    """Write rows under these names. If they are `typed`, their text is known to be text, and is kept from a formula."""

    def chunks() -> Iterator[bytes]:
        header = pl.Series(names, dtype=pl.String)
        quoted = (_quoted(name, separator) for name in (_defused(header) if typed else header))
        yield (separator.join(quoted) + "\n").encode()
        for batch in batches:
            columns = (_defused(printable_column(column)) if typed else column for column in batch)
            cells = pl.DataFrame({str(at): column for at, column in enumerate(columns)})
            chunk = io.BytesIO()
            cells.write_csv(chunk, separator=separator, include_header=False)
            yield chunk.getvalue()

    _write_bytes(chunks(), path)


def extend_text(origins: Sequence[TextOrigin], extras: Iterable[pl.DataFrame], mark: str, path: str | Path) -> None:
    """Write a file's own records, each row of its table filled out to the widest and then extended."""
    text, widest = origins[0].source.text, max(origin.widest for origin in origins)
    parts = (_extended(origin, extra, widest, mark) for origin, extra in zip(origins, extras, strict=True))
    chunks = chain([text.utf8[: text.start]], chain.from_iterable(ahead(parts)))
    try:
        _write_bytes(
            chunks if text.encoding == "utf-8" else (each.decode().encode(text.encoding) for each in chunks), path
        )
    except UnicodeError:
        raise CutwiseError(
            f"The added names cannot be written in {text.encoding}. Write xlsx or Parquet instead."
        ) from None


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


def _extended(origin: TextOrigin, extra: pl.DataFrame, widest: int, mark: str) -> list[bytes]:
    separator = origin.source.separator
    first, *others = (_cells(column, mark, separator) for column in extra)
    tails = reduce(lambda tail, cells: tail + separator + cells, others, first).cast(pl.Binary)
    if origin.header_row >= 0:
        names = separator.join(_quoted(name, separator) for name in extra.columns)
        tails = pl.concat([pl.Series([names.encode()]), tails])
    chunks, start = [], 0
    for template, rows in _templates(origin, widest):
        chunks.append(template % tuple(tails.slice(start, rows).to_list()))
        start += rows
    return chunks


def _templates(origin: TextOrigin, widest: int) -> Iterator[tuple[bytes, int]]:
    """The text in runs, with the header and each row filled out and ended by one more cell, %b, and their number."""
    separator, utf8 = origin.source.separator.replace("%", "%%"), origin.source.utf8
    has_header = origin.header_row >= 0
    end = b"\r\n" if b"\r" in utf8 else b"\n"
    is_alike = end == b"\n" or utf8.count(end) == occurrences(utf8, "\r") == len(origin.rows) + has_header
    if origin.is_even and origin.header_row <= 0 and is_alike and utf8.endswith(end):  # No search is needed.
        slot, start = f"{separator * (widest - origin.widest + 1)}%b".encode(), 0
        while start < len(utf8):
            stop = utf8.find(b"\n", start + _RUN_BYTES) + 1 or len(utf8)
            text = utf8[start:stop].replace(b"%", b"%%")
            template = text.replace(end, slot + end)
            yield template, (len(template) - len(text)) // len(slot)
            start = stop
        return
    records = origin.source.records()
    rows = np.append(np.full(int(has_header), origin.header_row), origin.rows).astype(np.int64)
    counts = records["cells"].gather(rows)
    slots = counts.replace_strict(
        {count: f"{separator * (widest - count + 1)}%b" for count in counts.unique()}, return_dtype=pl.String
    )
    slotted = records.with_columns(slot=pl.repeat("", len(records), eager=True).scatter(rows, slots))
    text_of_all = pl.concat_str(pl.col("body").str.replace_all("%", "%%", literal=True), "slot", "end").str.join("")
    yield slotted.select(text_of_all.cast(pl.Binary)).item(), len(rows)


def _cells(column: pl.Series, mark: str, separator: str) -> pl.Series:
    text = numerals.as_text(column, mark)
    return ('"' + text + '"' if mark == separator and column.dtype.is_float() else text).fill_null("")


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
