"""The area under the curve: its variance and interval, partial areas, a band, and the sample size."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError, unknown
from cutwise.core.wording import methods
from cutwise.stats.inference import Inference
from cutwise.stats.interval import NORMAL, Interval, bisected, check_probability, wilson, z_for

AucMethod = Literal["newcombe", "delong"]

PLENTY = 25
"""With more rows than this in the smaller class, DeLong's variance may increasingly narrow Newcombe's."""


def delong_variance(curve: Curve) -> float | None:
    """The variance of the AUC (DeLong et al. 1988); None with fewer than two rows of a class.

    A positive's placement is the share of negatives below it, ties counting half, and likewise for negatives.
    With clusters it is multiplied by their design effect.
    """
    tally, sizes = curve.tally, curve.tally.effective_sizes
    if min(sizes) <= 1:
        return None
    totals = (tally.positives, tally.negatives)
    scatter = [0.0, 0.0]
    for block in tally.blocks():
        for kind, centre in enumerate((1 - curve.auc, curve.auc)):
            others = tally.sums[1 - kind, block]
            placements = (others[1:] + others[:-1]) / (2 * totals[1 - kind]) - centre
            scatter[kind] += np.einsum("i,i", np.diff(tally.squares[kind, block]).astype(float), placements**2)
    variance = sum(s / total**2 * n / (n - 1) for s, total, n in zip(scatter, totals, sizes, strict=True))
    return float(variance * Inference(curve).auc_effect())


def auc_interval(curve: Curve, method: AucMethod = "newcombe", *, level: float = 0.95) -> Interval:
    """An interval for the AUC.

    "newcombe" is Newcombe's (2006) score interval, scaled by DeLong's variance; it covers in small samples too.
    "delong" is the AUC give or take z standard errors, as pROC reports it.
    """
    if method not in ("newcombe", "delong"):
        raise unknown("method", method, ("newcombe", "delong"))
    if not curve.has_both_classes:
        raise CutwiseError("The AUC needs both classes, and this curve has one.")
    auc, variance, z = curve.auc, delong_variance(curve), z_for(level)
    if method == "delong" and variance:
        reach = z * math.sqrt(variance)
        return Interval(auc, max(auc - reach, 0), min(auc + reach, 1), Inference(curve).clustered(methods.DELONG_WALD))

    positives, negatives = Inference(curve).class_sizes()

    def modelled(area: float) -> float:
        shape = (1 - area) / (2 - area) + area / (1 + area)
        return area * (1 - area) * (1 + ((positives + negatives) / 2 - 1) * shape) / (positives * negatives)

    scale = 1.0
    if variance and 0 < auc < 1:
        scale = max(variance / modelled(auc), min(1, math.sqrt(PLENTY / min(positives, negatives))))

    def plausible(area: float) -> bool:
        return (area - auc) ** 2 <= z**2 * scale * modelled(area)

    name = methods.NEWCOMBE_SCALED if variance else methods.NEWCOMBE
    return Interval(auc, bisected(plausible, auc, 0), bisected(plausible, auc, 1), Inference(curve).clustered(name))


@dataclass(frozen=True)
class PartialAuc:
    """The area over a range of specificity or sensitivity.

    `raw` is at most the range's width, `scaled` is that divided by the width, and `mcclish` runs from 0.5 for
    the diagonal to 1 for a perfect score (McClish 1989).
    """

    over: str
    low: float
    high: float
    raw: float
    scaled: float
    mcclish: float


def partial_auc(
    curve: Curve,
    *,
    specificity: tuple[float, float] | None = None,
    sensitivity: tuple[float, float] | None = None,
) -> PartialAuc:
    """The area over one range, such as specificity=(0.8, 1). The curve is interpolated at its ends."""
    span = specificity or sensitivity
    if span is None or (specificity and sensitivity):
        raise CutwiseError("Give one range, of specificity or of sensitivity, such as (0.8, 1).")
    low, high = sorted(span)
    if not 0 <= low < high <= 1:
        raise CutwiseError(f"The range must lie within 0 to 1 and have some width, unlike {low} to {high}.")
    at = curve.tally.confusion()
    x, y = (at.specificity[::-1], at.sensitivity[::-1]) if specificity else (at.sensitivity, at.specificity)
    inside = np.flatnonzero((x[1:] > x[:-1]) & (x[1:] > low) & (x[:-1] < high))
    x0, x1, y0, y1 = x[inside], x[inside + 1], y[inside], y[inside + 1]
    start, end = np.maximum(x0, low), np.minimum(x1, high)
    raw = float(np.sum((end - start) * (y0 + (y1 - y0) * ((start + end) / 2 - x0) / (x1 - x0))))
    width = high - low
    by_chance = width * (1 - (low + high) / 2)
    mcclish = (1 + (raw - by_chance) / (width - by_chance)) / 2
    return PartialAuc("specificity" if specificity else "sensitivity", low, high, raw, raw / width, mcclish)


@dataclass(frozen=True, eq=False)
class Band:
    """At each false positive rate, the range in which the population's sensitivity lies."""

    fpr: Floats
    low: Floats
    high: Floats
    method: str = "pointwise, envelope of Wilson ellipses"


def roc_band(curve: Curve, *, level: float = 0.95) -> Band:
    """A pointwise band: the ground that the curve covers as each point moves within its sampling error."""
    at = curve.outline.confusion()
    positives, negatives = Inference(curve).class_sizes()
    fpr = np.linspace(0, 1, 201)
    low, high = np.ones_like(fpr), np.zeros_like(fpr)
    for angle in np.linspace(0, math.pi / 2, 17):
        below, above = wilson(at.sensitivity, positives, z_for(level) * math.sin(angle))
        left, right = wilson(at.fpr, negatives, z_for(level) * math.cos(angle))
        high = np.maximum(high, np.interp(fpr, left, above))
        low = np.minimum(low, np.interp(-fpr, -right[::-1], below[::-1]))
    return Band(fpr, low, high)


@dataclass(frozen=True)
class SampleSize:
    """The rows needed of each class, before rounding up."""

    positives: float
    negatives: float


def sample_size(
    auc: float, *, power: float = 0.8, alpha: float = 0.05, negatives_per_positive: float = 1
) -> SampleSize:
    """The rows needed to show, two-sided, that an AUC this high is above 0.5 (Obuchowski et al. 2004)."""
    check_probability("power", power)
    check_probability("alpha", alpha)
    if not 0.5 < auc < 1:
        raise CutwiseError(f"The target AUC must lie between 0.5 and 1, not {auc}.")
    if not 0 < (ratio := negatives_per_positive) < math.inf:
        raise CutwiseError(f"The negatives per positive must be above 0, not {ratio}.")
    square = (1.414 * NORMAL.inv_cdf(auc)) ** 2
    variance = 0.0099 * math.exp(-square / 2) * (5 * square + 8 + (square + 8) / ratio)
    reach = z_for(1 - alpha) * math.sqrt(0.0792 * (1 + 1 / ratio)) + NORMAL.inv_cdf(power) * math.sqrt(variance)
    positives = (reach / (auc - 0.5)) ** 2
    return SampleSize(positives, positives * ratio)
