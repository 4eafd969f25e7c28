"""What the rest of cutwise asks of a table of the user's, whether a file or a dataframe."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cutwise.core.arrays import Bools, Floats, Ints
from cutwise.core.checks import Failures
from cutwise.core.errors import CutwiseError, unknown
from cutwise.core.text import listed
from cutwise.core.widths import Width, width_of
from cutwise.core.wording.note import Note

MISSING_SPELLINGS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n", ".", "-", "?"})
"""Text that stands for a missing value, once stripped and case-folded."""


@dataclass(frozen=True)
class Categories:
    """A column as its distinct values and, for each row, the index of its value. A blank is the value None."""

    values: Sequence[Any]
    codes: Ints
    in_order: bool = False
    """Whether the values are names, in the order to show them in."""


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

    def may_repeat(self, name: str) -> bool:
        """False if a quick look shows that hardly any value comes twice."""
        return True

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


def _folded(name: str) -> str:
    return name.strip().casefold()


def has_column(names: Sequence[str], name: str) -> bool:
    """Whether `name` is among the names, in any letter case."""
    return _folded(name) in map(_folded, names)


def find_column(names: Sequence[str], name: str) -> str:
    """The one column that `name` means: spelt exactly so, or else in another letter case."""
    found = [each for each in names if each == name] or [each for each in names if _folded(each) == _folded(name)]
    if not found:
        raise unknown("column", name, names)
    if len(found) > 1:
        raise CutwiseError(f"{len(found)} columns are named {name!r} ({listed(found)}). Rename all but one.")
    return found[0]
