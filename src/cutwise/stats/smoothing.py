"""A smooth curve of risk against score, and the cut-off that it suggests."""

import math

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.goals import slopes
from cutwise.core.metrics import Confusion
from cutwise.core.search import Problem, preferred
from cutwise.core.tally import Tally
from cutwise.stats.interval import NORMAL

NODES = 48
ROUGHNESSES = np.array([0.01, 0.125, 0.25, 0.5, 1, 2, 4, 8, 16])
SLOPE_PRIOR = 1.0, 2.0
"""The mean and standard deviation of the slope of the log odds."""
MOST_STANDARD_ERRORS = 1.5
"""How far short of the sample's best a smooth choice may fall."""

_GRID = np.linspace(-9, 13, 441)
_NORMAL_CDF = np.array([NORMAL.cdf(each) for each in _GRID])


def _informative(tally: Tally) -> Tally:
    """The tally in units of rows, so that the scale of any weights does not matter."""
    if not tally.weighted:
        return tally
    return Tally(tally.high, tally.low, tally.sums[:2] * (tally.sums[:2, -1].sum() / tally.squares[:, -1].sum()))


def _normal_scale(tally: Tally) -> Floats:
    """Each step's place on a scale where two equal normal classes with this AUC would have straight log odds."""
    rows = tally.tp + tally.fp
    share = tally.positives / rows[-1]
    distance = math.sqrt(2) * NORMAL.inv_cdf(min(max(tally.auc(), 0.5), 0.995))
    pooled = (1 - share) * _NORMAL_CDF + share * np.interp(_GRID - distance, _GRID, _NORMAL_CDF)
    return np.asarray(np.interp(1 - (rows[1:] + rows[:-1]) / (2 * rows[-1]), pooled, _GRID))


def _fit(hits: Floats, rows: Floats, spacing: float) -> Floats:
    """The risk at evenly spaced nodes: penalised logistic fits, averaged by their marginal likelihoods."""
    slope, bend = np.diff(np.eye(NODES), axis=0) / spacing, np.diff(np.eye(NODES), 2, axis=0)
    mean, spread = SLOPE_PRIOR
    penalties = bend.T @ bend / (ROUGHNESSES[:, None, None] ** 2 * spacing**3)
    penalties += slope.T @ slope / (spread**2 * (NODES - 1))
    line = mean * spacing * np.arange(NODES)
    line += math.log(hits.sum() / (rows - hits).sum()) - np.average(line, weights=rows)
    odds = np.tile(line, (len(ROUGHNESSES), 1))
    for _ in range(50):
        risks = 1 / (1 + np.exp(-odds))
        pull = np.einsum("fij,fj->fi", penalties, odds - line)
        curvature = penalties + (rows * risks * (1 - risks) + 1e-9)[:, None, :] * np.eye(NODES)
        change = np.linalg.solve(curvature, (hits - rows * risks - pull)[..., None])[..., 0]
        largest = np.abs(change).max(axis=1, keepdims=True)
        if largest.max() < 1e-2:
            break
        odds = np.clip(odds + change / np.maximum(largest / 3, 1), -300, 300)
    evidence = (hits * odds - rows * np.logaddexp(0, odds) - (odds - line) * pull / 2).sum(axis=1)
    evidence += (np.linalg.slogdet(penalties[:, 1:, 1:])[1] - np.linalg.slogdet(curvature)[1]) / 2
    weights = np.exp(evidence - evidence.max())
    # A cut-off suffers more from too smooth a curve than from too rough a one, so each weight moves up a place.
    rougher = np.minimum(np.arange(len(weights)) + 1, len(weights) - 1)
    return np.asarray(weights @ risks[rougher] / weights.sum())


def smoothed(tally: Tally) -> Tally:
    """The same steps, with the positives and negatives that a smooth risk curve expects in each."""
    mass = tally.steps[:2].sum(axis=0)
    if len(tally) < 3:
        return Tally(tally.high, tally.low, tally.sums[:2].astype(np.float64))
    counted = _informative(tally)
    z = _normal_scale(counted)
    nodes, spacing = np.linspace(z[-1], z[0], NODES, retstep=True)
    place = (z - nodes[0]) / spacing
    left = np.minimum(place.astype(int), NODES - 2)
    hits, misses = (
        np.bincount(left, counts * (left + 1 - place), NODES) + np.bincount(left + 1, counts * (place - left), NODES)
        for counts in counted.steps
    )
    risk = np.interp(z, nodes, _fit(hits, hits + misses, float(spacing)))
    expected = np.array([mass * risk, mass * (1 - risk)])
    return Tally.of_steps(tally.high, tally.low, expected * (tally.sums[:2, -1] / expected.sum(axis=1))[:, None])


def smooth_split(tally: Tally, problem: Problem, eligible: Floats | None = None) -> int | None:
    """The split that is best on the smoothed counts, moved toward the sample's best if it is clearly worse.

    The limits apply to the counts as observed. `eligible` are the signed cut-offs to choose among, if not all.
    """
    splits = np.arange(len(tally) + 1) if eligible is None else np.unique(tally.splits(eligible))
    at = tally.confusion(splits, problem.prevalence)
    splits = splits[~np.isnan(problem.merit(at))]
    if not len(splits):
        return None
    unlimited = Problem(problem.goal, (), problem.prevalence)
    at = tally.confusion(splits, problem.prevalence)
    optima = unlimited.optima(at)
    best = optima[preferred(at[optima])]
    on_smooth = unlimited.optima(smoothed(tally).confusion(splits, problem.prevalence))
    start = on_smooth[0] if len(on_smooth) else best
    path = np.arange(start, best, 1 if start < best else -1)

    counted = _informative(tally)
    unit = (tally.positives + tally.negatives) / (counted.positives + counted.negatives)
    here = counted.confusion(splits[[start]], problem.prevalence)
    gain, loss = slopes(lambda at: problem.goal.merit(Confusion(*(unit * each for each in at.counts))), here)
    flagged = (counted.tp + counted.fp)[splits]
    between = np.abs(flagged[path] - flagged[best])
    merit = problem.goal.merit(at)
    with np.errstate(invalid="ignore"):
        close = merit[best] - merit[path] <= MOST_STANDARD_ERRORS * np.sqrt(np.abs(gain * loss) * between)
    return int(splits[path[close][0] if close.any() else best])
