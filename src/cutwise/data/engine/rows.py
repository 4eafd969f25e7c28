"""A lazy frame's columns as expressions that mean the same in every engine."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import narwhals as nw

from cutwise.core.checks import nested_values
from cutwise.core.columns import find_column
from cutwise.core.errors import CutwiseError
from cutwise.core.widths import Width
from cutwise.data.engine import spark

Lazy: TypeAlias = nw.LazyFrame[Any]

MOST_DISTINCT = 1000
"""More values than this are neither labels nor categories, and are not fetched."""


def fetch(frame: Lazy) -> nw.DataFrame[Any]:
    """The result of a query, which makes one pass over the rows."""
    return frame.collect(engine="streaming") if frame.implementation.is_polars() else frame.collect(backend="pyarrow")


def names_in(frame: Lazy) -> list[str]:
    """The columns' names. Only Polars needs to work out their types for this."""
    return frame.collect_schema().names() if frame.implementation.is_polars() else frame.columns


def column_in(frame: Lazy, name: str) -> str:
    """A column's name as the frame spells it. Every use of an engine starts here, so an untested one is refused."""
    engine = frame.implementation
    if not (engine.is_polars() or engine.is_duckdb() or spark.holds(frame)):
        raise CutwiseError(
            f"A lazy frame must be from Polars, DuckDB or Spark, not {engine.name.title()}. Collect it into a pandas "
            "or Polars dataframe, or write it to Parquet and pass polars.scan_parquet(path)."
        )
    name = find_column(names_in(frame), name)
    if engine.is_polars() and (name == "*" or (name.startswith("^") and name.endswith("$"))):
        raise CutwiseError(f"Polars takes the name {name!r} for a pattern. Rename the column.")
    return name


def stored(frame: Lazy, name: str) -> nw.Expr:
    """A column as it is stored. Unlike `nw.col`, this takes any name in any engine."""
    name = column_in(frame, name)
    return nw.col(spark.quoted(name) if spark.holds(frame) else name)


def type_of(frame: Lazy, name: str) -> nw.dtypes.DType:
    """A column's type. The other columns' types, which may be of any kind, are not looked at."""
    return frame.select(value=stored(frame, name)).collect_schema()["value"]


def width_in(frame: Lazy, name: str) -> Width:
    """The width that a column's numbers are stored in."""
    kind = type_of(frame, name)
    if kind == nw.Float16:
        return "float16"
    return "float32" if kind == nw.Float32 else "float64"


def number(frame: Lazy, name: str) -> nw.Expr:
    """A column as doubles, null where it is NaN. Of Spark ML's vectors, the number for class 1."""
    name = column_in(frame, name)
    if spark.holds(frame) and spark.is_vector(frame, name):
        return spark.second_element(frame, name).fill_nan(None)
    kind = type_of(frame, name)
    if not (kind.is_numeric() or kind == nw.Boolean):
        raise CutwiseError(f"{name!r} must hold numbers, but its type is {kind}. Cast it in the engine first.")
    return stored(frame, name).cast(nw.Float64).fill_nan(None)


def category(frame: Lazy, name: str) -> nw.Expr:
    """A column whose values `among` can pick out."""
    kind = type_of(frame, name)
    if kind.is_nested():
        raise nested_values(column_in(frame, name))
    if kind.is_float() or kind.is_decimal():
        return number(frame, name)
    column = stored(frame, name)
    return column if kind.is_integer() or kind == nw.Boolean else column.cast(nw.String)


def among(column: nw.Expr, values: Sequence[Any]) -> nw.Expr:
    """Whether each row has one of the values, among which None stands for null."""
    present = [each for each in values if each is not None]
    found = column.is_in(present).fill_null(False) if present else column.is_null() & ~column.is_null()
    return found | column.is_null() if len(present) < len(values) else found


def distinct(frame: Lazy, column: nw.Expr) -> list[Any]:
    """A column's values, or more than MOST_DISTINCT of them if its first rows already have that many."""
    values = frame.select(value=column)
    for part in (values.head(10 * MOST_DISTINCT), values):
        found = fetch(part.unique().head(MOST_DISTINCT + 1))["value"].to_list()
        if len(found) > MOST_DISTINCT:
            break
    return list(found)


def has_many_numbers(data: Any, name: str, few: int) -> bool:
    """Whether a column is of numbers, and has more than a `few` distinct ones."""
    frame = nw.from_native(data)
    return type_of(frame, name).is_numeric() and len(distinct(frame, category(frame, name))) > few
