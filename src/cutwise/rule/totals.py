"""A spreadsheet's rows of totals, which are nobody to decide on."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from cutwise.core.arrays import Bools, Floats, Ints
from cutwise.core.columns import NO_ROWS, Columns
from cutwise.scoring.backend import InMemory
from cutwise.scoring.effects import Category, Effect

_SUM = re.compile(
    r"((.+ |sub-?)?totals?|sum)( g[eé]n[eé]ral| geral)?:?|"
    r"(gesamt|summe|gesamtsumme|gesamtergebnis|totale|totaal|totalt|suma|razem|toplam|итого|всего|合计|总计|合計|합계):?",
    re.IGNORECASE,
)
_MEAN = re.compile(r"((grand|overall) )?(average|mean):?", re.IGNORECASE)
TITLE_COLUMNS = 3
FEWEST_ADDED = 20
"""Without a title, a sum of fewer numbers could be a coincidence."""
LAST_ROWS = 3


def rows_of_totals(features: Sequence[Effect], table: Columns, rows_of: Callable[[Columns], InMemory]) -> Ints:
    """The rows that add up many others, or have a title such as Total, and hold nothing of their own.

    In such a row each number is blank, or the sum or the mean of the rest, and each level is blank or unknown. So a
    customer who happens to be called Total is decided.
    """
    if len(table) < 3:
        return NO_ROWS
    titled = _titled(table)
    numbers = [each for each in features if not isinstance(each, Category)]
    addends, suspects, is_empty = [_Addends() for _ in numbers], [], []
    for part, start, own in table.spread(titled):
        rows = rows_of(part)
        columns = [rows.number(each.column, lenient=each.blank is not None) for each in numbers]
        # Without a title, only a row with the largest of some column can be the sum of the rest.
        largest = [each.add(column, own) for each, column in zip(addends, columns, strict=True) if len(part)]
        found = np.unique(np.concatenate([own, *largest]))
        for each, column in zip(addends, columns, strict=True):
            each.suspects += column[found].tolist()
        gaps = [each.gaps().on(rows)[found] != 0 for each in features if isinstance(each, Category) and len(found)]
        suspects.append(start + found)
        is_empty.append(np.all([np.ones(len(found), bool), *gaps], axis=0))
    return _among(np.concatenate(suspects), titled, np.concatenate(is_empty), addends)


def _among(suspects: Ints, titled: Ints, is_empty: Bools, addends: Sequence["_Addends"]) -> Ints:
    has_title = np.isin(suspects, titled)
    is_sum, adds_up = np.zeros(len(suspects), bool), np.zeros(len(suspects), bool)
    for column in addends:
        sums, means = column.sums_and_means(has_title)
        is_empty &= sums | means | np.isnan(column.suspects)
        is_sum |= sums
        # Among numbers of both signs, a real one often equals the sum of the rest.
        if max(column.signs) > FEWEST_ADDED and not min(column.signs):
            adds_up |= sums
    return suspects[(is_empty & adds_up) | (has_title & (is_empty | is_sum))]


def _titled(table: Columns) -> Ints:
    """The rows with a title, in a column that has one at the table's end. Average is none if it recurs, as a grade."""
    titled = [NO_ROWS]
    for name in (each for each in table.names[:TITLE_COLUMNS] if table.names.count(each) == 1):
        if not any(_is_title(table.text(row, name)) for row in range(len(table) - LAST_ROWS, len(table))):
            continue
        found = defaultdict(list)
        for part, start, _ in table.spread():
            column = part.categories(name)
            for row in np.flatnonzero(np.array([_is_title(str(each)) for each in column.values], bool)[column.codes]):
                found[str(column.values[column.codes[row]])].append(start + row)
        titled += [np.array(rows) for text, rows in found.items() if len(rows) == 1 or _SUM.fullmatch(text)]
    return np.unique(np.concatenate(titled))


def _is_title(text: str) -> bool:
    return bool(_SUM.fullmatch(text) or _MEAN.fullmatch(text))


@dataclass
class _Addends:
    """A column's untitled numbers so far, with their `running` total at each title, and the values of `suspects`."""

    total: float = 0
    count: int = 0
    magnitude: float = 0
    signs: Ints = field(default_factory=lambda: np.zeros(2, np.int64))
    running: list[float] = field(default_factory=list)
    suspects: list[float] = field(default_factory=list)

    @np.errstate(all="ignore")
    def add(self, values: Floats, titled: Ints) -> Ints:
        """Take in more rows, and give the position of the largest."""
        is_left_out = np.isnan(values)
        is_left_out[titled] = True
        own = np.where(is_left_out, 0, values) if is_left_out.any() else values
        self.running += (self.total + np.cumsum(own)[titled]).tolist() if len(titled) else []
        sizes = np.abs(own)
        self.total, self.magnitude = self.total + own.sum(), self.magnitude + sizes.sum()
        self.count += len(own) - int(np.count_nonzero(is_left_out))
        self.signs += np.count_nonzero(values > 0), np.count_nonzero(values < 0)
        return np.array([sizes.argmax()])

    @np.errstate(all="ignore")
    def sums_and_means(self, titled: Bools) -> tuple[Bools, Bools]:
        """Which suspects are the sum of the untitled rows, or of those since the last title, and which their mean."""

        def equal(values: Floats, sums: Floats) -> Bools:
            """But for a spreadsheet's rounding."""
            return np.asarray((np.abs(values - sums) <= 2e-4 * np.abs(values)) & (values != 0))

        values = np.array(self.suspects)
        is_sum = equal(values, self.total - np.where(titled, 0, values))
        is_sum[titled] |= equal(values[titled], np.diff(self.running, prepend=0))
        return is_sum, np.abs(values * self.count - self.total) <= 0.02 * self.magnitude
