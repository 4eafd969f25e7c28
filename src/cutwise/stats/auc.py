"""The area under the curve: its variance, interval and test; and a band around the curve."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError, unknown
from cutwise.core.wording import methods
from cutwise.stats.inference import Inference
from cutwise.stats.interval import Interval, bisected, wilson, z_for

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

    variance_at = _score_variance(curve, variance)

    def plausible(area: float) -> bool:
        return (area - auc) ** 2 <= z**2 * variance_at(area)

    name = methods.NEWCOMBE_SCALED if variance else methods.NEWCOMBE
    return Interval(auc, bisected(plausible, auc, 0), bisected(plausible, auc, 1), Inference(curve).clustered(name))


def _score_variance(curve: Curve, observed: float | None) -> Callable[[float], float]:
    """The variance that the AUC would have at each true value, by Newcombe's model scaled to the `observed` one."""
    auc, (positives, negatives) = curve.auc, Inference(curve).class_sizes()

    def modelled(area: float) -> float:
        shape = (1 - area) / (2 - area) + area / (1 + area)
        return area * (1 - area) * (1 + ((positives + negatives) / 2 - 1) * shape) / (positives * negatives)

    scale = 1.0
    if observed and 0 < auc < 1:
        scale = max(observed / modelled(auc), min(1, math.sqrt(PLENTY / min(positives, negatives))))
    return lambda area: scale * modelled(area)


def auc_test(curve: Curve, method: AucMethod = "newcombe") -> tuple[float | None, float]:
    """The AUC's standard error by DeLong, and the two-sided p-value against 0.5.

    The test is the one that the method's interval inverts, so p is under 0.05 just when the 95% interval excludes 0.5.
    """
    variance = delong_variance(curve)
    error = math.sqrt(variance if method == "delong" and variance else _score_variance(curve, variance)(0.5))
    return variance and math.sqrt(variance), max(math.erfc(abs(curve.auc - 0.5) / error / math.sqrt(2)), 1e-300)


@dataclass(frozen=True, eq=False)
class Band:
    """At each false positive rate, the range in which the population's sensitivity lies."""

    fpr: Floats
    low: Floats
    high: Floats
    method: str = "pointwise, envelope of Wilson ellipses"


def roc_band(curve: Curve, *, level: float = 0.95) -> Band:
    """A pointwise confidence band around the ROC curve, from the sampling error of each point."""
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
