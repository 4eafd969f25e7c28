"""JSON Lines: one object a line."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import msgspec
import polars as pl

from cutwise.core.errors import CutwiseError
from cutwise.core.text import shortened
from cutwise.data import storage
from cutwise.data.files import limits
from cutwise.data.files.cells import LARGEST_EXACT_INTEGER, column_of, joined
from cutwise.data.files.decoding import Text
from cutwise.data.files.quoting import after_last_line, as_series, occurrences
from cutwise.data.files.sheet import Origin, Sheet, skipped

_FIRST_BYTES = 300_000
_PLAIN_TYPES = (pl.String, pl.Int64, pl.Float64, pl.Boolean)
_BATCH_BYTES = 1_000_000
_STRING_OR_NOT_FINITE = rb'"(?:[^"\\\n]|\\.)*+"|NaN|-?Infinity'
_AS_JSON = {b"NaN": b"null", b"Infinity": b'"inf"', b"-Infinity": b'"-inf"'}
"""Python writes these words, which JSON does not have."""


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class LineOrigin(Origin):
    """Where records are in JSON Lines."""

    text: Text

    def place(self, row: int, column: int) -> str:
        number, _ = next(islice(_lines(self.text), row, None))
        return f"line {number}"


def read_json_lines(text: Text) -> Sheet:
    """The table of the records, with a column for every key that any of them has."""
    limits.held(text.utf8)
    frames: list[pl.DataFrame] = []
    lines = 0
    try:
        for block in storage.ahead(_blocks(text)):
            frames.append(_records(block, frames[0].schema if frames else None))
            lines += occurrences(block, "\n") + (not block.endswith(b"\n"))
    except (msgspec.DecodeError, RecursionError) as error:
        for number, line in _lines(text):
            _check_record(number, line)
        raise CutwiseError(f"It is not valid JSON Lines ({error}). Export it again.") from error
    _check_record(*next(_lines(text)))  # Both readers pass over a repeated key, which a join leaves in every record.
    names = list(dict.fromkeys(name for frame in frames for name in frame.columns))
    limits.check_columns(len(names))
    columns = (
        joined([frame.get_column(name, default=pl.Series().clear(len(frame))) for frame in frames]) for name in names
    )
    cells = pl.DataFrame({str(at): column for at, column in enumerate(columns)})
    origin = LineOrigin(rows=range(len(cells)), columns=range(len(names)), text=text)
    return Sheet(names, cells, origin, skipped(0, lines - len(cells)))


def _blocks(text: Text) -> Iterator[bytes]:
    """Runs of whole lines, each ended by a line feed. The first is short, since Python reads it."""
    start, size = text.start, _FIRST_BYTES
    while start < len(text.utf8):
        block = text.utf8[start : start + size]
        end = len(block) if start + size >= len(text.utf8) else after_last_line(block, len(block))
        if end:
            yield re.sub(rb"\r+\n?", b"\n", block[:end]) if b"\r" in block else block[:end]
        start, size = start + end, storage.BLOCK_BYTES if end else 2 * size


def _records(block: bytes, like: pl.Schema | None) -> pl.DataFrame:
    """Polars reads records that have the keys and types of the first. It can neither find keys nor mix types."""
    if like and all(kind in _PLAIN_TYPES for kind in like.dtypes()):
        with suppress(pl.exceptions.PolarsError):
            frame = pl.read_ndjson(block, schema=like)
            whole, nulls = as_series(block), sum(column.null_count() for column in frame)
            known = frame.height * frame.width - nulls + (nulls and whole.str.count_matches(": ?null").item())
            is_exact = all((each.abs() < LARGEST_EXACT_INTEGER).all() for each in frame if each.dtype.is_float())
            if is_exact and known == whole.str.count_matches('":', literal=True).item():
                return frame
    if b"NaN" in block or b"Infinity" in block:
        block = re.sub(_STRING_OR_NOT_FINITE, lambda found: _AS_JSON.get(found[0], found[0]), block)
    columns, records = _columns(block)
    return pl.DataFrame({name: column_of(values) for name, values in columns.items()}, height=records)


def _columns(utf8: bytes) -> tuple[dict[str, list[Any]], int]:
    """Each key's values, and the number of records."""
    columns: dict[str, list[Any]] = {}
    decoder, stream, count = msgspec.json.Decoder(dict[str, Any]), io.BytesIO(utf8), 0
    for lines in iter(lambda: stream.readlines(_BATCH_BYTES), []):
        records = [decoder.decode(line) for line in lines if not line.isspace()]
        new = [name for name in dict.fromkeys(chain.from_iterable(records)) if name not in columns]
        limits.check_columns(len(columns) + len(new))
        columns |= {name: [None] * count for name in new}
        for name, values in columns.items():
            values.extend([record.get(name) for record in records])
        count += len(records)
    return columns, count


def _lines(text: Text) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, with their numbers."""
    lines = chain.from_iterable(map(io.BytesIO, _blocks(text)))
    return ((number, line.decode().strip()) for number, line in enumerate(lines, 1) if not line.isspace())


def _check_record(number: int, line: str) -> None:
    try:
        pairs = json.loads(line, object_pairs_hook=tuple)
        if not isinstance(pairs, tuple):
            raise ValueError("it has no names")
        for name, count in Counter(name for name, _ in pairs).items():
            if count > 1:
                raise ValueError(f"{name!r} comes twice")
    except (ValueError, RecursionError) as error:
        raise CutwiseError(
            f"Its line {number}, {shortened(line, 60)!r}, is not a JSON record ({getattr(error, 'msg', error)}). "
            "JSON Lines has one whole {...} on each line."
        ) from None
