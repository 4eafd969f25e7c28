"""Learning a cut-off for each segment: at one level of risk, or such that one figure is even."""

from collections.abc import Sequence

import numpy as np

from cutwise.core.arrays import Array, Floats, Ints
from cutwise.core.curve import Curve
from cutwise.core.errors import UnattainableError
from cutwise.core.metrics import Confusion, Metric
from cutwise.core.search import Problem
from cutwise.criterion import Criterion
from cutwise.rule.policies import Cutoff, PerSegment
from cutwise.stats.inference import Inference
from cutwise.stats.risk import segment_offsets, smooth_log_odds
from cutwise.stats.smoothing import smoothed
from cutwise.study.cases import Cases

EVENED = ("sensitivity", "specificity", "flag_rate")
FEWEST_EVENED = 10
"""A segment with fewer cases of a figure cannot have it evened, and takes the common cut-off."""
SMALL_GAP = 0.01
LEVELS = np.linspace(0, 1, 1001)


def common_cutoff(cases: Cases, problem: Problem) -> Cutoff:
    return Cutoff(Criterion(problem.scaled(cases.share)).solve(cases.curve).cutoff)


def at_one_risk(cases: Cases, problem: Problem) -> PerSegment:
    """Each segment is cut where its risk, shrunk toward the whole's, reaches the level that is best for the goal."""
    curve, tally = cases.curve, cases.curve.tally
    steps = tally.steps_of(curve.subject.sign * cases.sample.scores.astype(np.float64))
    # A slight slope keeps the scores' order where the risk is level.
    pooled = np.interp(tally.low, *smooth_log_odds(cases.in_rows(curve.outline))) - np.linspace(0, 1e-3, len(tally))
    found = segment_offsets(pooled[steps], cases.segments, len(cases.levels), *cases.classes_in_rows())
    risks = found.slope * pooled
    adjusted = cases.curve_of(risks[steps] + found.offsets[cases.segments])
    level = Criterion(problem.scaled(cases.share), smooth=True).solve(adjusted).cutoff
    splits = [0 if level is None else np.count_nonzero(risks + offset >= level) for offset in (*found.offsets, 0)]
    *own, common = (cutoff for cutoff, _ in curve.rows(tally, np.array(splits)))
    return _policy(cases, own, common)


def evened(cases: Cases, problem: Problem, metric: Metric) -> PerSegment:
    """Each segment is cut nearest to one level of the figure, and the level is the best for the goal."""
    common = common_cutoff(cases, problem).cutoff
    cutoffs, values, observed, smooth = [], [], np.zeros((4, len(LEVELS))), np.zeros((4, len(LEVELS)))
    for segment in range(len(cases.levels)):
        own, column = cases.where(cases.segments == segment), np.full(len(LEVELS), common, np.float64)
        if len(own.measure):
            curve = own.curve
            tally = curve.landmarks(4096, [common])
            splits = np.full(len(LEVELS), tally.splits(curve.signed(common)))
            if can_be_evened(curve, metric):
                figures = metric(tally.confusion())
                splits = _nearest(figures)
                column = curve.rows(tally, splits).cutoffs
                values.append(figures[splits])
            observed += tally.confusion(splits).counts
            smooth += (smoothed(tally) if curve.has_both_classes else tally).confusion(splits).counts
        cutoffs.append(column)
    if len(values) < 2:
        raise UnattainableError(f"To even the {metric.title}, two segments need {FEWEST_EVENED} or more cases of it.")
    gaps = np.ptp(values, axis=0)
    allowed = problem.scaled(cases.share).allows(Confusion(*observed)) & (gaps <= max(np.median(gaps), SMALL_GAP))
    merit = np.where(allowed, problem.goal.merit(Confusion(*smooth)), np.nan)
    if np.isnan(merit).all():
        raise UnattainableError(f"No cut-offs with an even {metric.title} meet the limits. Relax them.")
    best = np.nanargmax(merit)
    return _policy(cases, [None if np.isnan(each[best]) else float(each[best]) for each in cutoffs], common)


def can_be_evened(curve: Curve, metric: Metric) -> bool:
    middle = float(curve.subject.sign * curve.tally.low[len(curve.tally) // 2])
    return Inference(curve).sizes(middle)[metric.name] >= FEWEST_EVENED - 1e-9


def _nearest(figures: Floats) -> Ints:
    """For each level, the middle one of the splits whose figure is nearest to it."""
    values, firsts, counts = np.unique(figures, return_index=True, return_counts=True)
    nearest = np.searchsorted((values[1:] + values[:-1]) / 2, LEVELS)
    splits: Array = firsts + counts // 2
    return np.asarray(splits[nearest])


def _policy(cases: Cases, cutoffs: Sequence[float | None], common: float | None) -> PerSegment:
    assert cases.per is not None
    seen = np.bincount(cases.segments, minlength=len(cases.levels)) > 0
    own = {level: cutoff for level, cutoff, is_seen in zip(cases.levels[:-1], cutoffs, seen, strict=False) if is_seen}
    return PerSegment(cases.per, own, cutoffs[-1] if seen[-1] else common, common)
