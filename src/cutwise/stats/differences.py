"""Whether two curves differ: DeLong's tests of the AUC, on the same rows or not, and those of other figures."""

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
from cutwise.stats.interval import Interval, z_for


@dataclass(frozen=True)
class Difference:
    """The first curve's figure less the second's. Where the data give no variance there is no test, and `p` is None.

    McNemar's test has the rows that `only_first` and `only_second` get right.
    """

    first: str
    second: str
    difference: Interval
    statistic: float | None = None
    df: float | None = None
    p: float | None = None
    p_holm: float | None = None
    variance: float | None = None
    only_first: int | None = None
    only_second: int | None = None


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


def paired_by_subject(names: tuple[str, str], curves: tuple[Curve, Curve], correlation: float) -> Difference:
    """The test of two groups that share subjects, through whom their AUCs have this correlation."""
    first, second = (delong_variance(curve) or 0 for curve in curves)
    variance = first + second - 2 * correlation * math.sqrt(first * second) if first and second else 0
    return _test(names, curves, variance, None, methods.PAIRED_DELONG.qualified("by subject"))


def correlation_by_subject(*groups: tuple[Sample, Floats]) -> float | None:
    """That of a figure in two groups, from each row's influence on it. None if no subject is in both."""
    subjects = [sample.subjects for sample, _ in groups if sample.subjects is not None]
    if len(subjects) < 2 or not np.isin(subjects[0], subjects[1]).any():
        return None
    count = max(each.max() for each in subjects) + 1
    masses = (
        math.prod(each for each in (sample.counts, sample.weights, influence) if each is not None)
        for sample, influence in groups
    )
    first, second = (np.bincount(codes, each, count) for codes, each in zip(subjects, masses, strict=True))
    spreads = math.sqrt(first @ first * (second @ second))
    return float(first @ second / spreads) if spreads else 0.0


def _test(
    names: tuple[str, str], curves: tuple[Curve, Curve], variance: float, df: float | None, method: methods.Method
) -> Difference:
    from scipy import special

    value = curves[0].auc - curves[1].auc
    if variance < 1e-28:
        interval = replace(
            recovered(auc_interval(curves[0]), auc_interval(curves[1])), method=methods.MOVER_FROM_NEWCOMBE
        )
        return Difference(*names, interval, p=None if value else 1.0, variance=0)
    statistic = value / math.sqrt(variance)
    tail = special.ndtr(-abs(statistic)) if df is None else special.stdtr(df, -abs(statistic))
    reach = float(special.ndtri(0.975) if df is None else special.stdtrit(df, 0.975)) * math.sqrt(variance)
    interval = Interval(value, max(value - reach, -1), min(value + reach, 1), method)
    return Difference(*names, interval, statistic, df, max(2 * float(tail), sys.float_info.min), variance=variance)


def recovered(first: Interval, second: Interval, correlation: float = 0) -> Interval:
    """The interval of a difference, from those of its terms (MOVER)."""

    def reach(own: float, other: float) -> float:
        return math.sqrt(max(own**2 + other**2 - 2 * correlation * own * other, 0))

    value = first.value - second.value
    down, up = (
        reach(first.value - first.low, second.high - second.value),
        reach(first.high - first.value, second.value - second.low),
    )
    return Interval(value, value - down, value + up, methods.MOVER)


def of_intervals(names: tuple[str, str], first: Interval, second: Interval, correlation: float) -> Difference:
    """The test that agrees with that interval: its reach toward 0 stands for 1.96 standard errors."""
    interval = recovered(first, second, correlation)
    reach = interval.value - interval.low if interval.value > 0 else interval.high - interval.value
    if not interval.value or not reach:
        return Difference(*names, interval, p=None if interval.value else 1.0)
    statistic = z_for(0.95) * interval.value / reach
    return Difference(*names, interval, statistic, p=max(math.erfc(abs(statistic) / math.sqrt(2)), sys.float_info.min))


def correlation_of(sample: Sample, first: Floats, second: Floats) -> float:
    """That of two figures on the same rows, from each row's influence on them."""
    squares = (1 if sample.counts is None else sample.counts) * (1 if sample.weights is None else sample.weights**2)
    spreads = math.sqrt(np.sum(squares * first**2) * np.sum(squares * second**2))
    return float(np.sum(squares * first * second) / spreads) if spreads else 0.0


def mcnemar(difference: Difference, only_first: int, only_second: int) -> Difference:
    """The same difference with the exact test of the rows on which two cut-offs disagree."""
    from scipy.special import bdtr

    p = min(2 * float(bdtr(min(only_first, only_second), only_first + only_second, 0.5)), 1)
    interval = replace(difference.difference, method=methods.MOVER.qualified(f"with the {methods.MCNEMAR} test"))
    return replace(difference, difference=interval, statistic=None, p=p, only_first=only_first, only_second=only_second)


@dataclass(frozen=True)
class AllEqual:
    """The test that all AUCs are equal (DeLong et al. 1988)."""

    chi2: float
    df: int
    p: float


def all_equal(names: Sequence[str], pairs: Sequence[Difference]) -> AllEqual | None:
    """From every pair's variance, which gives the covariance of the differences from the first curve."""
    from scipy.special import chdtrc

    variances = np.zeros((len(names), len(names)))
    for each in pairs:
        first, second = names.index(each.first), names.index(each.second)
        variances[first, second] = variances[second, first] = each.variance or 0
    covariance = (variances[0, 1:, None] + variances[0, 1:] - variances[1:, 1:]) / 2
    gaps = np.array([each.difference.value for each in pairs if each.first == names[0]])
    values, vectors = np.linalg.eigh(covariance)
    kept = values > 1e-10 * max(values.max(), 1e-18)
    chi2 = float(((gaps @ vectors[:, kept]) ** 2 / values[kept]).sum())
    return (
        AllEqual(chi2, int(kept.sum()), max(float(chdtrc(kept.sum(), chi2)), sys.float_info.min))
        if kept.any()
        else None
    )


def with_holm(tests: Sequence[Difference]) -> tuple[Difference, ...]:
    """The same tests, with p-values adjusted for their number (Holm 1979)."""
    ranked = sorted((test.p, index) for index, test in enumerate(tests) if test.p is not None)
    adjusted, highest = {}, 0.0
    for rank, (p, index) in enumerate(ranked):
        adjusted[index] = highest = min(max(highest, p * (len(ranked) - rank)), 1)
    return tuple(replace(test, p_holm=adjusted.get(index)) for index, test in enumerate(tests))
