"""A table that was read from a file."""

import threading
from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from cutwise.core.arrays import Floats, Ints
from cutwise.core.columns import Categories, Columns, errors_among, find_column
from cutwise.core.errors import CutwiseError
from cutwise.core.text import counted, shortened
from cutwise.core.widths import Width
from cutwise.core.wording.note import Note
from cutwise.core.wording.reading import empty_rows_skipped, title_rows_skipped
from cutwise.data.files import numerals
from cutwise.data.files.cells import LARGEST_EXACT_INTEGER, MIXED, encoded_series, printable_column, text_of
from cutwise.data.files.header import tidy

POLARS_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException)

_LOADING = threading.RLock()
_MOST_QUERIES = 100


@dataclass(frozen=True, eq=False, kw_only=True)
class Origin:
    """Where a sheet's rows and columns are in its file. Each format adds what it needs to point at a cell."""

    rows: range | Ints
    columns: Sequence[int]

    def place(self, row: int, column: int) -> str:
        """Where the user finds the cell at this row and column of the sheet."""
        return f"row {self.rows[row] + 1}"


@dataclass(frozen=True, eq=False, repr=False)
class Sheet(Columns):
    """A file's table. Cells stay as the file has them until they are asked for as numbers or categories."""

    header: Sequence[str]
    """The names as the file has them, padding and all."""
    cells: pl.DataFrame | pl.LazyFrame
    origin: Origin
    notes: tuple[Note, ...] = ()
    source: str = ""
    """The file, as a message names it."""
    stream: pl.LazyFrame | None = None
    """The table under the file's own names, if it is too large to load."""
    usual_mark: str = "."
    decimal: str | None = None
    untyped: bool = False
    """Whether the format has nothing but text, so that text may stand for numbers."""
    preloaded: Mapping[int, pl.Series] = field(default_factory=dict)
    """Columns of delimited text, by their place in the file, that were already read as plain numbers, codes or text."""
    unmasked: Mapping[int, pl.Series] = field(default_factory=dict)
    """Columns of SPSS, by position, with the user-missing codes that `cells` leaves blank."""
    loaded: MutableMapping[Any, pl.Series] = field(default_factory=dict)
    """The columns of `cells` that were loaded last."""

    def __repr__(self) -> str:
        return f"<Sheet of {counted(len(self), 'row')}: {shortened(repr(list(self.names)), 200)}>"

    @cached_property
    def names(self) -> Sequence[str]:
        places = zip(self.header, self.origin.columns, strict=True)
        return tuple(tidy(name) or f"(column {place + 1})" for name, place in places)

    def __len__(self) -> int:
        return len(self.origin.rows)

    @property
    def has_text(self) -> bool:
        """Whether any column holds text."""
        return any(kind in (pl.String, pl.Categorical, pl.Enum, MIXED) for kind in self._types)

    @property
    def mark(self) -> str:
        """The decimal mark that the user gave, or else the one that most of the file has."""
        return self.decimal or self.usual_mark

    def find(self, name: str) -> str:
        return self.names[self._position(name)]

    def place(self, row: int, name: str) -> str:
        return self.origin.place(int(row), self._position(name))

    def text(self, row: int, name: str) -> str:
        cell = text_of(self.column(name))[int(row)]
        return tidy(cell) if isinstance(cell, str) else ""

    def _excerpt(self, rows: Ints) -> "Sheet":
        with refusing_damage():
            cells = self.cells.lazy().head(int(rows[-1]) + 1).collect()[rows]
        origin = Origin(rows=rows, columns=self.origin.columns)
        return Sheet(self.header, cells, origin, usual_mark=self.usual_mark, decimal=self.decimal, untyped=self.untyped)

    def spreadsheet_errors(self, name: str) -> dict[str, int]:
        if self.column(name, as_numbers=True).dtype not in (pl.String, pl.Categorical, MIXED):
            return {}
        cells = text_of(self.column(name)).cast(pl.String)
        return errors_among(Categories(*encoded_series(cells.filter(cells.str.starts_with("#")))))

    def ordered_levels(self, name: str) -> Sequence[str]:
        kind = self._types[self._position(name)]
        return numerals.if_words(kind.categories.to_list()) if isinstance(kind, pl.Enum) else ()

    def sides(self, name: str) -> Ints | None:
        column = self.column(name, as_numbers=True)
        return None if column.dtype.is_numeric() else numerals.sides(text_of(column).cast(pl.String))

    def scores(self, name: str) -> tuple[Floats, Width]:
        numbers, width = super().scores(name)
        return numbers, "float16" if self._types[self._position(name)] == pl.Float16 else width

    def numbers(self, name: str, *, lenient: bool = False) -> Floats:
        column = self.column(name, as_numbers=self.mark == ".")
        if isinstance(column.dtype, pl.Categorical):
            column = column.cast(pl.String)
        try:
            return self._as_numbers(column, lenient).to_numpy()
        except numerals.BadNumberError as bad:
            raise self.refusal(name, column.slice(bad.row, 1), bad.row, bad.reason) from None

    def refusal(self, name: str, cell: pl.Series, row: int, reason: str) -> CutwiseError:
        """The error for a cell that is no number."""
        found = shortened(printable_column(cell).cast(pl.String)[0].strip(), 60)
        guesses = [note for note in self.notes if note.code == "encoding_guessed" and not found.isascii()]
        finding = f"Column {self.find(name)!r} has {found!r} at {self.place(row, name)}, {reason}"
        return CutwiseError(" ".join([finding, *guesses]))

    def categories(self, name: str) -> Categories:
        column = text_of(self.column(name))
        if column.dtype.is_nested():
            raise CutwiseError(f"Column {self.find(name)!r} holds lists or records. Name one of plain values.")
        if column.dtype.is_float():
            column = column.fill_nan(None)
        elif not (column.dtype.is_integer() or isinstance(column.dtype, pl.Boolean | pl.Categorical)):
            column = printable_column(column).cast(pl.String)
        distinct, codes = encoded_series(column)
        values = [tidy(value) or None if isinstance(value, str) else value for value in distinct]
        merged = {value: code for code, value in enumerate(dict.fromkeys(values))}
        if len(merged) < len(values):
            codes = np.array([merged[value] for value in values], codes.dtype)[codes]
        return Categories(list(merged), codes)

    def numeric_share(self, name: str) -> float:
        if isinstance(self._types[self._position(name)], pl.Categorical | pl.Enum):
            return 0.0
        column = text_of(self.column(name, as_numbers=True))
        if isinstance(column.dtype, pl.Categorical) and not numerals.share_of_numbers(column.unique().cast(pl.String)):
            return 0.0
        if isinstance(column.dtype, pl.String | pl.Categorical):
            return numerals.share_of_numbers(column.cast(pl.String))
        return float(column.dtype.is_numeric() and column.cast(pl.Float64).is_not_nan().any())

    def is_temporal(self, name: str) -> bool:
        return self._types[self._position(name)].is_temporal()

    def to_polars(self) -> pl.DataFrame:
        """Every column. One of text becomes numbers only where all of it is plain numbers, so 007 stays."""
        columns = [self._typed(column) for column in self.stored_columns()]
        return pl.DataFrame(dict(zip(distinct_names(self.header), columns, strict=True)))

    def to_pandas(self) -> Any:
        """As `to_polars`. Needs pandas and pyarrow."""
        return self.to_polars().to_pandas()

    def stored_columns(self) -> list[pl.Series]:
        """The column of each name, as the file has it."""
        if self.untyped or isinstance(self.cells, pl.DataFrame):
            return [self.stored(at) for at in range(len(self.header))]
        with refusing_damage():
            return self.cells.collect().get_columns()

    @cached_property
    def _types(self) -> list[pl.DataType]:
        return self.cells.collect_schema().dtypes()

    @cached_property
    def _positions(self) -> dict[str, int | None]:
        """The position of each name, or None for one that two columns have."""
        positions: dict[str, int | None] = {}
        for at, name in enumerate(self.names):
            positions[name] = None if name in positions else at
        return positions

    def _position(self, name: str) -> int:
        position = self._positions.get(name)
        return self.names.index(find_column(self.names, tidy(name), self.source)) if position is None else position

    def stored(self, position: int) -> pl.Series:
        """A column as the file has it.

        Text is parsed once for all its columns. Parquet gives one at a time, or a run of them if it is wide.
        """
        if isinstance(self.cells, pl.DataFrame):
            return self.cells.to_series(position)
        with _LOADING:
            if position not in self.loaded:
                width = len(self.header)
                size = width if self.untyped else 1 + width // _MOST_QUERIES
                run = range(width)[position - position % size :][:size]
                if not self.untyped:
                    self.loaded.clear()
                with refusing_damage():
                    self.loaded.update(zip(run, self.cells.select(pl.nth(run)).collect(), strict=True))
            return self.loaded[position]

    def column(self, name: str, *, as_numbers: bool = False) -> pl.Series:
        """A column's cells. With `as_numbers`, text that was read as plain numbers may come as those."""
        position = self._position(name)
        column = self.preloaded.get(self.origin.columns[position])
        if column is None or (column.dtype.is_float() and not as_numbers):
            column = self.stored(position).alias("cells")
        if isinstance(column.dtype, pl.BaseExtension):
            column = column.ext.storage()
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
        return numerals.plain_numbers(column, self.mark)


def _exactly_widened(integers: pl.Series) -> pl.Series:
    numbers = integers.cast(pl.Float64)
    for row in (numbers.abs() >= LARGEST_EXACT_INTEGER).arg_true():
        if abs(integers[row]) > LARGEST_EXACT_INTEGER:
            reason = "which is beyond 2**53, where whole numbers run together. Rescale the column."
            raise numerals.BadNumberError(row, reason)
    return numbers


def distinct_names(names: Sequence[str]) -> list[str]:
    """The names, with a number after any that was used before."""
    taken: dict[str, None] = {}
    for at, name in enumerate(names, 1):
        while name in taken:
            name = f"{name} ({at})"
        taken[name] = None
    return list(taken)


def first_line(error: BaseException) -> str:
    """A library's message, without the hints and plans below it."""
    return str(error).partition("\n")[0]


@contextmanager
def refusing_damage() -> Iterator[None]:
    """A block in which a lazy frame's columns are loaded, which is when damage to them shows."""
    try:
        yield
    except (FileNotFoundError, *POLARS_FAILURES) as error:
        raise CutwiseError(f"Cannot read a column ({first_line(error)}). Export the table again.") from error


def skipped(title_rows: int, empty_rows: int) -> tuple[Note, ...]:
    """The notes that account for every row that is not data."""
    counts = ((title_rows_skipped, title_rows), (empty_rows_skipped, empty_rows))
    return tuple(note(rows) for note, rows in counts if rows)
