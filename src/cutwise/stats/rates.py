"""Intervals for the figures at one cut-off."""

import math
from dataclasses import dataclass

from cutwise.core.curve import Curve
from cutwise.core.metrics import METRICS, Confusion
from cutwise.core.wording import methods
from cutwise.stats.interval import Interval, wilson, z_for

PROPORTIONS = {
    "accuracy": (("tp", "tn"), ("fp", "fn")),
    "sensitivity": (("tp",), ("fn",)),
    "specificity": (("tn",), ("fp",)),
    "precision": (("tp",), ("fp",)),
    "npv": (("tn",), ("fn",)),
    "flag_rate": (("tp", "fp"), ("fn", "tn")),
}
"""The metrics that are a share of rows: the cells that count for each, and those that count against."""


def successes_and_failures(metric: str, at: Confusion) -> tuple[float, float]:
    successes, failures = (sum(getattr(at, cell) for cell in cells) for cells in PROPORTIONS[metric])
    return successes, failures


def effective_size(metric: str, at: Confusion, squares: Confusion) -> float:
    """The number of unweighted rows whose share would vary as much. Without weights, the number of rows."""
    yes, no = successes_and_failures(metric, at)
    yes_squares, no_squares = successes_and_failures(metric, squares)
    if not yes + no:
        return 0
    share = yes / (yes + no)
    # A cell that happens to lack its heavy rows looks too precise, so the size is never more than Kish's.
    kish = (yes + no) ** 2 / (yes_squares + no_squares)
    return min(yes * no / (yes_squares * (1 - share) ** 2 + no_squares * share**2), kish) if 0 < share < 1 else kish


def squared_weights(curve: Curve, cutoff: float | None) -> Confusion:
    if not curve.tally.weighted:
        return curve.at(cutoff)
    tally, split = curve.near(cutoff)
    (tp, fp), (positives, negatives) = tally.squares[:, split].tolist(), tally.squares[:, -1].tolist()
    # Beside very heavy rows, the light ones' squares are lost in the subtraction. These bounds always hold.
    cells = zip((tp, fp, positives - tp, negatives - fp), tally.confusion([split])[0].counts, strict=True)
    return Confusion(*(min(max(squares, total**2 / curve.subject.rows), total**2) for squares, total in cells))


def _typical_squares(curve: Curve, at: Confusion) -> Confusion:
    """The sums of squared weights if each cell's rows weigh as those of its class do."""
    positive, negative = (curve.tally.squares[:, -1] / curve.tally.sums[:2, -1]).tolist()
    return Confusion(at.tp * positive, at.fp * negative, at.fn * positive, at.tn * negative)


@dataclass(frozen=True)
class _Share:
    value: float
    low: float
    high: float

    def complement(self) -> "_Share":
        return _Share(1 - self.value, 1 - self.high, 1 - self.low)

    def least_ratio_to(self, other: "_Share") -> float:
        """The lower limit of self / other, recovered from their own limits (Donner and Zou 2012)."""
        own, others = self.low * (2 * self.value - self.low), other.high * (2 * other.value - other.high)
        product = self.value * other.value
        return own / (product + math.sqrt(max(product**2 - own * others, 0))) if own else 0.0

    def ratio_to(self, other: "_Share") -> tuple[float, float]:
        inverse = other.least_ratio_to(self)
        return self.least_ratio_to(other), 1 / inverse if inverse else math.inf


def _ranges(at: Confusion, squares: Confusion, z: float) -> dict[str, tuple[float, float]]:
    shares = {}
    for metric in PROPORTIONS:
        yes, no = successes_and_failures(metric, at)
        if yes + no:
            low, high = wilson(yes / (yes + no), effective_size(metric, at, squares), z)
            shares[metric] = _Share(yes / (yes + no), float(low), float(high))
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


def _mixture(weight: float, first: _Share, second: _Share) -> tuple[float, float]:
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
    ranges = _ranges(at, squared_weights(curve, cutoff), z)
    corrected = ranges if expected is None else _ranges(expected, _typical_squares(curve, expected), z)
    intervals = {}
    for metric, (low, high) in ranges.items():
        if (value := METRICS[metric](at)) is not None:
            direct = metric in ("sensitivity", "specificity") or (metric in PROPORTIONS and prevalence is None)
            method = methods.WILSON if direct else methods.MOVER_FROM_WILSON
            if curve.tally.weighted:
                method = method.qualified(methods.ON_EFFECTIVE_SIZES)
            if expected is not None:
                method = method.qualified(methods.ALLOWING_FOR_THE_CHOICE)
            other_low, other_high = corrected.get(metric, (low, high))
            intervals[metric] = Interval(value, min(low, other_low, value), max(high, other_high, value), method)
    return intervals
