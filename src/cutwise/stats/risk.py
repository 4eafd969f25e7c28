"""The risk at each score as a small table, and how far each segment's lies above or below it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cutwise.core.arrays import Floats, Ints
from cutwise.core.tally import Tally
from cutwise.stats.smoothing import smoothed

MOST_KNOTS = 16
CLOSE_ENOUGH = 0.04
SUREST = 30.0
SPREADS = (0.02, 0.1, 0.2, 0.35, 0.6, 1.0, 1.6, 2.5)
"""The standard deviations that the segments' offsets may have, each as likely beforehand."""
COLUMN_SPREADS = (0.01, 0.1, 0.3, 1.0)
"""The same for the effect of one standard deviation of a column."""
BINS = 40
MOST_ROWS = 30_000


@dataclass(frozen=True, eq=False)
class Logistic:
    """A small logistic fit. `evidence` is its log marginal likelihood, but for a constant."""

    coefficients: Floats
    covariance: Floats
    evidence: float


def logistic(
    design: Floats,
    hits: Floats,
    misses: Floats,
    ridges: Floats,
    offset: Floats | float = 0,
    start: Floats | None = None,
) -> Logistic:
    """The fit to grouped rows, with a normal prior of these precisions on the coefficients."""
    coefficients = np.zeros(design.shape[1]) if start is None else start
    for _ in range(100):
        log_odds = np.clip(offset + design @ coefficients, -300, 300)
        risks = 1 / (1 + np.exp(-log_odds))
        curvature = design.T * ((hits + misses) * risks * (1 - risks)) @ design + np.diag(ridges + 1e-12)
        change = np.linalg.solve(curvature, design.T @ (hits - (hits + misses) * risks) - ridges * coefficients)
        largest = np.abs(change).max()
        if largest < 1e-8:
            break
        coefficients = coefficients + change / max(largest / 2, 1)
    likelihood = hits @ log_odds - (hits + misses) @ np.logaddexp(0, log_odds) - ridges @ coefficients**2 / 2
    volume = np.log(ridges[ridges > 0]).sum() - np.linalg.slogdet(curvature)[1]
    return Logistic(coefficients, np.linalg.inv(curvature), float(likelihood + volume / 2))


def smooth_log_odds(tally: Tally) -> tuple[Floats, Floats]:
    """Signed scores from the lowest up, and the smooth log odds at each, which never fall."""
    from scipy.optimize import isotonic_regression

    hits, misses = smoothed(tally).steps[:, ::-1].clip(0) + 1e-4 * tally.positives / len(tally)
    log_odds = isotonic_regression(np.log(hits / misses), weights=hits + misses).x
    return (tally.high / 2 + tally.low / 2)[::-1], log_odds


def risk_table(tally: Tally) -> tuple[Floats, Floats]:
    """A few of those points, between which straight lines stay close to all the rest."""
    scores, log_odds = smooth_log_odds(tally)
    if len(scores) == 1:
        return scores + np.array([-1, 1]), np.repeat(log_odds, 2)
    kept = [0, len(scores) - 1]
    while len(kept) < MOST_KNOTS:
        errors = np.abs(np.interp(scores, scores[kept], log_odds[kept]) - log_odds)
        if errors.max() < CLOSE_ENOUGH:
            break
        kept = sorted([*kept, int(errors.argmax())])
    return scores[kept], log_odds[kept]


def straight_table(tally: Tally) -> tuple[Floats, Floats]:
    """The same for a tally of a model's log odds, which need only a slope and an intercept."""
    scores = np.clip(tally.high / 2 + tally.low / 2, -SUREST, SUREST)
    hits, misses = tally.steps
    design = np.column_stack([np.ones(len(scores)), scores])
    intercept, more_slope = logistic(design, hits, misses, np.array([0.1, 4.0]), scores).coefficients
    knots = np.array([-SUREST, SUREST])
    return knots, intercept + max(1 + more_slope, 0) * knots


@dataclass(frozen=True, eq=False)
class Offsets:
    """A row's log odds are `intercept` + `slope` * the pooled log odds, plus `offsets` by segment or by column."""

    intercept: float
    slope: float
    offsets: Floats


def segment_offsets(log_odds: Floats, segments: Ints, count: int, hits: Floats, misses: Floats) -> Offsets:
    """A random intercept for each segment, averaged over their spread by its marginal likelihood."""
    bins = ((log_odds - log_odds.min()) / (np.ptp(log_odds) or 1) * (BINS - 1)).astype(np.int64)
    cells, masses = segments * BINS + bins, hits + misses
    occupied = np.flatnonzero(np.bincount(cells, masses))
    hits, misses, sums = (np.bincount(cells, each)[occupied] for each in (hits, misses, masses * log_odds))
    means = sums / (hits + misses)
    design = np.column_stack([np.ones(len(means)), means, np.eye(count)[occupied // BINS]])
    return _averaged(design, hits, misses, means, SPREADS)


def column_effects(log_odds: Floats, known: Floats, columns: Floats, hits: Floats, misses: Floats) -> Offsets:
    """What each of some standardised columns adds to the log odds, beside what is `known`, shrunk toward nothing."""
    rows = np.lexsort((*columns.T, hits, log_odds))[:: len(hits) // MOST_ROWS + 1]
    design = np.column_stack([np.ones(len(rows)), log_odds[rows], columns[rows]])
    return _averaged(design, hits[rows], misses[rows], (log_odds + known)[rows], COLUMN_SPREADS)


def _averaged(design: Floats, hits: Floats, misses: Floats, offset: Floats, spreads: Sequence[float]) -> Offsets:
    """The mean of the fits in which all but the first two terms have each of these spreads, weighed by evidence."""
    fits: list[Logistic] = []
    for spread in spreads:
        ridges = np.array([0.1, 1, *[spread**-2] * (design.shape[1] - 2)])
        fits.append(logistic(design, hits, misses, ridges, offset, fits[-1].coefficients if fits else None))
    evidence = np.array([each.evidence for each in fits])
    mean = np.average([each.coefficients for each in fits], axis=0, weights=np.exp(evidence - evidence.max()))
    return Offsets(float(mean[0]), max(float(1 + mean[1]), 0.05), mean[2:])
