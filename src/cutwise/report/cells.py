"""A table's cells as text, the same in every format that shows text."""

import math

from cutwise.core.metrics import in_words
from cutwise.core.text import UNDEFINED, exactly, percent
from cutwise.report.blocks import Cell, Column, Kind, Row
from cutwise.stats.interval import Interval


def cell_text(cell: Cell, column: Column, row: Row, *, tight: bool = False) -> str:
    """`tight` rounds the ends of a share's interval that stands beside its value."""
    kind = column.kind or row.kind
    if not isinstance(cell, Interval):
        return cell if isinstance(cell, str) else number_text(cell, kind)
    low, high = number_text(cell.low, kind).removesuffix("%"), number_text(cell.high, kind)
    if column.interval == "bounds":
        return f"{low}-{high}" if tight and kind == "odds" else f"{low} to {high}"
    if tight and kind == "share":
        between = " to " if cell.low < 0 else "-"
        return f"{number_text(cell.value, kind)} ({100 * cell.low:z.0f}{between}{100 * cell.high:z.0f})"
    if tight and kind == "index" and cell.low >= 0:
        return f"{number_text(cell.value, kind)} ({low}-{high})"
    return f"{number_text(cell.value, kind)} ({low} to {high})"


def number_text(value: float | None, kind: Kind) -> str:
    if kind == "cutoff":
        return exactly(value)
    if value is None or math.isnan(value):
        return UNDEFINED
    match kind:
        case "fine share":
            return percent(value, 3)
        case "change":
            return f"{value:+.3f}"
        case "coefficient":
            return f"{value:.3g}"
        case "odds":
            return _odds(value)
        case "p":
            return "<0.0001" if value < 0.0001 else f"{value:.4f}"
        case "vif":
            return f"{value:.1f}" if value < 100 else f"{value:,.0f}"
        case "text":
            return str(value)
    return in_words(value, kind)


def _odds(ratio: float) -> str:
    """A ratio that is near 1 only because its feature's unit is small keeps the digits that tell it from 1."""
    if not 0 < abs(ratio - 1) < 0.01:
        return f"{ratio:.4g}"
    return f"{ratio:.{min(1 - math.floor(math.log10(abs(ratio - 1))), 10)}f}"
