"""JSON Lines: one object a line."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import msgspec
import polars as pl

from cutwise.core.errors import CutwiseError
from cutwise.core.text import shortened
from cutwise.data.files import limits
from cutwise.data.files.cells import column_of
from cutwise.data.files.sheet import Origin, Sheet, skipped

_BATCH_BYTES = 1_000_000
_STRING_OR_NOT_FINITE = rb'"(?:[^"\\\n]|\\.)*+"|NaN|-?Infinity'
_AS_JSON = {b"NaN": b"null", b"Infinity": b'"inf"', b"-Infinity": b'"-inf"'}
"""Python writes these words, which JSON does not have."""


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class LineOrigin(Origin):
    """Where records are in JSON Lines."""

    utf8: bytes

    def place(self, row: int, column: int) -> str:
        number, _ = next(islice(_lines(self.utf8), row, None))
        return f"line {number}"


def read_json_lines(utf8: bytes) -> Sheet:
    """The table of the records, with a column for every key that any of them has."""
    if b"\r" in utf8:
        utf8 = re.sub(rb"\r+\n?", b"\n", utf8)
    if b"NaN" in utf8 or b"Infinity" in utf8:
        utf8 = re.sub(_STRING_OR_NOT_FINITE, lambda found: _AS_JSON.get(found[0], found[0]), utf8)
    try:
        columns, records = _columns(utf8)
    except (msgspec.DecodeError, RecursionError) as error:
        for number, line in _lines(utf8):
            _check_record(number, line)
        raise CutwiseError(f"It is not valid JSON Lines ({error}). Export it again.") from error
    _check_record(*next(_lines(utf8)))  # msgspec passes over a repeated key, which a join leaves in every record.
    cells = pl.DataFrame({str(at): column_of(values) for at, values in enumerate(columns.values())})
    origin = LineOrigin(rows=range(records), columns=range(len(columns)), utf8=utf8)
    return Sheet(list(columns), cells, origin, skipped(0, utf8.count(b"\n") + (not utf8.endswith(b"\n")) - records))


def _columns(utf8: bytes) -> tuple[dict[str, list[Any]], int]:
    """Each key's values, and the number of records. Polars' reader would reorder keys and refuse mixed types."""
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


def _lines(utf8: bytes) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, with their numbers."""
    return ((number, line.decode().strip()) for number, line in enumerate(io.BytesIO(utf8), 1) if not line.isspace())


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
