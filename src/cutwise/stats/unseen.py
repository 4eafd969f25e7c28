"""The weight of a row that the sample could have held, and happens not to.

A band of scores with few labels and no positive among them may hide many positives, each as heavy as the band's
negatives. Where negatives were undersampled, the negatives are as heavy and hide nothing. What tells the two apart is
how the weights of the classes compare where both occur side by side. So an unseen positive weighs what the negatives at
its score do, times that ratio; and an unseen negative likewise.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cutwise.core.arrays import Bools, Floats
from cutwise.core.curve import FEW_SCORES, Curve
from cutwise.core.decimals import shortest_between
from cutwise.core.metrics import Confusion, Number

NEAREST_PAIRS = 9
"""The ratio of the classes' weights is the median of this many, as a pair may straddle the edge of a band."""

POOLED_ROWS = 30
"""Weights are averaged over this many neighbouring rows, so that one stray weight does not pass for a band."""


@dataclass(frozen=True, eq=False)
class UnseenWeights:
    """What a positive and a negative would weigh in each step of a curve, beside the step's own rows and mass."""

    high: Floats
    low: Floats
    rows: Floats
    masses: Floats
    positive: Floats
    negative: Floats

    @classmethod
    def of(cls, curve: Curve) -> "UnseenWeights":
        outline = curve.outline
        masses = outline.steps[:2].astype(np.float64)
        filled = (masses > 0).any(axis=0)
        masses = np.where(masses > 0, masses, np.nan)[:, filled]
        weights = np.clip(np.diff(outline.squares)[:, filled] / masses, masses / curve.subject.rows, masses)
        rows = np.nansum(masses / weights, axis=0)
        if len(outline) <= FEW_SCORES and rows.sum() < curve.subject.rows * (1 - 1e-6):
            # Unequal weights share a step, as in a curve of decisions, so its classes may be from different bands.
            weights[:] = np.fmax(*weights)
        positive = _filled_in(*weights)
        negative = _filled_in(*weights[::-1, ::-1])[::-1]
        return cls(outline.high[filled], outline.low[filled], rows, np.nansum(masses, axis=0), positive, negative)

    def heaviest(self, signed_cutoffs: Number) -> Confusion:
        """For each cell of the confusion matrix, the most that one more row in it could weigh.

        A band may begin anywhere between two rows, so the weight passes gradually from that of one to the other's.
        """

        def up_to(cutoffs: Number, scores: Floats, weights: Floats, rows: Floats) -> Number:
            heaviest = _heaviest_so_far(weights, rows)
            return np.fmin(np.abs(np.interp(cutoffs, scores, heaviest)), heaviest[-1])

        classes = (self.positive, self.negative)
        tp, fp = (up_to(-signed_cutoffs, -self.high, weights, self.rows) for weights in classes)
        fn, tn = (up_to(signed_cutoffs, self.low[::-1], weights[::-1], self.rows[::-1]) for weights in classes)
        return Confusion(tp, fp, fn, tn)

    def span(self, steps: Bools) -> Floats:
        """The lowest and the highest signed score of some steps, rounded outward by up to 2% of their distance."""
        ends = np.array([self.low[steps][-1], -self.high[steps][0]])
        room = -(ends / 50).sum()
        low, negated_high = shortest_between(ends - room, ends) if room else ends
        return np.array([low, -negated_high])


def _filled_in(own: Floats, other: Floats) -> Floats:
    """One class's weight in every step, from both classes' weights, which are NaN in the steps that lack the class.

    The steps run from where the class is common to where it is rare. A row is paired with the one before it rather
    than the one after, so that a heavy band that begins after it does not make its class look light.
    """
    before, after = np.append(np.nan, other[:-1]), np.append(other[1:], np.nan)
    ratios = own / np.select([other > 0, before > 0], [other, before], after)
    pairs = np.flatnonzero(~np.isnan(ratios))
    if not len(pairs):
        return np.fmax(own, other)
    nearest = sliding_window_view(np.pad(ratios[pairs], NEAREST_PAIRS // 2, "symmetric"), NEAREST_PAIRS)
    return np.where(np.isnan(own), other * np.interp(np.arange(len(own)), pairs, np.median(nearest, axis=1)), own)


def _heaviest_so_far(weights: Floats, rows: Floats) -> Floats:
    """Up to each step, the highest typical weight, sum(w**2) / sum(w), of a run of neighbouring rows."""
    counts, masses, squares = (np.append(0, np.cumsum(rows * weights**power)) for power in range(3))
    starts = np.maximum(np.searchsorted(counts, counts[1:] - POOLED_ROWS + 0.5, "right") - 1, 0)
    with np.errstate(invalid="ignore", divide="ignore"):
        typical = (squares[1:] - squares[starts]) / (masses[1:] - masses[starts])
    return np.fmin(np.fmax.accumulate(typical), np.maximum.accumulate(weights))
