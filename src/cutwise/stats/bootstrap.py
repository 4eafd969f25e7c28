"""The exact stratified bootstrap of a best cut-off, at a cost that barely grows with the number of rows.

A resample is drawn lazily: halve a range of the tally, draw how many of its rows fall in each half, and go on
only with the halves that could still hold that resample's optimum. All resamples advance together.
"""

import numpy as np

from cutwise.core.arrays import Floats, Ints
from cutwise.core.goals import ROUNDING
from cutwise.core.metrics import Confusion
from cutwise.core.search import Problem
from cutwise.core.tally import Tally


def resampled_splits(tally: Tally, problem: Problem, resamples: int, rng: np.random.Generator) -> Ints:
    """The best split of each resample in which one meets the limits: the first after its last flagged row."""

    def confusion(points: Ints) -> Confusion:
        tp, fp = points[1:].astype(np.float64)
        return Confusion(tp, fp, tally.positives - tp, tally.negatives - fp, problem.prevalence)

    best = np.full(resamples, -np.inf)
    leaders = []
    slack = ROUNDING * problem.unit(problem.goal.merit(tally.confusion([0, -1], problem.prevalence)))

    def to_beat(owners: Ints) -> Floats:
        return np.asarray(np.minimum(best - slack, best * (1 - ROUNDING * np.sign(best)))[owners])

    def consider(owners: Ints, points: Ints) -> None:
        merit = problem.merit(confusion(points))
        np.fmax.at(best, owners, merit)
        leading = np.flatnonzero(merit >= to_beat(owners))
        leaders.append((owners[leading], merit[leading], points[:, leading]))

    # A point is a split with the resample's tp and fp there. A range runs from a start to an end.
    owners = np.arange(resamples)
    starts = np.zeros((3, resamples), np.int64)
    ends = starts + np.array([[len(tally)], [tally.positives], [tally.negatives]])
    consider(owners, starts)
    consider(owners, ends)
    while True:
        sizes = ends - starts
        live = (sizes[0] > 1) & (sizes[1] + sizes[2] > 0)
        live &= problem.may_reach(confusion(starts), confusion(ends), to_beat(owners))
        if not live.any():
            break
        owners, starts, sizes = (each.compress(live, axis=-1) for each in (owners, starts, sizes))
        middles = starts.copy()
        middles[0] += sizes[0] // 2
        for kind in (1, 2):
            sums = tally.sums[kind - 1]
            before = sums[starts[0]]
            share = (sums[middles[0]] - before) / np.maximum(sums[starts[0] + sizes[0]] - before, 1)
            middles[kind] += rng.binomial(sizes[kind], share)
        consider(owners, middles)
        owners, starts, ends = (
            np.tile(owners, 2),
            np.hstack([starts, middles]),
            np.hstack([middles, starts + sizes]),
        )

    owners, merit, points = (np.concatenate(each, axis=-1) for each in zip(*leaders, strict=True))
    tied = merit >= to_beat(owners)
    owners, (splits, tp, fp) = owners[tied], points[:, tied]
    order = np.lexsort((splits, -tp, fp, owners))
    return np.asarray(splits[order][np.unique(owners[order], return_index=True)[1]])
