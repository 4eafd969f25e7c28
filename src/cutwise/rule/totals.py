"""A spreadsheet's row of totals, which is nobody to decide on."""

import re
from collections.abc import Sequence

import numpy as np

from cutwise.core.arrays import Bools, Floats
from cutwise.core.columns import Columns
from cutwise.scoring.backend import InMemory
from cutwise.scoring.effects import Category, Effect

_TITLE = re.compile(
    r"((grand|overall) )?(totals?|sum|average|mean)( g[eé]n[eé]ral| geral)?:?|"
    r"(gesamt|summe|gesamtsumme|gesamtergebnis|totale|totaal|totalt|suma|razem|toplam|итого|всего|合计|总计|合計|합계):?",
    re.IGNORECASE,
)
TITLE_COLUMNS = 3
FEWEST_ADDED = 20
"""Without a title, a sum of fewer numbers could be a coincidence."""
LAST_ROWS = 2


def rows_of_totals(features: Sequence[Effect], columns: Columns, rows: InMemory) -> Bools:
    """The rows that add up many others, or end the table under a title such as Total, and hold nothing of their own.

    In such a row each number is blank, or the sum or the mean of the rest, and each level is blank or unknown. So a
    customer who happens to be called Total is decided.
    """
    is_sum, adds_up = np.zeros(len(columns), bool), np.zeros(len(columns), bool)
    is_empty = np.ones(len(columns), bool)
    if len(columns) < 3:
        return is_sum
    for feature in features:
        if isinstance(feature, Category):
            is_empty &= feature.gaps().on(rows) != 0
            continue
        values = rows.number(feature.column, lenient=feature.blank is not None)
        sums, means = _sums_and_means(values)
        is_empty &= sums | means | np.isnan(values)
        is_sum |= sums
        if np.count_nonzero(np.abs(values) > 0) > FEWEST_ADDED:
            adds_up |= sums
    totals = is_empty & adds_up
    titled = [name for name in columns.names[:TITLE_COLUMNS] if columns.names.count(name) == 1]
    for row in range(len(columns) - LAST_ROWS, len(columns)):
        if (is_empty[row] or is_sum[row]) and not totals[row]:
            totals[row] = any(_TITLE.fullmatch(columns.text(row, name)) for name in titled)
    return totals


def _sums_and_means(values: Floats) -> tuple[Bools, Bools]:
    """Which values are the sum of all the others, and which their mean, but for a spreadsheet's rounding."""
    with np.errstate(all="ignore"):
        total, size = np.nansum(values), np.nansum(np.abs(values))
        is_sum = np.abs(2 * values - total) <= 2e-4 * np.abs(values)
        is_mean = np.abs(values * np.count_nonzero(~np.isnan(values)) - total) <= 0.02 * size
    return is_sum & (values != 0), is_mean
