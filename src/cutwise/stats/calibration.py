"""For scores that are probabilities: whether they can be taken at face value, and what acting on them is worth."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.curve import Curve
from cutwise.core.decimals import grid
from cutwise.core.errors import CutwiseError
from cutwise.core.tally import Tally
from cutwise.core.wording import methods
from cutwise.stats.inference import Inference
from cutwise.stats.interval import Interval, z_for
from cutwise.stats.risk import Logistic, logistic

MOST_STEPS = 100_000
SUREST = 1e-8
"""A probability of 0 or 1 has no log odds, and counts as this near to it."""
UNTOLD = 1e4
"""A coefficient with this variance is one that the rows do not determine."""


@dataclass(frozen=True, eq=False)
class Calibration:
    """The isotonic calibration curve, as pools of scores from the lowest up, and the Brier score.

    A pool runs from `low` to `high`, holds `rows`, and has the mean score `predicted` and the share of
    positives `observed`. `brier_without_scores` comes of predicting the prevalence for every row. Perfect scores
    have a `slope` of 1 and an `intercept` of 0 in the log odds; either is None where the rows cannot tell.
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
    slope: Interval | None
    intercept: Interval | None
    smooth: "SmoothCalibration | None"


@dataclass(frozen=True, eq=False)
class SmoothCalibration:
    """The share `observed` at each probability `predicted`, by a natural spline, with a pointwise 95% band."""

    predicted: Floats
    observed: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True, eq=False)
class DecisionCurve:
    """Net true positives a row (Vickers and Elkin 2006) from flagging by the score, and from flagging everybody."""

    thresholds: Floats
    net_benefit: Floats
    flag_everybody: Floats


def require_probabilities(curve: Curve) -> None:
    if not curve.is_probability:
        low, high = curve.score_range
        direction = ", and low means positive" if curve.subject.lower_is_positive else ""
        raise CutwiseError(
            f"Calibration and net benefit need probabilities of being positive, but {curve.subject.score!r} runs "
            f"from {low:g} to {high:g}{direction}."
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
        **_in_log_odds(curve, prevalence),
    )


def _in_log_odds(curve: Curve, prevalence: float) -> dict[str, Any]:
    """The slope (Cox 1958), the intercept with the slope held at 1, and the smooth curve."""
    tally = curve.tally if len(curve.tally) <= MOST_STEPS else curve.outline
    if not curve.has_both_classes:
        return dict.fromkeys(("slope", "intercept", "smooth"))
    worth = tally.sums[:2, -1].sum() / tally.squares[:, -1].sum() / Inference(curve).auc_effect()
    (hits, misses), z = tally.steps[:2] * worth, z_for(0.95)
    scores, sampling = _log_odds(_middles(tally)), math.log(hits.sum() / misses.sum()) - _log_odds(prevalence)

    def fitted(design: Floats, offset: Floats) -> Logistic | None:
        found = logistic(design, hits, misses, np.full(design.shape[1], 1e-9), offset)
        return found if found.covariance.diagonal().max() < UNTOLD else None

    def last_term(found: Logistic | None) -> Interval | None:
        if found is None:
            return None
        value, reach = float(found.coefficients[-1]), z * math.sqrt(found.covariance[-1, -1])
        return Interval(value, value - reach, value + reach, methods.WALD)

    passed = np.cumsum(hits + misses) / (hits + misses).sum()
    low, *knots, high = scores[np.searchsorted(passed, [0.995, 0.95, 0.65, 0.35, 0.05, 0.005])]
    knots = np.unique(knots if min(hits.sum(), misses.sum()) >= 50 else [knots[0], (knots[1] + knots[2]) / 2, knots[3]])
    spline, smooth = fitted(_natural_spline(scores, knots), sampling), None
    if spline:
        predicted = np.linspace(_probability(low), _probability(high), 60)
        design = _natural_spline(_log_odds(predicted), knots)
        middle, reach = (
            design @ spline.coefficients,
            z * np.sqrt(np.einsum("ij,jk,ik->i", design, spline.covariance, design)),
        )
        smooth = SmoothCalibration(predicted, *map(_probability, (middle, middle - reach, middle + reach)))
    line = np.column_stack([np.ones(len(scores)), scores])
    slope, intercept = fitted(line, sampling), fitted(line[:, :1], scores + sampling)
    return {"slope": last_term(slope), "intercept": last_term(intercept), "smooth": smooth}


def _natural_spline(values: Floats, knots: Floats) -> Floats:
    """A basis that is cubic between the knots and straight beyond them."""
    cubes = np.maximum(values[:, None] - knots, 0) ** 3
    rises = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1]) / (np.ptp(knots) or 1)
    return np.column_stack([np.ones(len(values)), values, rises[:, :-1] - rises[:, -1:]])


def _log_odds(probabilities: Any) -> Any:
    kept = np.clip(probabilities, SUREST, 1 - SUREST)
    return np.log(kept / (1 - kept))


def _probability(log_odds: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.clip(log_odds, -700, 700))))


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
