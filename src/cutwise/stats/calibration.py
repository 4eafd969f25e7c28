"""For scores that are probabilities: whether they can be taken at face value, and what acting on them is worth."""

from dataclasses import dataclass

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.curve import Curve
from cutwise.core.decimals import grid
from cutwise.core.errors import CutwiseError
from cutwise.core.tally import Tally

MOST_STEPS = 100_000


@dataclass(frozen=True, eq=False)
class Calibration:
    """The isotonic calibration curve, as pools of scores from the lowest up, and the Brier score.

    A pool runs from `low` to `high`, holds `rows`, and has the mean score `predicted` and the share of
    positives `observed`. `brier_without_scores` comes of predicting the prevalence for every row.
    """

    low: Floats
    high: Floats
    rows: Floats
    predicted: Floats
    observed: Floats
    brier: float
    brier_without_scores: float
    mean_score: float
    prevalence: float


@dataclass(frozen=True, eq=False)
class DecisionCurve:
    """Net true positives a row (Vickers and Elkin 2006) from flagging by the score, and from flagging everybody."""

    thresholds: Floats
    net_benefit: Floats
    flag_everybody: Floats


def require_probabilities(curve: Curve) -> None:
    if not curve.is_probability:
        low, high = curve.score_range
        raise CutwiseError(
            f"Calibration and net benefit need probabilities of being positive, but {curve.subject.score!r} runs "
            f"from {low:g} to {high:g}{', and low means positive' * curve.subject.lower_is_positive}."
        )


def calibration(curve: Curve, *, prevalence: float | None = None) -> Calibration:
    """How often rows turn out positive at each predicted probability, in the sample or at another prevalence."""
    from scipy.optimize import isotonic_regression

    require_probabilities(curve)
    full, total = _restated(curve.tally, prevalence), curve.positives + curve.negatives
    tally = full if len(full) <= MOST_STEPS else _restated(curve.outline, prevalence)
    masses = tally.steps[:2].sum(axis=0)
    edges = isotonic_regression(tally.steps[0] / masses, weights=masses, increasing=False).blocks
    pools = tally.keeping(edges)
    rows = pools.steps[:2].sum(axis=0)
    predicted = np.add.reduceat(_middles(tally) * masses, edges[:-1]) / rows
    scores, (hits, misses) = _middles(full), full.steps[:2]
    prevalence = full.positives / total
    return Calibration(
        low=pools.low[::-1],
        high=pools.high[::-1],
        rows=rows[::-1],
        predicted=predicted[::-1],
        observed=(pools.steps[0] / rows)[::-1],
        brier=float((hits * (1 - scores) ** 2 + misses * scores**2).sum() / total),
        brier_without_scores=prevalence * (1 - prevalence),
        mean_score=float((scores * (hits + misses)).sum() / total),
        prevalence=prevalence,
    )


def _restated(tally: Tally, prevalence: float | None) -> Tally:
    """The tally without the steps that weigh nothing beside the rest, and with each class scaled to the prevalence."""
    if prevalence is not None:
        at = tally.confusion(prevalence=prevalence).population
        tally = Tally(tally.high, tally.low, np.array([at.tp, at.fp]))
    weighty = tally.steps[:2].sum(axis=0) > 0
    return tally if weighty.all() else tally.keeping(np.flatnonzero(weighty)[1:])


def _middles(tally: Tally) -> Floats:
    return np.asarray((tally.high + tally.low) / 2)


def decision_curve(curve: Curve, *, prevalence: float | None = None) -> DecisionCurve:
    """The net benefit at each threshold, which also sets what a false alarm weighs: its odds."""
    require_probabilities(curve)
    thresholds = grid(0.01, 0.99, 0.01)
    at, odds = (
        curve.table(thresholds, prevalence=prevalence).confusion.population,
        thresholds / (1 - thresholds),
    )
    return DecisionCurve(thresholds, (at.tp - odds * at.fp) / at.total, (at.positives - odds * at.negatives) / at.total)
