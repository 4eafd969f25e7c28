"""The few operations that scorers and policies are written in, and their meaning on NumPy arrays."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias

import numpy as np

from cutwise.core.arrays import Bools, Floats
from cutwise.core.columns import Categories
from cutwise.core.widths import Width, rounded_to

Values: TypeAlias = Any
"""A number for each row, or null: an array with NaN, an engine's expression, or SQL. It supports + - and *."""


class Lookup(Protocol):
    """A number for each value of a column."""

    @property
    def column(self) -> str: ...

    @property
    def levels(self) -> Mapping[str, float]: ...

    @property
    def other(self) -> float | None: ...

    def effects_of(self, values: Iterable[object]) -> list[float | None]: ...


class Backend(Protocol):
    """Where the rows are. Nulls pass through every operation but `fill`."""

    def number(self, column: str, *, lenient: bool) -> Values:
        """A column's finite numbers. A word is null if `lenient`, and otherwise may be an error."""

    def look_up(self, table: Lookup) -> Values:
        """The table's entry for each row."""

    def clip(self, values: Values, low: float, high: float) -> Values: ...

    def kept(self, values: Values) -> Values:
        """The same values, worked out once although they are used many times."""

    def divide(self, values: Values, divisors: Values) -> Values:
        """Null where the divisor is 0."""

    def fill(self, values: Values, number: float) -> Values:
        """The values, with `number` for each null."""

    def total(self, start: float, terms: Iterable[Values]) -> Values:
        """The sum, taken in this order so that every back end rounds alike."""

    def logistic(self, log_odds: Values) -> Values: ...

    def reaches(self, values: Values, threshold: float, *, from_below: bool = True, stored_in: str = "") -> Values:
        """1 where a value is at or above the threshold, or at or below it, and else 0.

        If the values are those `stored_in` a column of narrow floats, each counts as the decimal that it shows.
        """


class Readable(Protocol):
    """The part of `Columns` that scoring needs."""

    def __len__(self) -> int: ...

    def numbers(self, name: str, *, lenient: bool = False) -> Floats: ...

    def scores(self, name: str) -> tuple[Floats, Width]: ...

    def categories(self, name: str) -> Categories: ...


@dataclass(frozen=True, eq=False)
class InMemory:
    """The back end for rows in memory. Each column is read once. `sums` takes only the rows that are `counted`."""

    columns: Readable
    counted: Bools | None = None
    _numbers: dict[str, tuple[Floats, Width]] = field(default_factory=dict)
    _categories: dict[str, Categories] = field(default_factory=dict)

    def number(self, column: str, *, lenient: bool) -> Floats:
        if column not in self._numbers:
            width: Width = "float64"
            values, width = (
                (self.columns.numbers(column, lenient=True), width) if lenient else self.columns.scores(column)
            )
            self._numbers[column] = _finite(values.astype(np.float64, copy=False)), width
        return self._numbers[column][0]

    def width(self, column: str) -> Width:
        """What a column of scores is stored in."""
        self.number(column, lenient=False)
        return self._numbers[column][1]

    def look_up(self, table: Lookup) -> Floats:
        column = self.categories(table.column)
        return np.array(table.effects_of(column.values), np.float64)[column.codes]

    def distinct(self, column: str) -> Sequence[object]:
        return self.categories(column).values

    def categories(self, name: str) -> Categories:
        if name not in self._categories:
            empty = Categories([], np.empty(0, np.int64))
            self._categories[name] = self.columns.categories(name) if len(self.columns) else empty
        return self._categories[name]

    def where(self, condition: Bools, values: Floats) -> Floats:
        return np.where(condition, values, np.nan)

    def sums(self, values: Mapping[Any, Floats | Bools]) -> tuple[int, dict[Any, float]]:
        def total(each: Floats | Bools) -> float:
            each = each if self.counted is None else each[self.counted]
            return float(np.count_nonzero(each) if each.dtype == bool else np.sum(each, where=~np.isnan(each)))

        rows = len(self.columns) if self.counted is None else int(np.count_nonzero(self.counted))
        return rows, {key: total(each) for key, each in values.items()}

    def kept(self, values: Floats) -> Floats:
        return values

    def divide(self, values: Floats, divisors: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return _finite(values / divisors)

    def clip(self, values: Floats, low: float, high: float) -> Floats:
        return np.clip(values, low, high)

    def fill(self, values: Floats, number: float) -> Floats:
        blank = np.isnan(values)
        return np.where(blank, number, values) if blank.any() else values

    def total(self, start: float, terms: Iterable[Floats]) -> Floats:
        total = np.full(len(self.columns), start, np.float64)
        with np.errstate(over="ignore", invalid="ignore"):
            for term in terms:
                total += term
        return _finite(total)

    def logistic(self, log_odds: Floats) -> Floats:
        return probability(log_odds)

    def reaches(self, values: Floats, threshold: float, *, from_below: bool = True, stored_in: str = "") -> Floats:
        if stored_in:
            threshold = float(rounded_to(self.width(stored_in), threshold))
        return np.where(np.isnan(values), np.nan, values >= threshold if from_below else values <= threshold)


def probability(log_odds: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + np.exp(-log_odds)))


def _finite(values: Floats) -> Floats:
    infinite = np.isinf(values)
    return np.where(infinite, np.nan, values) if infinite.any() else values
