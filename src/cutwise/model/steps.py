"""Turning one column's smooth effect into a few steps, as a scorecard has."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cutwise.core.arrays import Floats, Ints, thinned
from cutwise.core.decimals import shortest_between
from cutwise.model.features import Feature
from cutwise.scoring.effects import Bends, Category, Slope, Steps, least_stored

MOST_STEPS = 6
BINS = 24
"""A number is first cut into about so many bins with round ends, which are then joined into steps."""
LEAST_SHARE = 0.02
FEWEST_ROWS = 10
STEP_COST = 0.3
"""A further step must take this much off the squared error, in units of the model's deviance."""
CLEAR_TURN = 6.0
"""Steps may rise and also fall only if that fits the outcomes better by this much deviance."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """What each row says about its log odds: its `weight`, and its weighted `residual` from the full model."""

    weights: Floats
    residuals: Floats


def in_steps(effect: Slope | Bends | Steps, feature: Feature, values: Floats, evidence: Evidence) -> Steps:
    """The steps that are nearest to a number's effect, which has these `values` on the rows."""
    measured = np.flatnonzero(feature.measured)
    numbers, blank = feature.values[measured], effect.blank or 0
    edges = _round_edges(numbers)
    bins = _step_of(numbers, edges)
    weights = np.bincount(bins, evidence.weights[measured], len(edges) + 1) + 1e-9
    smooth, pulls = (
        np.bincount(bins, each[measured], len(edges) + 1) / weights
        for each in (evidence.weights * values, evidence.residuals)
    )
    one_way = _monotone(smooth, weights)
    turn = weights @ (smooth + pulls - one_way) ** 2 - weights @ pulls**2
    target = smooth if turn > CLEAR_TURN else one_way
    starts = _best_runs(target, weights, np.bincount(bins, minlength=len(weights)), len(feature.values))
    steps = Steps(
        effect.column, tuple(edges[starts[1:] - 1].tolist()), _means(target, weights, starts), blank, effect.codes
    )
    if len(measured) == len(feature.values):
        # With no blanks to learn from, a blank counts as the median, as it does in the full model.
        median = _step_of(np.median(thinned(numbers), keepdims=True), np.array(steps.edges)).item()
        return Steps(steps.column, steps.edges, steps.effects, steps.effects[median], steps.codes)
    return steps


def in_groups(effect: Category, feature: Feature, evidence: Evidence) -> Category:
    """A category in which levels of like effect are joined, if it has many levels."""
    if len(effect.levels) <= MOST_STEPS:
        return effect
    names = sorted(effect.levels, key=effect.levels.__getitem__)
    index = {level: place for place, level in enumerate(feature.levels or ())}
    places = [index[name] for name in names]
    values, sizes = np.array([effect.levels[name] for name in names]), feature.sizes[places]
    weights = np.bincount(feature.values + 1, evidence.weights, len(index) + 1)[1:][places] + 1e-9
    starts = _best_runs(values, weights, sizes, len(feature.values))
    joined = dict(
        zip(names, np.repeat(_means(values, weights, starts), np.diff([*starts, len(names)])).tolist(), strict=True)
    )
    return Category(effect.column, {name: joined[name] for name in effect.levels}, effect.blank, effect.other)


def _step_of(numbers: Floats, edges: Floats) -> Ints:
    return np.searchsorted(list(map(least_stored, edges.tolist())), numbers, "right")


def _round_edges(numbers: Floats) -> Floats:
    """The shortest decimal near each of some quantiles, or between each two values if there are few."""
    ordered = np.sort(thinned(numbers))
    distinct = np.unique(ordered)
    if len(distinct) > BINS:
        distinct = np.unique(ordered[(np.linspace(LEAST_SHARE, 1 - LEAST_SHARE, BINS) * len(ordered)).astype(int)])
    edges = shortest_between(distinct[:-1], distinct[1:])
    return edges if (ordered % 1).any() else np.ceil(edges)


def _monotone(values: Floats, weights: Floats) -> Floats:
    """The nearest values that only rise, or that only fall."""
    from scipy.optimize import isotonic_regression

    fits = (isotonic_regression(values, weights=weights, increasing=each).x for each in (True, False))
    return np.asarray(min(fits, key=lambda fit: weights @ (fit - values) ** 2))


def _means(values: Floats, weights: Floats, starts: Ints) -> tuple[float, ...]:
    return tuple((np.add.reduceat(values * weights, starts) / np.add.reduceat(weights, starts)).tolist())


def _best_runs(values: Floats, weights: Floats, sizes: Ints, rows: int) -> Ints:
    """Where each run of bins starts, if each run is to have one value and enough rows. It is dynamic programming."""
    count, weight, total, square = (
        np.subtract.outer(*[np.append(0, np.cumsum(each))] * 2).T
        for each in (sizes, weights, weights * values, weights * values**2)
    )
    is_enough = count >= min(max(LEAST_SHARE * rows, FEWEST_ROWS), max(sizes.sum(), 1))
    errors = np.where(is_enough, square - total**2 / np.where(is_enough, weight, 1) + STEP_COST, np.inf)
    costs, last_starts = [errors[0]], [np.zeros(len(errors), np.int64)]
    for _ in range(MOST_STEPS - 1):
        through = costs[-1][:, None] + errors
        costs.append(through.min(axis=0))
        last_starts.append(through.argmin(axis=0))
    ends = [len(values)]
    for starts in last_starts[int(np.argmin([each[-1] for each in costs])) :: -1]:
        ends.append(int(starts[ends[-1]]))
    return np.array(ends[:0:-1])


def without_idle_edges(steps: Steps) -> Steps:
    """The same steps, with any neighbours that have the same effect joined."""
    kept = [place for place, (first, second) in enumerate(pairwise(steps.effects)) if first != second]
    effects = (steps.effects[0], *(steps.effects[place + 1] for place in kept))
    return Steps(steps.column, tuple(steps.edges[place] for place in kept), effects, steps.blank, steps.codes)
