"""Formats that name their own columns: Parquet, JSON Lines, SPSS and Stata."""

import io
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from cutwise.core.errors import CutwiseError
from cutwise.core.text import shortened
from cutwise.data.files import limits
from cutwise.data.files.cells import column_of, mixed
from cutwise.data.files.decoding import Text
from cutwise.data.files.sheet import Origin, Sheet, skipped


@dataclass(frozen=True, eq=False, kw_only=True)
class LineOrigin(Origin):
    def place(self, row: int, column: int) -> str:
        return f"line {self.rows[row] + 1}"


def read_parquet(source: Path | bytes) -> Sheet:
    try:
        cells = pl.scan_parquet(source, glob=False, hive_partitioning=False)
        names, length = cells.collect_schema().names(), cells.select(pl.len()).collect().item()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise CutwiseError(f"It is a damaged Parquet file ({cause}). Copy or export it again.") from error
    return Sheet(names, cells, Origin(rows=range(length)))


def read_json_lines(text: Text) -> Sheet:
    columns: dict[str, list[Any]] = {}
    rows: list[int] = []
    lines = text.utf8.splitlines()
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats)
    for at, line in enumerate(lines):
        if not line.strip():
            continue
        for name, value in _record(decoder, line.decode(), at + 1).items():
            if name not in columns:
                limits.check_columns(len(columns) + 1)
                columns[name] = []
            column = columns[name]
            if len(column) < len(rows):
                column += [None] * (len(rows) - len(column))
            column.append(value)
        rows.append(at)
    try:
        cells = {
            str(at): column_of(column + [None] * (len(rows) - len(column)))
            for at, column in enumerate(columns.values())
        }
    except UnicodeError as error:
        raise CutwiseError(f"It has an escape that is no character ({error}). Export it again.") from error
    notes = skipped(0, len(lines) - len(rows))
    return Sheet(list(columns), pl.LazyFrame(cells), LineOrigin(rows=np.array(rows)), notes)


def _record(decoder: json.JSONDecoder, line: str, number: int) -> dict[str, Any]:
    try:
        record = decoder.decode(line)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", error)
    else:
        if isinstance(record, dict):
            return record
        cause = "it has no names"
    raise CutwiseError(
        f"Its line {number}, {shortened(line, 60)!r}, is not a JSON record ({cause}). "
        "JSON Lines has one whole {...} on each line."
    )


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        raise ValueError("a name comes twice")
    return record


def read_statistical(data: bytes, kind: str, encoding: str | None) -> Sheet:
    try:
        import pyreadstat
    except ImportError:
        raise CutwiseError(f"{kind} files need cutwise's spss extra: pip install pyreadstat.") from None
    reader = pyreadstat.read_sav if kind == "SPSS" else pyreadstat.read_dta
    try:
        frame, about = reader(io.BytesIO(data), encoding=encoding, output_format="polars")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as error:
        raise CutwiseError(
            f"It cannot be read as {kind} data ({error}). Save it again, or check --encoding."
        ) from error
    labels = about.variable_value_labels
    columns = {column.name: _labelled(column, labels.get(column.name, {})) for column in frame}
    return Sheet(frame.columns, pl.LazyFrame(columns), Origin(rows=range(len(frame))))


def _labelled(codes: pl.Series, labels: Mapping[Any, str]) -> pl.Series:
    """Codes with their value labels, if all have one: a 0 may well stand for "Yes"."""
    present = codes.drop_nulls().unique()
    if not (labels and codes.dtype.is_numeric() and set(present) <= set(labels)):
        return codes
    text = codes.replace_strict(present, [labels[code] for code in present], return_dtype=pl.String)
    return mixed(codes, text)
