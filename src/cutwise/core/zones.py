"""The best two cut-offs when the rows between them go to a review, exactly, without trying every pair.

With i steps flagged and the steps from i to j reviewed, the total is a term in i plus a term in j. So each j needs only
the best i in the window that the limit on reviews allows.
"""

import math
from dataclasses import dataclass

import numpy as np

from cutwise.core.arrays import Bools, Floats, Ints
from cutwise.core.goals import ROUNDING
from cutwise.core.tally import Tally


@dataclass(frozen=True)
class ZoneProblem:
    """The `gain` of finding a positive, the `loss` of a false alarm, the cost of a `review`, and the `most` reviews."""

    gain: float
    loss: float
    review: float
    most: float = math.inf

    def terms(self, tp: Floats, fp: Floats) -> tuple[Floats, Floats]:
        """At each of some splits: its term as the end of the flags, and as the end of the reviews."""
        return self.review * (tp + fp) - self.loss * fp, self.gain * tp - self.review * (tp + fp)

    def best(self, tally: Tally) -> tuple[int, int]:
        tp, fp = tally.sums[:2].astype(np.float64)
        return best_pair(tp + fp, *self.terms(tp, fp), 0, self.most) or (0, 0)

    def promising(self, tally: Tally) -> Bools:
        """The steps of an outline that could hold either cut-off."""
        mass, (of_flags, of_reviews) = tally.sums[:2].sum(axis=0), self.terms(*tally.sums[:2].astype(np.float64))
        first, last = self.best(tally)
        to_beat = of_flags[first] + of_reviews[last] - _slack(of_flags, of_reviews)
        (tp, fp), steps = tally.steps[:2], np.arange(len(tally))
        flags = of_flags[:-1] + self.review * tp + max(self.review - self.loss, 0) * fp
        reviews = of_reviews[:-1] + max(self.gain - self.review, 0) * tp
        starts = np.maximum(_starts(mass, self.most)[:-1] - 1, 0)
        ends = np.searchsorted(starts, steps, "right") - 1
        as_last, as_first = reviews + window_maxima(flags, starts, steps), flags + window_maxima(reviews, steps, ends)
        return np.asarray(np.maximum(as_last, as_first) >= to_beat)


def best_pair(mass: Floats, of_flags: Floats, of_reviews: Floats, least: float, most: float) -> tuple[int, int] | None:
    """The splits i and j with the highest sum of terms, which have from `least` to `most` of the mass between them.

    A split that is not allowed has a term of minus infinity. Among equals, the fewest rows get past the lower cut-off,
    and then the fewest are reviewed.
    """
    starts, ends = np.zeros(len(mass), np.int64), np.arange(len(mass))
    if least or most < math.inf:
        starts = _starts(mass, most)
        ends = np.minimum(np.searchsorted(mass, mass - least * (1 - ROUNDING), "right") - 1, ends)
        best_flags = np.where(starts <= ends, window_maxima(of_flags, starts, np.maximum(ends, starts)), -np.inf)
    else:
        best_flags = np.maximum.accumulate(of_flags)
    totals = of_reviews + best_flags
    if totals.max() == -np.inf:
        return None
    slack = _slack(of_flags, of_reviews)
    last = int(np.argmax(totals >= totals.max() - slack))
    window = of_flags[starts[last] : ends[last] + 1]
    return int(starts[last] + np.flatnonzero(window >= window.max() - slack)[-1]), last


def _starts(mass: Floats, most: float) -> Ints:
    return np.searchsorted(mass, mass - most * (1 + ROUNDING))


def _slack(*terms: Floats) -> float:
    return float(ROUNDING * sum(np.abs(each[each > -np.inf]).max() for each in terms))


def window_maxima(values: Floats, starts: Ints, ends: Ints) -> Floats:
    """The largest value from each start to its end. Two overlapping runs of a power of two cover any window.

    >>> window_maxima(np.array([3.0, 1, 2, 0]), np.array([0, 1, 3]), np.array([2, 3, 3])).tolist()
    [3.0, 2.0, 0.0]
    """
    found, levels = np.empty(len(starts)), np.frexp(ends - starts + 1)[1] - 1
    for level in range(levels.max() + 1):
        here, width = levels == level, 1 << level
        found[here] = np.maximum(values[starts[here]], values[ends[here] - width + 1])
        values = np.maximum(values[:-width], values[width:])
    return found
