"""Where the population's best cut-off lies, and which cut-offs do nearly as well as the chosen one."""

import math
from dataclasses import dataclass

import numpy as np

from cutwise.core.arrays import Bools, Floats, Ints
from cutwise.core.curve import Curve
from cutwise.core.decimals import shortest_between
from cutwise.core.goals import Crossing, Custom, Limit, corners, slopes
from cutwise.core.metrics import Confusion, Formula, Number
from cutwise.core.search import Problem
from cutwise.core.tally import Tally
from cutwise.core.wording import methods
from cutwise.stats.bootstrap import resampled_splits
from cutwise.stats.inference import Inference, effective_tally, whole_rows
from cutwise.stats.interval import Interval, z_for
from cutwise.stats.isotonic import log_likelihoods

DEVIANCE_95 = 2.4
"""The statistic's 95th percentile is 2.29 in the limit. That covers too little for optima far out in a tail."""

LEVEL_DOUBT = np.array([[-1], [0], [1]])
NEARLY = 0.01


def locate(curve: Curve, problem: Problem, cutoff: float | None) -> Interval:
    """A 95% interval for the cut-off that solves the problem in the population. It includes `cutoff`."""
    tally, chosen = curve.near(cutoff)
    inference = Inference(curve)
    if not inference.is_exact:
        efficiency = efficiency_of(curve, problem, cutoff)
        tally, problem = effective_tally(tally, efficiency), problem.scaled(efficiency)
    if isinstance(problem.goal, Custom):
        splits = resampled_splits(whole_rows(tally), problem, 400, np.random.default_rng(0))
        first, last = np.quantile(splits if len(splits) else [chosen], [0.025, 0.975], method="nearest")
        method = methods.PERCENTILE_BOOTSTRAP
    else:
        if isinstance(problem.goal, Crossing):
            first, last = _around_crossing(tally, problem.goal.gap, problem.prevalence)
            method = methods.INVERTED_SCORE_TEST
        else:
            first, last = _around_optimum(tally, problem, chosen)
            method = methods.ISOTONIC_LIKELIHOOD
        for limit in problem.limits:
            first, last = _held_by(limit, tally.confusion(prevalence=problem.prevalence), first, last)
        if problem.limits:
            method = method.qualified(methods.WITH_LIMITS)
    method = method if inference.is_exact else inference.qualified(method).qualified(methods.APPROXIMATE)
    first, last = min(first, chosen), max(last, chosen)
    # The scores inside a wide step were not tested, so they stay in.
    first -= first > 0 and tally.wide[first - 1]
    last += last < len(tally) and tally.wide[last]
    below, above = tally.gaps(np.array([last, first]))
    low, high = float(below[0]), float(above[1])
    if curve.is_probability and low < 1 and high > 0:
        low, high = max(low, 0), min(high, 1)
    low, high = sorted(curve.subject.sign * end + 0.0 for end in (low, high))
    if cutoff is None:
        return Interval(float("nan"), low, high, method)
    return Interval(cutoff, min(low, cutoff), max(high, cutoff), method)


def efficiency_of(curve: Curve, problem: Problem, cutoff: float | None) -> float:
    """What a unit of mass is worth in independent rows, for the least certain of the things that place a cut-off."""
    inference, at = Inference(curve), curve.at(cutoff, prevalence=problem.prevalence)
    # Slopes are taken in quarters of a row, which weights could make any size.
    unit = curve.subject.rows / at.total
    tp, fp, fn, tn = np.array(at.counts)[:, None] * unit
    in_rows = Confusion(tp, fp, fn, tn, at.prevalence)

    def of_formula(formula: Formula) -> float:
        per_tp, per_fp = (np.nan_to_num(each.item(), posinf=0, neginf=0) for each in slopes(formula, in_rows))
        influence = np.array([per_tp * at.fnr, per_fp * at.specificity, -per_tp * at.sensitivity, -per_fp * at.fpr])
        return inference.efficiency(cutoff, influence)

    goal = problem.goal
    of_goal = of_formula(goal.gap) if isinstance(goal, Crossing) else inference.efficiency_near(cutoff)
    return min([of_goal, *(of_formula(limit.metric) for limit in problem.limits)])


def _hull(plausible: Bools, otherwise: int) -> tuple[int, int]:
    splits = np.flatnonzero(plausible)
    return (int(splits[0]), int(splits[-1])) if len(splits) else (otherwise, otherwise)


def _middles(tally: Tally, prevalence: float | None, shift: float | Floats = 0) -> Confusion:
    """The counts halfway through each step, moved along the curve by `shift` standard errors."""
    sizes = tally.positives, tally.negatives
    middles = ((sums[1:] + sums[:-1]) / 2 for sums in (tally.tp, tally.fp))
    tp, fp = (each + shift * np.sqrt(_variance(each, size)) for each, size in zip(middles, sizes, strict=True))
    return Confusion(tp, fp, sizes[0] - tp, sizes[1] - fp, prevalence)


def _variance(flagged: Floats, size: Number) -> Floats:
    """Of a class's flagged count, kept above zero at the ends."""
    share = (flagged + 1) / (size + 2)
    return np.asarray(size * share * (1 - share))


def _around_optimum(tally: Tally, problem: Problem, chosen: int) -> tuple[int, int]:
    """At a goal's optimum the risk passes the level at which flagging a row breaks even.

    Unless the goal is linear, that level depends on the counts, so it is given the benefit of their doubt.
    """
    gain, loss = problem.goal.stakes(_middles(tally, problem.prevalence, LEVEL_DOUBT))
    if not (gain > 0).any():
        return 0, 0
    if not (loss > 0).any():
        return len(tally), len(tally)
    with np.errstate(all="ignore"):
        levels = np.pad(np.nan_to_num(loss / (gain + loss), nan=0.5), [(0, 0), (1, 1)])
    at = tally.confusion()
    flagged = log_likelihoods(at.tp, at.fp, levels[:, :-1])
    rest = log_likelihoods(at.tn[::-1], at.fn[::-1], 1 - levels[:, :0:-1])
    fit = (flagged + rest[:, ::-1]).max(axis=0)
    return _hull(2 * (fit.max() - fit) <= DEVIANCE_95, chosen)


def _z_scores(formula: Formula, at: Confusion) -> Floats:
    """A formula over its standard error, by the delta method."""
    per_tp, per_fp = slopes(formula, at)
    variance = per_tp**2 * _variance(at.tp, at.positives) + per_fp**2 * _variance(at.fp, at.negatives)
    with np.errstate(all="ignore"):
        return np.asarray(formula(at.population) / np.sqrt(variance))


def _around_crossing(tally: Tally, gap: Formula, prevalence: float | None) -> tuple[int, int]:
    """A split is the nearest to a crossing that lies between the middles of the steps on either side of it."""
    z = _z_scores(gap, _middles(tally, prevalence))
    return int(np.count_nonzero(z < -z_for(0.95))), int(np.count_nonzero(z <= z_for(0.95)))


def _held_by(limit: Limit, at: Confusion, first: int, last: int) -> tuple[int, int]:
    """Where a range of optima may be moved to by a limit, whose own position is uncertain too."""
    z = _z_scores(limit.margin, at)
    holds = limit.holds(at)
    if not holds.any():
        return first, last
    maybe_from, maybe_to = _hull((z >= -z_for(0.95)) | holds, 0)
    surely = z > z_for(0.95)
    held_from, held_to = _hull(holds, 0)
    if not surely.any():
        return min(max(first, maybe_from), maybe_to, held_from), max(min(last, maybe_to), maybe_from, held_to)
    surely_from, surely_to = _hull(surely, 0)
    return min(max(first, maybe_from), surely_to), max(min(last, maybe_to), surely_from)


@dataclass(frozen=True)
class NearlyAsGood:
    """Cut-offs at which the goal's metric is `worst` or better on these rows, and the roundest of them."""

    low: float
    high: float
    roundest: float
    worst: float


def _merit_and_error(curve: Curve, problem: Problem, cutoff: float) -> tuple[float, float]:
    """The goal's merit, and what it loses when each class's count is off by its standard error."""
    at = curve.at(cutoff)
    totals, flagged = np.array([[at.positives, at.negatives], [at.tp, at.fp]], np.float64)
    errors = np.sqrt(flagged * np.maximum(totals - flagged, 0) / curve.tally.effective_sizes)
    tp, fp = np.clip(flagged + errors * [[0, 0], [-1, 0], [0, 1]], 0, totals).T
    merit, *worse = problem.goal.merit(Confusion(tp, fp, totals[0] - tp, totals[1] - fp, problem.prevalence)).tolist()
    return merit, math.hypot(*(merit - each for each in worse if math.isfinite(each)))


def nearly_as_good(curve: Curve, problem: Problem, cutoff: float | None) -> NearlyAsGood | None:
    """The unbroken run of cut-offs within half a standard error of the chosen one, or 0.01 (1% of an amount)."""
    if cutoff is None:
        return None
    metric = problem.goal.metric
    merit, error = _merit_and_error(curve, problem, cutoff)
    if not np.isfinite(merit):
        return None
    least = merit - max(error / 2, NEARLY * (1 if metric.scale in ("share", "index") else abs(merit)))

    def is_sure(tally: Tally) -> Bools:
        at = tally.confusion(prevalence=problem.prevalence)
        return np.asarray((problem.merit(corners(at[:-1], at[1:])) >= least).all(axis=0))

    def unsure(tally: Tally) -> Bools:
        at = tally.confusion(prevalence=problem.prevalence)
        return problem.may_reach(at[:-1], at[1:], least) & ~is_sure(tally)

    signed = curve.signed(cutoff)
    tally = curve.zoomed(unsure) if curve.is_complete else curve.split_at(np.array([signed]))
    good = problem.merit(tally.confusion(prevalence=problem.prevalence)) >= least
    good[0] = False
    breaks: Ints = np.flatnonzero(~(good[:-1] & good[1:] & (~tally.wide | is_sure(tally))))
    chosen = max(int(tally.splits(signed)), 1)
    first, last = breaks[breaks < chosen].max() + 1, breaks[breaks >= chosen].min(initial=len(tally))
    ends = np.array([last, first])
    below, above = tally.gaps(ends)
    roundest = float(shortest_between(below[:1], above[1:])[0])
    inside = [
        curve.subject.sign * each + 0.0
        for each in (roundest, curve.subject.sign * cutoff, *tally.cutoffs(ends).tolist())
    ]
    return NearlyAsGood(min(inside), max(inside), inside[0], least if metric.better == "higher" else -least)
