"""Intervals for the figures at one cut-off."""

import math
from dataclasses import dataclass

from cutwise.core.curve import Curve
from cutwise.core.metrics import METRICS, Confusion
from cutwise.core.wording import methods
from cutwise.stats.inference import PROPORTIONS, Inference, successes_and_failures
from cutwise.stats.interval import Interval, z_for
from cutwise.stats.trials import Trials


@dataclass(frozen=True)
class Share:
    """A share with the ends of its interval."""

    value: float
    low: float
    high: float

    def complement(self) -> "Share":
        return Share(1 - self.value, 1 - self.high, 1 - self.low)

    def least_ratio_to(self, other: "Share") -> float:
        """The lower limit of self / other, recovered from their own limits (Donner and Zou 2012)."""
        own, others = self.low * (2 * self.value - self.low), other.high * (2 * other.value - other.high)
        product = self.value * other.value
        divisor = product + math.sqrt(max(product**2 - own * others, 0))
        return own / divisor if divisor else 0.0

    def ratio_to(self, other: "Share") -> tuple[float, float]:
        inverse = other.least_ratio_to(self)
        return self.least_ratio_to(other), 1 / inverse if inverse else math.inf


def _ranges(at: Confusion, trials: dict[str, tuple[Trials, Trials]], z: float) -> dict[str, tuple[float, float]]:
    shares = {}
    for metric in PROPORTIONS:
        yes, no = successes_and_failures(metric, at)
        if yes + no:
            share = yes / (yes + no)
            least, least_complement = (each.wilson_bound(z) for each in trials[metric])
            shares[metric] = Share(share, min(least, share), max(1 - least_complement, share))
    ranges = {metric: (share.low, share.high) for metric, share in shares.items()}
    if not (at.positives and at.negatives):
        return ranges
    sensitivity, specificity = shares["sensitivity"], shares["specificity"]
    ranges["lr_positive"] = sensitivity.ratio_to(specificity.complement())
    ranges["lr_negative"] = sensitivity.complement().ratio_to(specificity)
    if (prevalence := at.prevalence) is not None:
        odds = prevalence / (1 - prevalence)
        least, most = (1 - 1 / (1 + odds * ratio) for ratio in ranges["lr_positive"])
        ranges["precision"] = least, most
        most, least = (1 / (1 + odds * ratio) for ratio in ranges["lr_negative"])
        ranges["npv"] = least, most
        ranges["accuracy"] = _mixture(prevalence, sensitivity, specificity)
        ranges["flag_rate"] = _mixture(prevalence, sensitivity, specificity.complement())
    return ranges


def _mixture(weight: float, first: Share, second: Share) -> tuple[float, float]:
    value = weight * first.value + (1 - weight) * second.value
    down = math.hypot(weight * (first.value - first.low), (1 - weight) * (second.value - second.low))
    up = math.hypot(weight * (first.high - first.value), (1 - weight) * (second.high - second.value))
    return value - down, value + up


def rate_intervals(
    curve: Curve,
    cutoff: float | None,
    *,
    prevalence: float | None = None,
    expected: Confusion | None = None,
    level: float = 0.95,
) -> dict[str, Interval]:
    """Intervals for the shares and likelihood ratios that are defined at a cut-off.

    If it was chosen on these rows, `expected` gives the cross-validated counts, which the intervals allow for.
    """
    at, z = curve.at(cutoff, prevalence=prevalence), z_for(level)
    if not at.total:  # No outcome is known yet.
        return {}
    inference = Inference(curve)
    ranges = _ranges(at, inference.trials(cutoff), z)
    corrected = ranges if expected is None else _ranges(expected, inference.trials(cutoff, expected), z)
    intervals = {}
    for metric, (low, high) in ranges.items():
        if (value := METRICS[metric](at)) is not None:
            direct = metric in ("sensitivity", "specificity") or (metric in PROPORTIONS and prevalence is None)
            method = methods.WILSON if direct else methods.MOVER_FROM_WILSON
            if expected is not None:
                method = methods.WIDENED_WILSON if direct else method.qualified(methods.ALLOWING_FOR_THE_CHOICE)
            method = inference.qualified(method)
            other_low, other_high = corrected.get(metric, (low, high))
            intervals[metric] = Interval(value, min(low, other_low, value), max(high, other_high, value), method)
    return intervals
