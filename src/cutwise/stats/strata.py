"""The risk at each value of a score that has few values: as observed, and along a logistic line."""

from dataclasses import dataclass

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.curve import Curve
from cutwise.core.tally import Tally
from cutwise.core.wording import methods
from cutwise.stats.interval import Interval, z_for
from cutwise.stats.rates import rate_intervals

MOST_VALUES = 50
MOST_STEPS = 50


@dataclass(frozen=True)
class Stratum:
    """The rows that have one `value` of the score, with 95% intervals for their `risk` and their likelihood ratio."""

    value: float
    rows: float
    positives: float
    risk: Interval | None
    likelihood_ratio: Interval | None


def strata(curve: Curve, *, prevalence: float | None = None) -> tuple[Stratum, ...]:
    """The observed risk and the likelihood ratio at each value of a score, from the lowest value up.

    Each has a `value`, its `rows` and `positives`, and intervals for the `risk` and the `likelihood_ratio`. The result
    is empty if the score has over 50 values.
    """
    if len(curve.tally) > MOST_VALUES or curve.tally.wide.any():
        return ()

    def stratum(signed: float) -> Stratum:
        own = curve.recoded(curve.tally, lambda scores: (scores == signed) * 1.0)
        at, found = own.at(1, prevalence=prevalence), rate_intervals(own, 1, prevalence=prevalence)
        value = curve.as_decimals(np.array([curve.subject.sign * signed + 0.0])).item()
        return Stratum(value, at.flagged, at.restated.tp, found.get("precision"), found.get("lr_positive"))

    return tuple(map(stratum, curve.tally.low.tolist()))[:: -curve.subject.sign]


@dataclass(frozen=True, eq=False)
class RiskLine:
    """The log odds as a straight line in the score, with the `covariance` of its intercept and slope."""

    intercept: float
    slope: float
    covariance: Floats

    @classmethod
    def of(cls, scores: Floats, positives: Floats, masses: Floats, slope: float | None = None) -> "RiskLine":
        """By maximum likelihood, from the `positives` among the `masses` at some scores. The `slope` may be given.

        One more row, with the mean risk, stands at each end of the scores. It keeps a perfect score's line finite.
        """
        share = (positives.sum() + 0.5) / (masses.sum() + 1)
        scores = np.append(scores, [scores.min(), scores.max()])
        positives, masses = np.append(positives, [share / 2] * 2), np.append(masses, [0.5] * 2)
        centre, reach = np.average(scores, weights=masses), np.ptp(scores) or 1
        design, free = np.array([np.ones(len(scores)), (scores - centre) / reach]), slice(2 if slope is None else 1)
        coefficients = np.array([np.log(share / (1 - share)), (slope or 0) * reach])
        for _ in range(MOST_STEPS):
            risks = 1 / (1 + np.exp(-np.clip(coefficients @ design, -30, 30)))
            curvature = design * masses * risks * (1 - risks) @ design.T + 1e-9 * np.eye(2)
            change = np.linalg.solve(curvature[free, free], (design @ (positives - masses * risks))[free])
            coefficients[free] += change / max(np.abs(change).max() / 4, 1)
            if np.abs(change).max() < 1e-8:
                break
        to_scores = np.array([[1, -centre / reach], [0, 1 / reach]])
        intercept, own_slope = (to_scores @ coefficients).tolist()
        return cls(intercept, own_slope, to_scores @ np.linalg.inv(curvature) @ to_scores.T)

    @classmethod
    def of_tally(cls, tally: Tally, sign: int, efficiency: float) -> "RiskLine":
        """The same from a tally in which a unit of mass is worth so many independent rows."""
        positives, negatives = tally.steps[:2] * efficiency
        return cls.of(sign * tally.low, positives, positives + negatives)

    def interval(self, score: float, log_odds: float, shift: float = 0) -> Interval:
        """The risk of some `log_odds` that are claimed at a score, in an interval that also holds this line's own."""
        own = self.intercept + self.slope * score + shift
        reach = z_for(0.95) * np.sqrt(np.array([1, score]) @ self.covariance @ [1, score])
        ends = np.array([log_odds, min(own - reach, log_odds), max(own + reach, log_odds)])
        value, low, high = (1 / (1 + np.exp(-np.clip(ends, -30, 30)))).tolist()
        return Interval(value, low, high, methods.WALD)
