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

    def _terms(self, tally: Tally) -> tuple[Floats, Floats, Floats]:
        """At each split: the mass before it, its term as the end of the flags, and as the end of the reviews."""
        tp, fp = tally.sums[:2].astype(np.float64)
        mass = tp + fp
        return mass, self.review * mass - self.loss * fp, self.gain * tp - self.review * mass

    def _starts(self, mass: Floats) -> Ints:
        return np.searchsorted(mass, mass - self.most * (1 + ROUNDING))

    def _slack(self, mass: Floats) -> float:
        return float(ROUNDING * mass[-1] * (abs(self.gain) + abs(self.loss) + self.review))

    def best(self, tally: Tally) -> tuple[int, int]:
        """The splits i and j. Among equals, the fewest rows get past the lower cut-off, and then the fewest reviews."""
        mass, of_flags, of_reviews = self._terms(tally)
        starts, slack = self._starts(mass), self._slack(mass)
        totals = of_reviews + window_maxima(of_flags, starts, np.arange(len(mass)))
        last = int(np.argmax(totals >= totals.max() - slack))
        window = of_flags[starts[last] : last + 1]
        return int(starts[last] + np.flatnonzero(window >= window.max() - slack)[-1]), last

    def promising(self, tally: Tally) -> Bools:
        """The steps of an outline that could hold either cut-off."""
        mass, of_flags, of_reviews = self._terms(tally)
        first, last = self.best(tally)
        to_beat = of_flags[first] + of_reviews[last] - self._slack(mass)
        (tp, fp), steps = tally.steps[:2], np.arange(len(tally))
        flags = of_flags[:-1] + self.review * tp + max(self.review - self.loss, 0) * fp
        reviews = of_reviews[:-1] + max(self.gain - self.review, 0) * tp
        starts = np.maximum(self._starts(mass)[:-1] - 1, 0)
        ends = np.searchsorted(starts, steps, "right") - 1
        as_last, as_first = reviews + window_maxima(flags, starts, steps), flags + window_maxima(reviews, steps, ends)
        return np.asarray(np.maximum(as_last, as_first) >= to_beat)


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
