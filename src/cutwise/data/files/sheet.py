"""A table that was read from a file."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from cutwise.core.arrays import Floats, Ints
from cutwise.core.columns import Categories, Columns
from cutwise.core.errors import CutwiseError
from cutwise.core.text import counted, shortened
from cutwise.data.files import numerals
from cutwise.data.files.cells import LARGEST_EXACT_INTEGER, MIXED, text_of
from cutwise.data.files.header import tidy

_FEW_VALUES = 4


@dataclass(frozen=True, eq=False, kw_only=True)
class Origin:
    """Where a sheet's rows are in its file. Each format adds what it needs to point at a cell."""

    rows: range | Ints

    def place(self, row: int, column: int) -> str:
        return f"row {self.rows[row] + 1}"


@dataclass(frozen=True, eq=False, repr=False)
class Sheet(Columns):
    """A file's table. Cells stay as the file has them until they are asked for as numbers or categories."""

    header: Sequence[str]
    cells: pl.LazyFrame
    origin: Origin
    notes: tuple[str, ...] = ()
    usual_mark: str = "."
    decimal: str | None = None
    untyped: bool = False
    """Whether the format has nothing but text, so that text may stand for numbers."""
    preloaded: Mapping[int, pl.Series] = field(default_factory=dict)
    """Columns of delimited text, by position, that were already read as plain numbers, codes or text."""
    unused: frozenset[int] = frozenset()
    """The positions that have neither a name nor a value, as a trailing separator leaves."""

    def __repr__(self) -> str:
        return f"<Sheet of {counted(len(self), 'row')}: {shortened(repr(list(self.names)), 200)}>"

    @cached_property
    def names(self) -> Sequence[str]:
        return tuple(tidy(self.header[at]) or f"(column {at + 1})" for at in self._positions)

    def __len__(self) -> int:
        return len(self.origin.rows)

    @property
    def has_text(self) -> bool:
        return any(
            isinstance(kind, pl.String | pl.Categorical | pl.Enum) or kind == MIXED
            for kind in self.cells.collect_schema().dtypes()
        )

    def find(self, name: str) -> str:
        return super().find(tidy(name))

    def place(self, row: int, name: str) -> str:
        return self.origin.place(int(row), self._position(name))

    def numbers(self, name: str, *, lenient: bool = False) -> Floats:
        column = self._column(name, as_numbers=(self.decimal or self.usual_mark) == ".")
        if isinstance(column.dtype, pl.Categorical):
            column = column.cast(pl.String)
        try:
            return self._as_numbers(column, lenient).to_numpy()
        except numerals.BadNumberError as bad:
            found = shortened(str(text_of(column)[bad.row]).strip(), 60)
            where = self.place(bad.row, name)
            raise CutwiseError(f"Column {self.find(name)!r} has {found!r} at {where}, {bad.reason}") from None

    def categories(self, name: str) -> Categories:
        column = text_of(self._column(name))
        if column.dtype.is_nested():
            raise CutwiseError(f"Column {self.find(name)!r} holds lists or records. Name one of plain values.")
        if column.dtype.is_float():
            column = column.fill_nan(None)
        elif column.dtype == pl.Duration:
            column = column.dt.to_string("polars")
        elif not (column.dtype.is_integer() or isinstance(column.dtype, pl.Boolean | pl.Categorical)):
            with _refusing_damage():
                column = column.cast(pl.String)
        distinct, codes = _encoded(column)
        values = [tidy(value) or None if isinstance(value, str) else value for value in distinct]
        merged = {value: code for code, value in enumerate(dict.fromkeys(values))}
        if len(merged) < len(values):
            codes = np.array([merged[value] for value in values], codes.dtype)[codes]
        return Categories(list(merged), codes)

    def numeric_share(self, name: str) -> float:
        if not self.untyped and isinstance(self._stored_type(name), pl.Categorical | pl.Enum):
            return 0.0
        column = text_of(self._column(name, as_numbers=True)).drop_nulls()
        if isinstance(column.dtype, pl.String | pl.Categorical):
            return numerals.share_of_numbers(column.cast(pl.String))
        return float(column.dtype.is_numeric() and column.cast(pl.Float64).is_not_nan().any())

    def is_temporal(self, name: str) -> bool:
        return not self.untyped and self._stored_type(name).is_temporal()

    def to_polars(self) -> pl.DataFrame:
        """Every column. One of text becomes numbers only where all of it is plain numbers, so 007 stays."""
        columns = [self._typed(column) for column in self.stored_columns()]
        return pl.DataFrame(dict(zip(_distinct(self.stored_names()), columns, strict=True)))

    def to_pandas(self) -> Any:
        """As `to_polars`. Needs pandas and pyarrow."""
        return self.to_polars().to_pandas()

    def stored_names(self) -> list[str]:
        """The names as the file has them, padding and all."""
        return [self.header[at] for at in self._positions]

    def stored_columns(self) -> list[pl.Series]:
        """The column of each name, as the file has it."""
        with _refusing_damage():
            return self._loaded.select(pl.nth(at).alias(str(at)) for at in self._positions).collect().get_columns()

    @cached_property
    def _positions(self) -> list[int]:
        return [at for at in range(len(self.header)) if at not in self.unused]

    def _position(self, name: str) -> int:
        return self._positions[self.names.index(self.find(name))]

    def _stored_type(self, name: str) -> pl.DataType:
        return self.cells.collect_schema().dtypes()[self._position(name)]

    @cached_property
    def _loaded(self) -> pl.LazyFrame:
        """Text is parsed once for all its columns. Parquet gives them one at a time."""
        return self.cells.collect().lazy() if self.untyped else self.cells

    def _column(self, name: str, *, as_numbers: bool = False) -> pl.Series:
        position = self._position(name)
        column = self.preloaded.get(position)
        if column is None or (column.dtype.is_float() and not as_numbers):
            with _refusing_damage():
                column = self._loaded.select(pl.nth(position).alias("cells")).collect().to_series()
        return column.cast(pl.String) if isinstance(column.dtype, pl.Enum | pl.Null) else column

    def _as_numbers(self, column: pl.Series, lenient: bool) -> pl.Series:
        if column.dtype == pl.String:
            return numerals.parse(column, self.decimal, self.usual_mark, lenient=lenient)
        if column.dtype == MIXED:
            stored, text = column.struct.unnest()
            return stored.fill_null(self._as_numbers(text.set(stored.is_not_null(), None), lenient))
        if column.dtype.is_float():
            return column if column.dtype == pl.Float64 else column.cast(pl.Float32)
        if column.dtype.is_decimal():
            return column.cast(pl.String).cast(pl.Float64)  # The direct cast divides, and so rounds twice.
        if column.dtype.is_integer() or column.dtype == pl.Boolean:
            return _exactly_widened(column)
        for row in column.is_not_null().arg_true().head(1):
            kind = "a date or a time" if column.dtype.is_temporal() else f"of type {column.dtype}"
            raise numerals.BadNumberError(row, f"which is {kind}, not a number. Name a column of numbers.")
        return pl.Series(dtype=pl.Float64).clear(len(column))

    def _typed(self, column: pl.Series) -> pl.Series:
        if column.dtype != pl.String or not self.untyped:
            return text_of(column)
        return numerals.plain_numbers(column, self.decimal or self.usual_mark)


def _exactly_widened(integers: pl.Series) -> pl.Series:
    numbers = integers.cast(pl.Float64)
    for row in (numbers.abs() >= LARGEST_EXACT_INTEGER).arg_true():
        if abs(integers[row]) > LARGEST_EXACT_INTEGER:
            reason = "which is beyond 2**53, where whole numbers run together. Rescale the column."
            raise numerals.BadNumberError(row, reason)
    return numbers


def _encoded(column: pl.Series) -> tuple[list[Any], Ints]:
    """The distinct values in order of appearance, and each row's index among them."""
    if isinstance(column.dtype, pl.Categorical):
        stored, codes = _encoded(column.to_physical())
        return [None if each is None else column.dtype.categories[each] for each in stored], codes
    first = column.head(1000).unique(maintain_order=True)
    if len(first) <= _FEW_VALUES:  # Labels: a comparison for each is several times quicker than hashing.
        matches = [column.eq_missing(first[at : at + 1]) for at in range(len(first))]
        if sum(match.sum() for match in matches) == len(column):
            codes = np.zeros(len(column), np.int8)
            for code, match in enumerate(matches[1:], 1):
                codes += match.to_numpy() * np.int8(code)
            return first.to_list(), codes
    distinct = column.unique(maintain_order=True)
    indices = pl.int_range(len(distinct), dtype=pl.Int32, eager=True)
    return distinct.to_list(), column.replace_strict(distinct, indices).to_numpy()


def _distinct(names: Sequence[str]) -> list[str]:
    """The names, with a number after any that was used before."""
    taken: dict[str, None] = {}
    for at, name in enumerate(names, 1):
        while name in taken:
            name = f"{name} ({at})"
        taken[name] = None
    return list(taken)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    """A Parquet column is loaded when it is asked for, which is when damage to it shows."""
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise CutwiseError(f"A column cannot be read ({cause}). Export the file again.") from error


def skipped(title_rows: int, empty_rows: int) -> tuple[str, ...]:
    """The notes that account for every row that is not data."""
    return (
        *([f"Skipped {counted(title_rows, 'row')} above the column names."] if title_rows else []),
        *([f"Skipped {counted(empty_rows, 'empty row')}."] if empty_rows else []),
    )
