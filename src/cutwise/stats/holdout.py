"""What a way of choosing gives on rows that it has not seen: two-fold cross-validation on the tally."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from cutwise.core.arrays import Array, Floats, Ints
from cutwise.core.clusters import Clusters
from cutwise.core.goals import Crossing
from cutwise.core.metrics import Confusion
from cutwise.core.search import Problem, preferred
from cutwise.core.tally import Tally
from cutwise.stats.smoothing import smooth_split

AT_A_PEAK = 2 / 3

Halving: TypeAlias = Callable[[np.random.Generator], Floats]
"""Draws the share of each class in each step that goes to one half."""


def optimism(
    tally: Tally, problem: Problem, grid: Floats | None, clusters: Clusters | None, *, smooth: bool
) -> Floats | None:
    """How many more of each class a cut-off flags among the rows that chose it than among as many new ones.

    `grid` has the signed cut-offs to choose among, if not all, from the highest down. Only the gap between the
    halves is used, so halves that pick another part of the curve do not drag the counts there. Smaller folds would
    often all pick the sample's own optimum, and see no gap. A class of one row, or of one subject, cannot be halved.
    """
    if grid is not None:
        grid = grid[np.unique(tally.splits(grid), return_index=True)[1]]
    # Optimism falls as n**(-2/3) at the peak of a jagged curve, and else as 1/n.
    rate = AT_A_PEAK if not smooth and _is_at_a_peak(tally, problem) else 1
    return excess(tally, lambda half: _pick(half, problem, grid, smooth), clusters, rate, 15 if smooth else 50)


def excess(
    tally: Tally, pick: Callable[[Tally], Any], clusters: Clusters | None, rate: float, repeats: int = 50
) -> Floats | None:
    """The same for any way to `pick` a signed cut-off, or an array of them, whose optimism falls at this `rate`."""
    halving = _by_subjects(tally, clusters) if clusters else _by_rows(tally)
    if halving is None:
        return None
    steps, rng, gaps = tally.steps, np.random.default_rng(0), []
    for _ in range(repeats):
        shares = halving(rng)
        halves = [_at_full_size(steps, each) for each in (shares, 1 - shares)]
        for choosing, held in (halves, halves[::-1]):
            used = choosing.any(axis=0)
            if (cutoff := pick(Tally.of_steps(tally.high[used], tally.low[used], choosing[:, used]))) is not None:
                gap = Tally.of_steps(tally.high, tally.low, (choosing - held)[:2])
                gaps.append(gap.sums[:, tally.splits(cutoff)])
    # The whole sample is twice a half.
    halved = (clusters.share if clusters else 1) / 2
    return np.asarray(np.mean(gaps, axis=0) * halved**rate) if gaps else None


def less_excess(at: Confusion, excess: Floats) -> Confusion:
    """The counts with so many fewer of each class flagged."""
    sizes = np.array([at.positives, at.negatives])
    tp, fp = np.clip([at.tp, at.fp] - (excess / sizes).round(12) * sizes, 0, sizes).tolist()
    return Confusion(tp, fp, at.positives - tp, at.negatives - fp, at.prevalence)


def _by_rows(tally: Tally) -> Halving | None:
    rows = _rows(tally)
    if rows.sum(axis=1).min() < 2:
        return None
    return lambda rng: np.stack([_half(each, rng) for each in rows]) / np.maximum(rows, 1)


def _by_subjects(tally: Tally, clusters: Clusters) -> Halving | None:
    has_class = np.array([clusters.totals(each) > 0 for each in (clusters.is_positive, ~clusters.is_positive)])
    if has_class.sum(axis=1).min() < 2:
        return None
    cells = tally.steps_of(clusters.scores) + len(tally) * ~clusters.is_positive
    whole = np.bincount(cells, clusters.masses, 2 * len(tally))

    def halving(rng: np.random.Generator) -> Floats:
        while True:
            chosen = rng.integers(2, size=len(has_class.T), dtype=np.bool_)
            if has_class[:, chosen].any(axis=1).all() and has_class[:, ~chosen].any(axis=1).all():
                half = np.bincount(cells, clusters.masses * chosen[clusters.codes], len(whole))
                shares: Floats = np.divide(half, whole, out=np.full(len(whole), 0.5), where=whole > 0)
                return shares.reshape(2, -1)

    return halving


def _is_at_a_peak(tally: Tally, problem: Problem) -> bool:
    at = tally.confusion(prevalence=problem.prevalence)
    peaks = replace(problem, limits=()).optima(at)
    return not isinstance(problem.goal, Crossing) and bool(problem.allows(at[peaks]).any())


def _pick(tally: Tally, problem: Problem, grid: Floats | None, smooth: bool) -> float | None:
    """The signed cut-off that is chosen, in the middle of its gap; None if none meets the limits."""
    splits = np.arange(len(tally) + 1) if grid is None else tally.splits(grid)
    if smooth:
        found = np.flatnonzero(splits == smooth_split(tally, problem, grid))
    else:
        found = problem.optima(tally.confusion(splits, problem.prevalence))
    if not len(found):
        return None
    best = found[preferred(tally.confusion(splits[found]))]
    if grid is not None:
        return float(grid[best])
    return sum(each.item() / 2 for each in tally.gaps(splits[[best]])) if best else math.inf


def _rows(tally: Tally) -> Ints:
    """The rows of each class in each step; with weights, the number of equal rows that would vary as much."""
    if not tally.weighted:
        return tally.steps
    weights, squares = tally.steps[:2], tally.steps[2:]
    rows = np.divide(weights**2, squares, out=np.ones_like(weights), where=squares > 0)
    return np.where(weights > 0, rows.round().clip(1, 2**40), 0).astype(np.int64)


def _at_full_size(steps: Array, shares: Floats) -> Floats:
    """A share of each step, scaled up to the whole sample's classes so that a limit on a count means the same."""
    scales = steps[:2].sum(axis=1, keepdims=True) / (steps[:2] * shares).sum(axis=1, keepdims=True)
    return np.asarray(steps * np.tile(shares * scales, (len(steps) // 2, 1)))


def _half(counts: Ints, rng: np.random.Generator) -> Ints:
    """About half of one class's rows, drawn at random: neither none nor all."""
    while True:
        half = rng.binomial(counts, 0.5)
        if 0 < half.sum() < counts.sum():
            return half
