"""A spreadsheet's rows of totals, which are nobody to decide on."""

import re
from collections.abc import Sequence

import numpy as np

from cutwise.core.arrays import Bools, Floats
from cutwise.core.columns import Columns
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


def rows_of_totals(features: Sequence[Effect], columns: Columns, rows: InMemory) -> Bools:
    """The rows that add up many others, or have a title such as Total, and hold nothing of their own.

    In such a row each number is blank, or the sum or the mean of the rest, and each level is blank or unknown. So a
    customer who happens to be called Total is decided.
    """
    is_sum, adds_up = np.zeros(len(columns), bool), np.zeros(len(columns), bool)
    if len(columns) < 3:
        return is_sum
    titled, is_empty = _titled(columns), np.ones(len(columns), bool)
    for feature in features:
        if isinstance(feature, Category):
            is_empty &= feature.gaps().on(rows) != 0
            continue
        values = rows.number(feature.column, lenient=feature.blank is not None)
        sums, means = _sums_and_means(values, titled)
        is_empty &= sums | means | np.isnan(values)
        is_sum |= sums
        # Among numbers of both signs, a real one often equals the sum of the rest.
        signs = np.count_nonzero(values > 0), np.count_nonzero(values < 0)
        if max(signs) > FEWEST_ADDED and not min(signs):
            adds_up |= sums
    return (is_empty & adds_up) | (titled & (is_empty | is_sum))


def _titled(columns: Columns) -> Bools:
    """The rows with a title, in a column that has one at the table's end. Average is none if it recurs, as a grade."""
    titled = np.zeros(len(columns), bool)
    for name in (each for each in columns.names[:TITLE_COLUMNS] if columns.names.count(each) == 1):
        last = [columns.text(row, name) for row in range(len(columns) - LAST_ROWS, len(columns))]
        if any(_SUM.fullmatch(text) or _MEAN.fullmatch(text) for text in last):
            column = columns.categories(name)
            sizes = zip(map(str, column.values), np.bincount(column.codes, minlength=len(column.values)), strict=True)
            titles = [bool(_SUM.fullmatch(text) or (size == 1 and _MEAN.fullmatch(text))) for text, size in sizes]
            titled |= np.array(titles)[column.codes]
    return titled


@np.errstate(all="ignore")
def _sums_and_means(values: Floats, titled: Bools) -> tuple[Bools, Bools]:
    """Which values are the sum of the untitled rows, or of those since the last title, and which their mean."""
    own = np.where(titled | np.isnan(values), 0, values)
    total, count = own.sum(), np.count_nonzero(~titled & ~np.isnan(values))

    def equal(values: Floats, sums: Floats) -> Bools:
        """But for a spreadsheet's rounding."""
        return np.asarray((np.abs(values - sums) <= 2e-4 * np.abs(values)) & (values != 0))

    is_sum = equal(values, total - own)
    if titled.any():
        is_sum[titled] |= equal(values[titled], np.diff(np.cumsum(own)[titled], prepend=0))
    return is_sum, np.abs(values * count - total) <= 0.02 * np.abs(own).sum()
