"""How many rows a study needs."""

import math
from dataclasses import dataclass

from cutwise.core.errors import CutwiseError
from cutwise.core.wording.options import option
from cutwise.stats.interval import NORMAL, check_probability, z_for


@dataclass(frozen=True)
class SampleSize:
    """The rows needed of each class, before rounding up. With a prevalence, the `total` that would bring them."""

    positives: float
    negatives: float
    total: float | None = None


def sample_size(
    auc: float | None = None,
    *,
    power: float = 0.8,
    alpha: float = 0.05,
    negatives_per_positive: float = 1,
    sensitivity: float | None = None,
    specificity: float | None = None,
    margin: float | None = None,
    prevalence: float | None = None,
) -> SampleSize:
    """The rows needed to show, two-sided, that an `auc` this high is above 0.5 (Obuchowski et al. 2004).

    Or, for an expected `sensitivity` or `specificity`, those for its interval to reach only `margin` either way:
    z**2 * p * (1 - p) / margin**2 of its class (Buderer 1996).

    >>> math.ceil(sample_size(sensitivity=0.9, margin=0.05).positives)
    139
    """
    check_probability("power", power)
    check_probability("alpha", alpha)
    shares = {"sensitivity": sensitivity, "specificity": specificity}
    if auc is not None and all(each is None for each in (*shares.values(), margin, prevalence)):
        return _for_auc(auc, power, alpha, negatives_per_positive)
    if auc is not None or margin is None or (sensitivity is None and specificity is None):
        raise CutwiseError(
            f"Give either {option('auc')}, or {option('margin')} with {option('sensitivity')}, "
            f"{option('specificity')} or both."
        )
    for name, value in {**shares, "margin": margin, "prevalence": prevalence}.items():
        if value is not None:
            check_probability(name, value)
    positives, negatives = (
        z_for(1 - alpha) ** 2 * (each or 0) * (1 - (each or 0)) / margin**2 for each in shares.values()
    )
    return SampleSize(positives, negatives, prevalence and max(positives / prevalence, negatives / (1 - prevalence)))


def _for_auc(auc: float, power: float, alpha: float, ratio: float) -> SampleSize:
    if not 0.5 < auc < 1:
        raise CutwiseError(f"The target AUC must lie between 0.5 and 1, not {auc}.")
    if not 0 < ratio < math.inf:
        raise CutwiseError(f"The negatives per positive must be above 0, not {ratio}.")
    square = (1.414 * NORMAL.inv_cdf(auc)) ** 2
    variance = 0.0099 * math.exp(-square / 2) * (5 * square + 8 + (square + 8) / ratio)
    reach = z_for(1 - alpha) * math.sqrt(0.0792 * (1 + 1 / ratio)) + NORMAL.inv_cdf(power) * math.sqrt(variance)
    positives = (reach / (auc - 0.5)) ** 2
    return SampleSize(positives, positives * ratio)
