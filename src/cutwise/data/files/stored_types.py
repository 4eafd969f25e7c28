"""The types in which the columns of Parquet and Arrow files keep every value.

Left to itself, Polars clips Spark's timestamps to the years 1677 to 2262, and joins the parts of a table in types that
may round their values.
"""

import io
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from cutwise.core.errors import CutwiseError

Types = Mapping[str, pl.DataType]

_UNITS = ("ns", "us", "ms")


def scan_parquet(files: list[Any], types: Types, path_column: str | None = None) -> pl.LazyFrame:
    """Parquet files that are laid out alike, with their INT96 columns in these `types`."""
    scan = partial(pl.scan_parquet, files, glob=False, hive_partitioning=False)
    return scan(schema={**scan().collect_schema(), **types} if types else None, include_file_paths=path_column)


def int96_types(file: Path | bytes) -> Types:
    """The types of a Parquet file's columns of INT96 timestamps: microseconds, unless they have finer digits."""
    stored = scan_parquet([file], {})
    types = {}
    for at, (name, fine) in enumerate(stored.collect_schema().items()):
        coarse = _in_microseconds(fine, None)
        if coarse == fine:
            continue
        readings = [stored.select(fine=pl.nth(at)), scan_parquet([file], {name: coarse}).select(coarse=pl.nth(at))]
        rounded = pl.col("fine").cast(coarse)
        is_clipped = rounded.ne_missing(pl.col("coarse"))
        is_finer = ~is_clipped & rounded.cast(fine).ne_missing(pl.col("fine"))
        findings = pl.concat(readings, how="horizontal").select(clipped=is_clipped.any(), finer=is_finer.any())
        try:
            clipped, finer = findings.collect().row(0)
        except pl.exceptions.SchemaError:  # Polars reads only INT96 in a unit other than the stored one.
            continue
        if clipped and finer:
            raise CutwiseError(
                f"Column {name!r} has both nanoseconds and dates outside the years 1677 to 2262, and no type "
                "holds both. Export it in microseconds."
            )
        if not finer:
            with file.open("rb") if isinstance(file, Path) else io.BytesIO(file) as stream:
                is_from_spark = "org.apache.spark.version" in pl.read_parquet_metadata(stream)
            types[name] = _in_microseconds(fine, "UTC" if is_from_spark else None)  # Spark's are instants.
    return types


def _in_microseconds(kind: Any, zone: str | None) -> Any:
    if isinstance(kind, pl.List):
        return pl.List(_in_microseconds(kind.inner, zone))
    if isinstance(kind, pl.Map):  # Polars reads a map's INT96 in another unit only as a list of its entries.
        entries = pl.List(pl.Struct({"key": kind.key, "value": kind.value}))
        coarse = _in_microseconds(entries, zone)
        return kind if coarse == entries else coarse
    if isinstance(kind, pl.Struct):
        return pl.Struct({field.name: _in_microseconds(field.dtype, zone) for field in kind.fields})
    return pl.Datetime("us", zone) if kind == pl.Datetime("ns") else kind


def in_common_types(frames: Mapping[Path, pl.LazyFrame]) -> list[pl.LazyFrame]:
    """Frames with the same columns, in the first's order, and each column in a type that keeps all its values."""
    schemas = {path: frame.collect_schema() for path, frame in frames.items()}
    names = next(iter(schemas.values())).names()
    columns = {path: {name: pl.nth(at) for at, name in enumerate(schema.names())} for path, schema in schemas.items()}
    for name in names:
        if len({schema[name] for schema in schemas.values()}) == 1:
            continue
        parts = {path: frame.select(columns[path][name].alias("cells")) for path, frame in frames.items()}
        filled = {path: part for path, part in parts.items() if part.select(pl.first().count()).collect().item()}
        common = _common_type(name, filled) if filled else next(iter(schemas.values()))[name]
        for path, own in columns.items():
            blanks = pl.repeat(None, pl.len(), dtype=common)
            own[name] = (_cast(own[name], schemas[path][name], common) if path in filled else blanks).alias(name)
    return [frame.select(columns[path][name] for name in names) for path, frame in frames.items()]


def _common_type(name: str, parts: Mapping[Path, pl.LazyFrame]) -> pl.DataType:
    """The wider of the types that one column has in several files, or else any of them that changes no value."""
    kinds = {path: part.collect_schema().dtypes()[0] for path, part in parts.items()}
    distinct = list(dict.fromkeys(kinds.values()))
    candidates = []
    if not (any(kind.is_temporal() for kind in distinct) and any(kind.is_numeric() for kind in distinct)):
        with suppress(pl.exceptions.PolarsError):
            candidates = [*pl.concat(parts.values(), how="vertical_relaxed").collect_schema().dtypes(), *distinct]
    # Polars proposes the coarser unit of time, and 128-bit integers, which other programs cannot read.
    candidates.sort(key=lambda kind: (kind == pl.Int128, _UNITS.index(getattr(kind, "time_unit", "ms"))))
    for candidate in candidates:
        if all(_is_kept(parts[path], kind, candidate) for path, kind in kinds.items()):
            return candidate
    first_paths = {kind: path for path, kind in reversed(kinds.items())}
    found = " and ".join(f"{kind} in {str(first_paths[kind])!r}" for kind in distinct)
    raise CutwiseError(
        f"Column {name!r} is {found}, and no one type keeps all its values. Export every file with the same types."
    )


def _is_kept(part: pl.LazyFrame, own: pl.DataType, other: pl.DataType) -> bool:
    """Whether a frame's one column comes back from the other type as it was."""
    if own == other:
        return True
    returned = _cast(pl.first(), own, other).cast(own, strict=False)
    try:
        return bool(part.select(returned.eq_missing(pl.first()).all()).collect().item())
    except (pl.exceptions.InvalidOperationError, pl.exceptions.SchemaError):
        return False


def _cast(column: pl.Expr, own: pl.DataType, other: pl.DataType) -> pl.Expr:
    """A float32 or a decimal becomes a float64 by way of its digits, so that 0.53 in one file is 0.53 in another."""
    by_digits = other == pl.Float64 and (own == pl.Float32 or own.is_decimal())
    return (column.cast(pl.String) if by_digits else column).cast(other, strict=False)
