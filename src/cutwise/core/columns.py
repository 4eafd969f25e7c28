"""What the rest of cutwise asks of a table of the user's, whether a file or a dataframe."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from cutwise.core.arrays import Bools, Floats, Ints
from cutwise.core.checks import Failures
from cutwise.core.errors import CutwiseError, unknown
from cutwise.core.progress import advancing
from cutwise.core.text import listed
from cutwise.core.widths import Width, width_of
from cutwise.core.wording.note import Note

SPREADSHEET_ERRORS = frozenset(
    {"#n/a", "#name?", "#value!", "#ref!", "#div/0!", "#num!", "#null!", "#spill!", "#calc!"}
)
MISSING_SPELLINGS = SPREADSHEET_ERRORS | {"", "na", "n/a", "<na>", "nan", "null", "none", "\\n", ".", "-", "?"}
"""Text that stands for a missing value, once stripped and case-folded."""
ROW = "cutwise: row"
"""The column of a streamed table that has each row's position."""
MOST_EXAMINED = 250_000
SAMPLE_ROWS = 20_000
"""So many of the rows examined hold several hundred pairs, even if each subject has only two rows."""
NO_ROWS = np.empty(0, np.int64)


@dataclass(frozen=True)
class Categories:
    """A column as its distinct values and, for each row, the index of its value. A blank is the value None."""

    values: Sequence[Any]
    codes: Ints
    in_order: bool = False
    """Whether the values are names, in the order to show them in."""


def errors_among(column: Categories) -> dict[str, int]:
    """How many rows have each of a spreadsheet's error values."""
    sizes = zip(column.values, np.bincount(column.codes, minlength=len(column.values)).tolist(), strict=True)
    return {value: rows for value, rows in sizes if rows and str(value).casefold() in SPREADSHEET_ERRORS}


class Columns(ABC):
    """Named columns of equal length. Methods take a name as `find` does."""

    notes: tuple[Note, ...]
    """What the user should know about how the table was read."""

    @property
    @abstractmethod
    def names(self) -> Sequence[str]: ...

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def numbers(self, name: str, *, lenient: bool = False) -> Floats:
        """The column with NaN where a value is missing. A word is an error that says where it is, unless `lenient`.

        A number that could be read in two ways is always an error.
        """

    @abstractmethod
    def categories(self, name: str) -> Categories:
        """The column's values as they are, spellings of missing included, since "NA" may be a label."""

    @abstractmethod
    def numeric_share(self, name: str) -> float:
        """The share of the values that are present which read as numbers; 0 if none is present."""

    @abstractmethod
    def is_temporal(self, name: str) -> bool:
        """Whether the column's type is that of dates, times or durations."""

    @abstractmethod
    def text(self, row: int, name: str) -> str:
        """One cell's text without its padding; "" if it holds none."""

    @abstractmethod
    def place(self, row: int, name: str) -> str:
        """Where the user finds this value, such as "line 12" or "cell C7"."""

    def find(self, name: str) -> str:
        """The name as the table spells it."""
        return find_column(self.names, name)

    @property
    def parts(self) -> Sequence[Self]:
        """The rows in runs that are small enough to work on."""
        return [self]

    def spread(self, rows: Ints = NO_ROWS) -> Iterator[tuple[Self, int, Ints]]:
        """Each part, the position of its first row, and the positions in it of any of these rows, which rise."""
        start = 0
        for part in advancing(self.parts):
            first, last = np.searchsorted(rows, [start, start + len(part)])
            yield part, start, rows[first:last] - start
            start += len(part)

    def streamed(self, names: Sequence[str], numbers: Sequence[str], lenient: Sequence[str] = ()) -> Any:
        """If they are too large to load, these columns as a lazy frame, of which some hold numbers; else None."""
        return None

    def take(self, rows: Ints) -> "Columns":
        """Some rows, in order, as a table."""
        return Subset(self, rows)

    def random_rows(self) -> tuple["Columns", float]:
        """A sample of the first `MOST_EXAMINED` rows, and the share of those that it holds. A short table is whole."""
        examined = min(len(self), MOST_EXAMINED)
        if examined <= SAMPLE_ROWS:
            return self, 1
        rows = np.sort(np.random.default_rng(0).choice(examined, SAMPLE_ROWS, replace=False))
        return self._excerpt(rows), SAMPLE_ROWS / examined

    def cells_at(self, rows: Ints, names: Sequence[str]) -> dict[str, list[Any]]:
        """The values of a few rows, by column. A column that cannot be read says so."""
        rising = np.sort(rows)
        excerpt, places, cells = self._excerpt(rising), np.searchsorted(rising, rows), {}
        for name in names:
            try:
                column = excerpt.categories(name)
                cells[name] = [column.values[code] for code in column.codes[places]]
            except CutwiseError:
                cells[name] = ["(cannot be read)"] * len(rows)
        return cells

    def _excerpt(self, rows: Ints) -> "Columns":
        """Some rows, without reading whole columns if that can be avoided. Their places may be lost."""
        return self.take(rows)

    def spreadsheet_errors(self, name: str) -> dict[str, int]:
        """How many cells hold each error value, such as #NAME?."""
        return {}

    def ordered_levels(self, name: str) -> Sequence[str]:
        """The words of a column whose type gives them an order, from the lowest up."""
        return ()

    def sides(self, name: str) -> Ints | None:
        """-1 where a number is only known to be below a limit, as <0.1 is, and 1 where above. None if all are exact."""
        return None

    def scores(self, name: str) -> tuple[Floats, Width]:
        """The column's `numbers`, and the width that they are stored in."""
        numbers = self.numbers(name)
        return numbers, width_of(numbers)

    def failures(self, name: str, failing: Bools) -> Failures:
        """How many rows are marked as `failing`, and the places of the first three."""
        rows = np.flatnonzero(failing)
        return Failures(len(rows), [self.place(int(row), name) for row in rows[:3]])


@dataclass(frozen=True, eq=False)
class Subset(Columns):
    """The `rows` of a whole table. Subsets that come from one by `of` read each of its columns once."""

    whole: Columns
    rows: Ints
    notes: tuple[Note, ...] = ()
    _read: dict[tuple[Any, ...], Any] = field(default_factory=dict)

    def of(self, rows: Ints) -> "Subset":
        return replace(self, rows=rows)

    def _once(self, method: str, name: str, **options: bool) -> Any:
        key = (method, name, *options.items())
        if key not in self._read:
            self._read[key] = getattr(self.whole, method)(name, **options)
        return self._read[key]

    @property
    def names(self) -> Sequence[str]:
        return self.whole.names

    def __len__(self) -> int:
        return len(self.rows)

    def find(self, name: str) -> str:
        return self.whole.find(name)

    def numbers(self, name: str, *, lenient: bool = False) -> Floats:
        numbers: Floats = self._once("numbers", name, lenient=lenient)[self.rows]
        return numbers

    def scores(self, name: str) -> tuple[Floats, Width]:
        scores, width = self._once("scores", name)
        return scores[self.rows], width

    def ordered_levels(self, name: str) -> Sequence[str]:
        return self.whole.ordered_levels(name)

    def sides(self, name: str) -> Ints | None:
        sides: Ints | None = self._once("sides", name)
        return None if sides is None else sides[self.rows]

    def categories(self, name: str) -> Categories:
        column: Categories = self._once("categories", name)
        return Categories(column.values, column.codes[self.rows])

    def numeric_share(self, name: str) -> float:
        return float(self._once("numeric_share", name))

    def spreadsheet_errors(self, name: str) -> dict[str, int]:
        errors: dict[str, int] = self._once("spreadsheet_errors", name)
        return errors and errors_among(self.categories(name))

    def is_temporal(self, name: str) -> bool:
        return self.whole.is_temporal(name)

    def text(self, row: int, name: str) -> str:
        return self.whole.text(int(self.rows[row]), name)

    def place(self, row: int, name: str) -> str:
        return self.whole.place(int(self.rows[row]), name)


def _folded(name: str) -> str:
    return name.strip().casefold()


def has_column(names: Sequence[str], name: str) -> bool:
    """Whether `name` is among the names, in any letter case."""
    return _folded(name) in map(_folded, names)


def find_column(names: Sequence[str], name: str, source: str = "") -> str:
    """The one column that `name` means: spelt exactly so, or else in another letter case."""
    found = [each for each in names if each == name] or [each for each in names if _folded(each) == _folded(name)]
    if not found:
        raise unknown("column", name, names, source)
    if len(found) > 1:
        raise CutwiseError(f"{len(found)} columns are named {name!r} ({listed(found)}). Rename all but one.")
    return found[0]
