"""The rows of a spreadsheet that are nobody to decide on: totals, which arithmetic proves, and a footer."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from cutwise.core.arrays import Bools, Floats, Ints, joined
from cutwise.core.columns import NO_ROWS, Columns
from cutwise.core.errors import CutwiseError
from cutwise.scoring.backend import InMemory
from cutwise.scoring.effects import Category, Effect, measurements

FEWEST_ADDED = 10
"""A sum of fewer numbers could be a coincidence."""
ROUNDING = 2e-4
LONGEST_FOOTER = 5


@dataclass
class Sums:
    """Each numeric feature's total, and its largest value, over the parts of a table that have been added."""

    features: Sequence[Effect]
    _totals: dict[str, float] = field(default_factory=dict)
    _largest: dict[str, float] = field(default_factory=dict)

    @np.errstate(all="ignore")
    def add(self, rows: InMemory) -> None:
        for feature in self._numeric:
            sizes, name = np.abs(measurements(feature, rows)), feature.column
            self._totals[name] = self._totals.get(name, 0) + float(np.sum(sizes, where=sizes > 0))
            self._largest[name] = float(np.fmax.reduce(sizes, initial=self._largest.get(name, 0)))

    @property
    def _numeric(self) -> list[Effect]:
        return [each for each in self.features if not isinstance(each, Category)]

    def rows_of_totals(self, table: Columns) -> Ints:
        """The rows in which at least half of the numbers add up other rows, and no level is one that the rule knows.

        A grand total is half of its column's total, or a third if there are subtotals too.
        """
        if not any(
            _equal(total, times * self._largest[name]) for name, total in self._totals.items() for times in (2, 3)
        ):
            return NO_ROWS
        columns = [joined([measurements(each, InMemory(part)) for part in table.parts]) for each in self._numeric]
        rows, proofs = np.unique(np.concatenate([_sums_in(each) for each in columns]), return_counts=True)
        rows = rows[2 * proofs >= np.count_nonzero(~np.isnan([each[rows] for each in columns]), axis=0)]
        categories = [each for each in self.features if isinstance(each, Category)]
        return rows[_hold_nothing(categories, InMemory(table.take(rows)))] if len(rows) else NO_ROWS


def _equal(first: Floats | float, second: Floats | float) -> Bools:
    """Whether sums are the same but for a spreadsheet's rounding."""
    return np.asarray((np.abs(first - second) <= ROUNDING * np.abs(second)) & (second != 0))


@np.errstate(all="ignore")
def _sums_in(values: Floats) -> Ints:
    """The place of a column's grand total, and those of any subtotals. Numbers of both signs prove nothing."""
    sizes = np.abs(np.nan_to_num(values))
    if np.count_nonzero(sizes) <= FEWEST_ADDED or np.nanmin(values) < 0 < np.nanmax(values):
        return NO_ROWS
    places = [int(sizes.argmax())]
    grand, sizes[places[0]] = sizes[places[0]], 0
    if _equal(sizes.sum(), grand):
        return np.array(places)
    start = 0
    while _equal(sizes.sum(), 2 * grand) and len(found := np.flatnonzero(_closes_a_run(sizes[start:]))):
        places.append(start + int(found[0]))
        start = places[-1] + 1
    return np.array(places) if _equal(sizes[places].sum(), grand) else NO_ROWS


def _closes_a_run(sizes: Floats) -> Bools:
    """Which numbers are the sum of two or more before them."""
    return _equal(np.cumsum(sizes) - sizes, sizes) & (np.cumsum(sizes > 0) > 2)


def _hold_nothing(features: Sequence[Effect], rows: InMemory) -> Bools:
    """Which rows have no number and no known level in any of these features."""
    is_empty = np.ones(len(rows.columns), bool)
    for each in features:
        if not is_empty.any():
            break
        if isinstance(each, Category):
            is_empty &= each.gaps().on(rows) != 0
        else:
            is_empty &= np.isnan(rows.number(each.column, lenient=True))
    return is_empty


def rows_of_footer(features: Sequence[Effect], table: Columns, last_part: InMemory) -> Ints:
    """The last few rows, if they hold nothing that the rule reads, and leave most of their other cells empty too.

    Where an earlier row is as empty, such rows are ordinary in this table.
    """
    last = table.parts[-1]
    is_empty = _hold_nothing(features, last_part)
    if is_empty.all() or not is_empty[-1]:
        return NO_ROWS
    filled = np.zeros(len(last), np.int64)
    for name in last.names:
        with suppress(CutwiseError):
            column = last.categories(name)
            filled += np.array([value is not None for value in column.values])[column.codes]
    is_sparse = is_empty & (2 * filled < len(last.names))
    length = int(np.argmin(is_sparse[::-1]))
    is_footer = length <= LONGEST_FOOTER and np.count_nonzero(is_sparse) == length
    return np.arange(len(table) - length, len(table)) if is_footer else NO_ROWS
