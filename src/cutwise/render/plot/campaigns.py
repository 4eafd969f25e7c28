"""The figures of scorecards and campaigns, which run along the share of the rows that is flagged."""

import numpy as np
from matplotlib.axes import Axes

from cutwise.core.metrics import Confusion
from cutwise.render.plot.frame import Drawable, about, as_choice
from cutwise.render.plot.series import lines
from cutwise.report.blocks import Lines

MOST_POINTS = 100
FLAGGED = "Share of the rows flagged"


def _drawn(result: Drawable, drawn: Lines, ax: Axes | None) -> Axes:
    return lines(drawn, ax, about(as_choice(result).curve))


def _points(result: Drawable) -> Confusion:
    return as_choice(result).points(MOST_POINTS).confusion


def gains(result: Drawable, ax: Axes | None = None) -> Axes:
    """The share of the positives that is found, against the share of the rows that is flagged."""
    at = _points(result)
    series = {"by the score": (at.flag_rate, at.sensitivity), "a perfect score": ([0, at.precision[-1], 1], [0, 1, 1])}
    chance = {"at random": ([0, 1], [0, 1])}
    return _drawn(
        result,
        Lines("Cumulative gains", FLAGGED, "Share of the positives found", series, in_percent="xy", references=chance),
        ax,
    )


def lift(result: Drawable, ax: Axes | None = None) -> Axes:
    """How many times commoner positives are among the flagged than among all, from the first hundredth of the rows."""
    at = _points(result)
    at = at[at.flag_rate >= 0.01]
    series, chance = {"by the score": (at.flag_rate, at.lift)}, {"at random": ([0, 1], [1, 1])}
    return _drawn(result, Lines("Lift", FLAGGED, "Lift", series, in_percent="x", references=chance), ax)


def ks(result: Drawable, ax: Axes | None = None) -> Axes:
    """Each class's share that is flagged, with the widest gap between them."""
    at = _points(result)
    series = {"positives": (at.flag_rate, at.sensitivity), "negatives": (at.flag_rate, at.fpr)}
    widest = {f"KS {as_choice(result).curve.ks:.3f}": float(at.flag_rate[np.argmax(np.abs(at.youden))])}
    return _drawn(
        result,
        Lines("Kolmogorov-Smirnov", FLAGGED, "Share of the class flagged", series, in_percent="xy", marks=widest),
        ax,
    )
