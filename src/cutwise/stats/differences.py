"""Whether two AUCs differ: DeLong's tests for the same rows and for separate ones."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.curve import Curve
from cutwise.core.sample import Sample
from cutwise.core.sorting import steps_of_rows
from cutwise.core.wording import methods
from cutwise.stats.auc import auc_interval, delong_variance
from cutwise.stats.inference import Inference
from cutwise.stats.interval import Interval


@dataclass(frozen=True)
class Difference:
    """The first AUC less the second. Where the data give no variance there is no test, and `p` is None."""

    first: str
    second: str
    difference: Interval
    statistic: float | None = None
    df: float | None = None
    p: float | None = None
    p_holm: float | None = None


def placements(sample: Sample, curve: Curve) -> Floats:
    """For each row, the share of the other class that it is ranked rightly against, less the AUC."""
    step = steps_of_rows(sample)
    tp, fp = ((sums[1:] + sums[:-1]) / (2.0 * sums[-1]) for sums in curve.tally.sums[:2])
    return np.asarray(np.where(sample.is_positive, 1 - fp[step], tp[step]) - curve.auc)


def paired(names: tuple[str, str], curves: tuple[Curve, Curve], sample: Sample, gaps: Floats) -> Difference:
    """The test of two scores on the rows of `sample`, whose placements differ by `gaps`."""
    squares = gaps**2 * (1 if sample.counts is None else sample.counts)
    squares = squares * (1 if sample.weights is None else sample.weights**2)
    tally, variance = curves[0].tally, 0.0
    if min(tally.effective_sizes) > 1:
        classes = (sample.is_positive, ~sample.is_positive)
        for rows, total, size in zip(classes, tally.sums[:2, -1].tolist(), tally.effective_sizes, strict=True):
            variance += float(squares[rows].sum()) / total**2 * size / (size - 1)
    first, second = map(Inference, curves)
    return _test(names, curves, variance * first.auc_effect(second), None, first.clustered(methods.PAIRED_DELONG))


def unpaired(names: tuple[str, str], curves: tuple[Curve, Curve]) -> Difference:
    """The test of two separate samples, by Student's t with Welch's degrees of freedom."""
    first, second = map(delong_variance, curves)
    if first is None or second is None or not first + second:
        return _test(names, curves, 0, None, methods.UNPAIRED_DELONG)
    first_size, second_size = (sum(curve.tally.effective_sizes) for curve in curves)
    df = (first + second) ** 2 / (first**2 / (first_size - 1) + second**2 / (second_size - 1))
    return _test(names, curves, first + second, df, Inference(curves[0]).clustered(methods.UNPAIRED_DELONG))


def _test(
    names: tuple[str, str], curves: tuple[Curve, Curve], variance: float, df: float | None, method: methods.Method
) -> Difference:
    from scipy import special

    value = curves[0].auc - curves[1].auc
    if variance < 1e-28:
        first, second = map(auc_interval, curves)
        low = value - math.hypot(first.value - first.low, second.high - second.value)
        high = value + math.hypot(first.high - first.value, second.value - second.low)
        return Difference(*names, Interval(value, low, high, methods.MOVER_FROM_NEWCOMBE), p=None if value else 1.0)
    statistic = value / math.sqrt(variance)
    tail = special.ndtr(-abs(statistic)) if df is None else special.stdtr(df, -abs(statistic))
    reach = float(special.ndtri(0.975) if df is None else special.stdtrit(df, 0.975)) * math.sqrt(variance)
    interval = Interval(value, max(value - reach, -1), min(value + reach, 1), method)
    return Difference(*names, interval, statistic, df, max(2 * float(tail), sys.float_info.min))


def with_holm(tests: Sequence[Difference]) -> tuple[Difference, ...]:
    """The same tests, with p-values adjusted for their number (Holm 1979)."""
    ranked = sorted((test.p, index) for index, test in enumerate(tests) if test.p is not None)
    adjusted, highest = {}, 0.0
    for rank, (p, index) in enumerate(ranked):
        adjusted[index] = highest = min(max(highest, p * (len(ranked) - rank)), 1)
    return tuple(replace(test, p_holm=adjusted.get(index)) for index, test in enumerate(tests))
