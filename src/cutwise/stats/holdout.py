"""What a way of choosing gives on rows that it has not seen: two-fold cross-validation on the tally."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from cutwise.core.arrays import Bools, Floats, Ints
from cutwise.core.clusters import Clusters
from cutwise.core.goals import ROUNDING, Crossing
from cutwise.core.metrics import Confusion
from cutwise.core.search import Problem
from cutwise.core.tally import Tally
from cutwise.stats.smoothing import smooth_split

AT_A_PEAK = 2 / 3

REPEATS = 50

Halving: TypeAlias = Callable[[np.random.Generator, int], Floats]
"""Draws, so many times, the share of each class in each step that goes to one half."""


def optimism(
    tally: Tally, problem: Problem, grid: Floats | None, clusters: Clusters | None, *, smooth: bool
) -> Floats | None:
    """How many more of each class a cut-off flags among the rows that chose it than among as many new ones.

    `grid` has the signed cut-offs to choose among, if not all, from the highest down. Only the gap between the
    halves is used, so halves that pick another part of the curve do not drag the counts there. Smaller folds would
    often all pick the sample's own optimum, and see no gap. A class of one row, or of one subject, cannot be halved.
    """

    def pick(steps: Floats) -> Ints:
        if smooth:
            return np.array([[_smooth_split(tally, each, problem, grid)] for each in steps])
        return _best_splits(problem, counts_of(steps, problem.prevalence), candidates_in(tally, grid))[:, None]

    # Optimism falls as n**(-2/3) at the peak of a jagged curve, and else as 1/n.
    rate = AT_A_PEAK if not smooth and _is_at_a_peak(tally, problem) else 1
    found = excess(tally, pick, clusters, rate, 15 if smooth else REPEATS)
    return None if found is None else found[:, 0]


def excess(
    tally: Tally, pick: Callable[[Floats], Ints], clusters: Clusters | None, rate: float, repeats: int = REPEATS
) -> Floats | None:
    """The same for any way to choose, whose optimism falls at this `rate`. It has a column for each cut-off.

    `pick` takes the steps of many halves, each scaled up to the whole sample so that a limit on a count means the same.
    For each half it gives the split of each cut-off, or -1 if no choice meets the limits.
    """
    halving = _by_subjects(tally, clusters) if clusters else _by_rows(tally)
    if halving is None:
        return None
    # One seed for every table would give every table the same chance error, which is a bias.
    seed = np.flatnonzero(tally.steps[0]).sum()
    steps, shares = tally.steps, halving(np.random.default_rng(seed), repeats)
    shares = np.concatenate([shares, 1 - shares])
    shares *= steps[:2].sum(axis=1, keepdims=True) / (steps[:2] * shares).sum(axis=2, keepdims=True)
    halves = steps * np.tile(shares, (len(steps) // 2, 1))
    splits = pick(halves)
    chosen = np.flatnonzero(splits[:, 0] >= 0)
    if not len(chosen):
        return None
    gaps = (halves - np.roll(halves, repeats, axis=0))[chosen, :2]
    is_flagged = np.arange(len(tally))[:, None] < splits[chosen, None]
    # The whole sample is twice a half.
    halved = (clusters.share if clusters else 1) / 2
    return np.asarray((gaps @ is_flagged.astype(np.float64)).mean(axis=0) * halved**rate)


def counts_of(steps: Floats, prevalence: float | None) -> Confusion:
    """The counts at every split of each of many tallies."""
    sums = np.zeros((2, len(steps), steps.shape[2] + 1))
    np.cumsum(steps[:, :2].swapaxes(0, 1), axis=2, out=sums[:, :, 1:])
    tp, fp = sums
    return Confusion(tp, fp, tp[:, -1:] - tp, fp[:, -1:] - fp, prevalence)


def candidates_in(tally: Tally, grid: Floats | None) -> Bools:
    """Which of a tally's splits may be chosen: all, or those of a grid of signed cut-offs."""
    splits = np.arange(len(tally) + 1)
    return np.ones(len(splits), bool) if grid is None else np.isin(splits, tally.splits(grid))


def less_excess(at: Confusion, excess: Floats) -> Confusion:
    """The counts with so many fewer of each class flagged."""
    sizes = np.array([at.positives, at.negatives])
    tp, fp = np.clip([at.tp, at.fp] - (excess / sizes).round(12) * sizes, 0, sizes).tolist()
    return replace(at, tp=tp, fp=fp, fn=at.positives - tp, tn=at.negatives - fp)


def _by_rows(tally: Tally) -> Halving | None:
    rows = _rows(tally)
    if rows.sum(axis=1).min() < 2:
        return None
    return lambda rng, repeats: np.stack([_halves(each, rng, repeats) for each in rows], axis=1) / np.maximum(rows, 1)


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

    return lambda rng, repeats: np.array([halving(rng) for _ in range(repeats)])


def _is_at_a_peak(tally: Tally, problem: Problem) -> bool:
    at = tally.confusion(prevalence=problem.prevalence)
    peaks = replace(problem, limits=()).optima(at)
    return not isinstance(problem.goal, Crossing) and bool(problem.allows(at[peaks]).any())


def _best_splits(problem: Problem, halves: Confusion, is_candidate: Bools) -> Ints:
    """The split that the search would choose on each half. Where a half has no rows, it is in the middle of the gap."""
    merit = np.where(is_candidate, problem.merit(halves), np.nan)
    best = np.fmax.reduce(merit, axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):
        tied = (merit == best) | (merit >= best - ROUNDING * np.maximum(np.abs(best), 1))
    every = np.arange(len(merit))
    tied &= halves.fp == halves.fp[every, tied.argmax(axis=1), None]
    tied &= halves.tp == np.where(tied, halves.tp, -1).max(axis=1, keepdims=True)
    middles = (np.cumsum(tied, axis=1) > tied.sum(axis=1, keepdims=True) // 2).argmax(axis=1)
    return np.where(tied.any(axis=1), middles, -1)


def _smooth_split(tally: Tally, steps: Floats, problem: Problem, grid: Floats | None) -> int:
    used = np.flatnonzero(steps.any(axis=0))
    half = Tally.of_steps(tally.high[used], tally.low[used], steps[:, used])
    split = smooth_split(half, problem, grid)
    if split is None:
        return -1
    if grid is not None:
        return int(tally.splits(grid[half.splits(grid) == split][0]))
    ends = np.concatenate([[-1], used, [len(tally)]])
    return int(ends[split] + 1 + ends[split + 1]) // 2


def _rows(tally: Tally) -> Ints:
    """The rows of each class in each step; with weights, the number of equal rows that would vary as much."""
    if not tally.weighted:
        return tally.steps
    weights, squares = tally.steps[:2], tally.steps[2:]
    rows = np.divide(weights**2, squares, out=np.ones_like(weights), where=squares > 0)
    return np.where(weights > 0, rows.round().clip(1, 2**40), 0).astype(np.int64)


def _halves(counts: Ints, rng: np.random.Generator, repeats: int) -> Ints:
    """About half of one class's rows, drawn at random so many times: neither none nor all."""
    halves = np.zeros((repeats, len(counts)), np.int64)
    occupied = np.flatnonzero(counts)
    while (is_lopsided := halves.sum(axis=1) % counts.sum() == 0).any():
        drawn = rng.binomial(counts[occupied], 0.5, (np.count_nonzero(is_lopsided), len(occupied)))
        halves[np.ix_(is_lopsided, occupied)] = drawn
    return halves
